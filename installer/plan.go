package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/internal/wholefile"
)

// plan is everything that a command is about to change, in an order that
// leaves a working node after each step. Making one only reads, so every
// input has been fetched and checked before the first write.
type plan struct {
	changes  []change
	warnings []string
}

type change struct {
	verb, path, why string
	apply           func() error
}

func (c change) String() string { return fmt.Sprintf("%s %s (%s)", c.verb, c.path, c.why) }

func (p *plan) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (p *plan) touches(path string) bool {
	return slices.ContainsFunc(p.changes, func(c change) bool { return c.path == path })
}

// ensure plans to write want at path, unless it is there already.
func (p *plan) ensure(path string, want *file) error {
	have, err := inspect(path)
	if err != nil {
		return err
	}
	if why := want.differs(have); why != "" {
		p.write(path, want, why)
	} else {
		p.removeTemp(path)
	}
	return nil
}

func (p *plan) write(path string, want *file, why string) {
	p.changes = append(p.changes, change{"write", path, why, func() error { return want.writeTo(path) }})
}

func (p *plan) rewrite(path string, data []byte, why string) {
	p.write(path, &file{data: data, mode: modeToKeep(path)}, why)
}

func (p *plan) remove(path, why string) {
	if !exists(path) {
		p.removeTemp(path)
		return
	}
	p.changes = append(p.changes, change{"remove", path, why, func() error { return wholefile.Remove(path) }})
}

func (p *plan) removeTemp(path string) {
	if temp := wholefile.TempPath(path); exists(temp) && !p.touches(temp) {
		p.remove(temp, "left by an interrupted run")
	}
}

func (p *plan) rename(from, to string) {
	p.changes = append(p.changes, change{"rename", from, "to " + filepath.Base(to), func() error { return os.Rename(from, to) }})
}

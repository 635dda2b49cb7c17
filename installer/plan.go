package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/pkg/wholefile"
)

const lockTimeout = 30 * time.Second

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

func (p *plan) remove(path, why string) {
	if !exists(path) {
		p.removeTemp(path)
		return
	}
	p.changes = append(p.changes, change{"remove", path, why, func() error { return wholefile.Remove(path) }})
}

func (p *plan) removeTemp(path string) {
	if temp := wholefile.TempPath(path); exists(temp) {
		p.remove(temp, "left by an interrupted run")
	}
}

func (p *plan) rename(from, to string) {
	p.changes = append(p.changes, change{"rename", from, "to " + filepath.Base(to), func() error { return os.Rename(from, to) }})
}

// planner plans a command for a node in its present state.
type planner func(*node) (*plan, error)

// converge makes the planned changes, or only prints them. It returns the plan
// that it followed.
func converge(flags nodeFlags, makePlan planner, dryRun bool) (*plan, error) {
	n, err := flags.open()
	if err != nil {
		return nil, err
	}
	p, err := makePlan(n)
	if err != nil {
		return nil, err
	}
	if dryRun || len(p.changes) == 0 {
		for _, c := range p.changes {
			fmt.Println("would", c)
		}
		return p, nil
	}

	// The lock needs a folder, which a run that was refused or had nothing to
	// do must not create. So plan first without it, and again with it.
	held, err := lock(n.binDir)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if p, err = makePlan(n); err != nil {
		return nil, err
	}
	for _, c := range p.changes {
		err := c.apply()
		if err == nil {
			err = wholefile.SyncDir(filepath.Dir(c.path))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot %s %s: %w", c.verb, c.path, err)
		}
		fmt.Println(c)
	}
	return p, nil
}

// lock keeps other installers out until the returned file is closed. It locks
// the folder itself, which leaves no file behind and works on a read-only disk.
func lock(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	held, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	deadline := time.Now().Add(lockTimeout)
	for attempt := 0; ; attempt++ {
		err := unix.Flock(int(held.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return held, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || time.Now().After(deadline) {
			held.Close()
			return nil, fmt.Errorf("cannot lock %s; is another installer stuck? %w", dir, err)
		}
		if attempt == 0 {
			warn("waiting for another installer, which has locked " + dir)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

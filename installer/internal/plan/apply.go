package plan

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/wholefile"
)

const write, remove, rename = "write", "remove", "rename"

// Change is one atomic step.
type Change struct {
	verb, path, why string
	content         *disk.File // of a write
	target          string     // of a rename
	// related are other files from which the change was worked out.
	related []string
}

func (c Change) String() string { return fmt.Sprintf("%s %s (%s)", c.verb, c.path, c.why) }

// Apply makes the changes, and reports each. It stops with disk.ErrChanged at a
// file that another program has written since the plan was made.
func (p *Plan) Apply(done func(Change)) error {
	for _, c := range p.Changes {
		err := p.apply(c)
		if err == nil {
			err = wholefile.SyncDir(filepath.Dir(c.path))
		}
		if err != nil {
			return fmt.Errorf("cannot %s %s: %w", c.verb, c.path, err)
		}
		done(c)
	}
	return nil
}

func (p *Plan) apply(c Change) error {
	check := func() error { return p.checkUnchanged(append(c.related, c.path, c.target)) }
	if c.verb == write {
		err := c.content.WriteTo(c.path, check)
		p.seen[c.path] = c.content
		return err
	}
	if err := check(); err != nil {
		return err
	}
	delete(p.seen, c.target)
	p.seen[c.path] = nil
	if c.verb == rename {
		return os.Rename(c.path, c.target)
	}
	return wholefile.Remove(c.path)
}

func (p *Plan) checkUnchanged(paths []string) error {
	for _, path := range paths {
		earlier, seen := p.seen[path]
		if !seen {
			continue
		}
		now, err := disk.Look(path)
		if err != nil {
			return err
		}
		if (earlier != nil || now != nil) && !earlier.SameContent(now) {
			return disk.ErrChanged
		}
	}
	return nil
}

package plan

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/internal/wholefile"
)

const lockTimeout = 30 * time.Second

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

// Lock keeps other installers out until the returned file is closed. It locks the
// manifest's folder, which leaves no file behind. It calls waiting if it has to wait.
func (p *Plan) Lock(waiting func(dir string)) (*os.File, error) {
	dir := p.manifestDir.Dir
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("cannot make the manifest's folder: %w", err)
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
			waiting(dir)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

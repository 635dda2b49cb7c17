package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
)

const lockTimeout = 30 * time.Second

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

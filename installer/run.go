package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/opencontrail/cni/installer/internal/disk"
	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/preflight"
)

// maxAttempts bounds a fight with another program that writes the same files.
const maxAttempts = 5

// job is an install or an uninstall.
type job interface {
	Open() (*node.Node, error)
	Plan(*node.Node) (*plan.Plan, error)
	// Check says whether the node works as it is now.
	Check(*node.Node) []preflight.Finding
}

// runFlags say how install and uninstall carry out their plan.
type runFlags struct {
	DryRun      bool          `help:"Print what would change, and change nothing."`
	Watch       bool          `help:"Keep running, and redo whatever gets undone. SIGTERM leaves everything as it is."`
	Interval    time.Duration `default:"10s" placeholder:"TIME" help:"How often --watch looks (default: ${default})."`
	MaxFailures int           `default:"3" placeholder:"N" help:"End --watch when this many passes in a row have failed (default: ${default})."`
	StatusFile  string        `placeholder:"FILE" help:"Have --watch write what each pass has found to this file, for verify, doctor and the monitor."`
}

func (f runFlags) run(j job) error {
	switch {
	case f.Watch && f.DryRun:
		return errors.New("--watch and --dry-run cannot be used together")
	case f.Watch && f.Interval <= 0:
		return errors.New("--interval must be more than zero")
	case f.Watch && f.MaxFailures <= 0:
		return errors.New("--max-failures must be more than zero")
	case f.Watch:
		return f.watch(j)
	}
	n, err := j.Open()
	if err != nil {
		return err
	}
	carryOut := converge
	if f.DryRun {
		carryOut = dryRun
	}
	p, err := carryOut(j, n)
	if err != nil {
		return err
	}
	if len(p.Changes) == 0 {
		fmt.Println("nothing to change")
	}
	warn(p.Warnings...)
	if f.DryRun {
		return nil
	}
	if err := preflight.Err(j.Check(n)); err != nil {
		return fmt.Errorf("the files are in place, but %w", err)
	}
	return nil
}

func dryRun(j job, n *node.Node) (*plan.Plan, error) {
	p, err := j.Plan(n)
	if err != nil {
		return nil, err
	}
	for _, change := range p.Changes {
		fmt.Println("would", change)
	}
	return p, nil
}

// converge makes the planned changes, and returns the last plan that it followed.
func converge(j job, n *node.Node) (*plan.Plan, error) {
	p, err := j.Plan(n)
	if err != nil || len(p.Changes) == 0 {
		return p, err
	}
	// The lock needs a folder, which a run that was refused or had nothing to
	// do must not create. So plan first without it, and again with it.
	held, err := p.Lock(func(dir string) { warn("waiting for another installer, which has locked " + dir) })
	if err != nil {
		return nil, err
	}
	defer held.Close()
	for attempt := 1; ; attempt++ {
		if p, err = j.Plan(n); err != nil {
			return nil, err
		}
		// A mesh's installer takes no lock, and may add its entry while we write the binaries.
		err = p.Apply(func(done plan.Change) { fmt.Println(done) })
		if !errors.Is(err, disk.ErrChanged) || attempt == maxAttempts {
			return p, err
		}
	}
}

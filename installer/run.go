package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// runFlags say how install and uninstall carry out their plan.
type runFlags struct {
	DryRun      bool          `help:"Print what would change, and change nothing."`
	Watch       bool          `help:"Keep running, and redo whatever gets undone. SIGTERM leaves everything as it is."`
	Interval    time.Duration `default:"10s" placeholder:"TIME" help:"How often --watch looks (default: ${default})."`
	MaxFailures int           `default:"3" placeholder:"N" help:"End --watch when this many passes in a row have failed (default: ${default})."`
}

func (f runFlags) run(flags nodeFlags, makePlan planner) error {
	switch {
	case f.Watch && f.DryRun:
		return errors.New("--watch and --dry-run cannot be used together")
	case f.Watch && f.Interval <= 0:
		return errors.New("--interval must be more than zero")
	case f.Watch && f.MaxFailures <= 0:
		return errors.New("--max-failures must be more than zero")
	case f.Watch:
		return f.watch(flags, makePlan)
	}
	p, err := converge(flags, makePlan, f.DryRun)
	if err != nil {
		return err
	}
	if len(p.changes) == 0 {
		fmt.Println("nothing to change")
	}
	warn(p.warnings...)
	return nil
}

// watch returns on a signal even in the middle of a pass, which may be stuck
// in a download. Stopping is safe at any moment.
func (f runFlags) watch(flags nodeFlags, makePlan planner) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- f.repeat(flags, makePlan) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

// repeat gives up at once if the first pass fails, which points to a bad setting.
// Later it gives up so that Kubernetes shows the failure, and mounts the node's
// folders anew. Waiting for pods to leave is no failure.
//
// It polls, because that also notices a repointed symlink or a recreated
// folder, and bounds the cost of a fight with another installer.
func (f runFlags) repeat(flags nodeFlags, makePlan planner) error {
	mounts := mountSources{}
	checked := func(n *node) (*plan, error) {
		if err := mounts.check(n.binDir, n.confDir, n.manifestDir); err != nil {
			return nil, err
		}
		return makePlan(n)
	}
	var said []string
	for first, failures := true, 0; ; first = false {
		var warnings []string
		switch p, err := converge(flags, checked, false); {
		case err == nil:
			warnings, failures = p.warnings, 0
		case errors.Is(err, errInUse):
			warnings, failures = []string{err.Error()}, 0
		case first:
			return err
		case failures+1 >= f.MaxFailures:
			return fmt.Errorf("%d passes in a row have failed: %w", f.MaxFailures, err)
		default:
			warnings, failures = []string{err.Error()}, failures+1
		}
		if !slices.Equal(warnings, said) {
			warn(warnings...)
			said = warnings
		}
		if first {
			fmt.Println("watching, every", f.Interval)
		}
		time.Sleep(f.Interval)
	}
}

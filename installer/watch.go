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

	"github.com/opencontrail/cni/installer/internal/node"
	"github.com/opencontrail/cni/installer/internal/plan"
	"github.com/opencontrail/cni/internal/preflight"
)

// longestPass is how late a pass may be before the last one's findings stop counting.
const longestPass = time.Minute

// watch returns on a signal even in the middle of a pass, which may be stuck
// in a download. Stopping is safe at any moment.
func (f runFlags) watch(j job) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- f.repeat(j) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return err
	}
}

// repeat gives up at once if the first pass fails, which points to a bad setting.
// Later it gives up so that Kubernetes shows the failure, and mounts the node's
// folders anew. A plan that is blocked is no failure: it waits, and says why.
//
// It polls, because that also notices a repointed symlink or a recreated
// folder, and bounds the cost of a fight with another installer.
func (f runFlags) repeat(j job) error {
	mounts := node.Mounts{}
	var said []string
	failures := 0
	for first := true; ; first = false {
		warnings, findings, err := pass(j, mounts)
		if err != nil {
			findings = []preflight.Finding{preflight.Unfinished(err)}
		}
		if err := f.report(findings); err != nil {
			return err
		}
		_, blocked := errors.AsType[plan.Blocked](err)
		switch {
		case err == nil || blocked:
			failures = 0
		case first:
			return err
		case failures+1 >= f.MaxFailures:
			return fmt.Errorf("%d passes in a row have failed: %w", f.MaxFailures, err)
		default:
			failures++
		}
		if cause := preflight.Err(findings); cause != nil {
			warnings = append(warnings, "not ready: "+cause.Error())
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

func pass(j job, mounts node.Mounts) (warnings []string, findings []preflight.Finding, err error) {
	n, err := j.Open()
	if err != nil {
		return nil, nil, err
	}
	if err := mounts.Check(n); err != nil {
		return nil, nil, err
	}
	p, err := converge(j, n)
	if err != nil {
		return nil, nil, err
	}
	return p.Warnings, j.Check(n), nil
}

func (f runFlags) report(findings []preflight.Finding) error {
	if f.StatusFile == "" {
		return nil
	}
	if err := preflight.WriteStatus(f.StatusFile, findings, f.Interval+longestPass); err != nil {
		return fmt.Errorf("--status-file: %w", err)
	}
	return nil
}

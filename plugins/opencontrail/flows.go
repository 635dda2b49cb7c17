package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/opencontrail/cni/internal/diagnose"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
)

// listFlows returns the exit status. When the caller of an exec goes, containerd closes stdin, but
// sends no signal and fails no write. So --follow would run on for good, unless it ended with stdin.
func listFlows(o diagnose.Options, stdout, stderr io.Writer) int {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if o.UntilEOF || o.Follow && isExecInContainer() {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
			stop()
		}()
	}
	working, done := context.WithCancel(ctx)
	if o.UntilEOF {
		go showSignsOfLife(working, stderr)
	}
	err := diagnose.Flows(ctx, o, stdout, stderr)
	done()
	switch {
	case err == nil && o.UntilEOF:
		// The exec's connection closes when we exit, and a slow reader would lose the end of the list.
		<-ctx.Done()
		return 0
	case err == nil, ctx.Err() != nil && o.UntilEOF:
		return 0
	case ctx.Err() != nil:
		failure{"in a container, --follow ends with stdin, so that it does not outlive you; use kubectl exec -i"}.Print(stderr)
	default:
		failure{fault.Message(err)}.Print(stderr)
	}
	return 1
}

// showSignsOfLife prints an empty line each second. By that, kubectl opencontrail tells a long
// search that finds nothing from a node that has stopped.
func showSignsOfLife(ctx context.Context, stderr io.Writer) {
	for poll.Sleep(ctx, time.Second) == nil {
		fmt.Fprintln(stderr)
	}
}

// isExecInContainer reports whether our parent is outside our PID namespace, though we are not its first process.
func isExecInContainer() bool { return os.Getppid() == 0 && os.Getpid() != 1 }

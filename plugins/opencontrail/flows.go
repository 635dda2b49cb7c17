package main

import (
	"context"
	"io"
	"os"

	"github.com/opencontrail/cni/internal/diagnose"
	"github.com/opencontrail/cni/internal/fault"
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
	err := diagnose.Flows(ctx, o, stdout, stderr)
	switch {
	case err == nil, ctx.Err() != nil && o.UntilEOF:
		return 0
	case ctx.Err() != nil:
		failure{"in a container, --follow ends with stdin, so that it does not outlive you; use kubectl exec -i"}.Print(stderr)
	default:
		failure{fault.Message(err)}.Print(stderr)
	}
	return 1
}

// isExecInContainer reports whether our parent is outside our PID namespace, though we are not its first process.
func isExecInContainer() bool { return os.Getppid() == 0 && os.Getpid() != 1 }

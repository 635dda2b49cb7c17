// Command kubectl-opencontrail is "kubectl opencontrail". It runs the nodes' own commands
// in the DaemonSet's pods, with the user's rights, and puts their answers together.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/opencontrail/cni/kubectl/internal/command"
)

var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	// A closed pipe must be an error that a command can clean up after, and not the program's end.
	signal.Ignore(syscall.SIGPIPE)
	os.Exit(command.Run(ctx, version, os.Args[1:], os.Stdout, os.Stderr))
}

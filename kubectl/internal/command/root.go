// Package command has the commands of kubectl opencontrail, one to a file.
package command

import (
	"context"
	"errors"
	"io"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/klog/v2"

	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

const about = `Diagnose the OpenContrail CNI plugin on a cluster's nodes.

A pod or a Service is NAME or NAMESPACE/NAME, which means the pod if both have that name.
Put pod/ or svc/ in front to say which, as in svc/web or svc/shop/web.

Exit status: 0 if all is well, 1 if something is wrong, 2 for a usage error, 130 if interrupted.`

// errUnsound ends a command that has already printed what is wrong.
var errUnsound = errors.New("something is wrong")

// usageError is a mistake in the command line that only the command itself can see.
type usageError struct{ error }

// failure is what --json prints for a command that could not run.
type failure struct {
	Error string `json:"error"`
}

// commands lists the commands. One that finds a fault prints it, and returns errUnsound.
func commands(s *session) []*cobra.Command {
	return []*cobra.Command{
		statusCommand(s),
		doctorCommand(s),
		flowsCommand(s),
		traceCommand(s),
		testCommand(s),
		bundleCommand(s),
	}
}

// Run runs a command line, and returns the exit status.
func Run(ctx context.Context, version string, args []string, stdout, stderr io.Writer) int {
	klog.SetLogger(logr.Discard()) // client-go would log, unescaped, the errors that it also returns
	s := &session{stdout: &checkedWriter{out: stdout}, stderr: stderr, version: version, kubeconfig: genericclioptions.NewConfigFlags(true)}
	root := s.root()
	root.SetArgs(args)
	chosen, err := root.ExecuteContextC(ctx)
	_, misused := errors.AsType[usageError](err)
	switch {
	case s.stdout.failure != nil:
		s.note("%v", s.stdout.failure)
		return 1
	case err == nil, errors.Is(err, errReaderGone):
		return 0
	case ctx.Err() != nil:
		return 130
	case errors.Is(err, errUnsound):
		return 1
	case misused || !s.started:
		s.note("%v", err)
		terminal.PrintLine(stderr, "See %s --help.", chosen.CommandPath())
		return 2
	case s.json:
		terminal.PrintJSON(stdout, failure{err.Error()})
		return 1
	}
	s.note("%v", err)
	return 1
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:                "kubectl-opencontrail",
		Annotations:        map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl opencontrail"},
		Long:               about,
		Version:            s.version,
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		CompletionOptions:  cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:   func(*cobra.Command, []string) { s.started = true },
	}
	root.SetVersionTemplate("kubectl-opencontrail {{.Version}}\n")
	root.SetOut(s.stdout)
	root.SetErr(s.stderr)
	s.kubeconfig.CacheDir = nil // nothing is cached
	s.kubeconfig.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVar(&s.daemonSetNamespace, "daemonset-namespace", "",
		"The namespace of the DaemonSet "+cluster.DaemonSetName+", if it cannot be found without")
	root.AddCommand(commands(s)...)
	return root
}

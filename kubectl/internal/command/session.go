package command

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// report is a command's result. Its JSON form is its exported fields.
type report interface {
	Print(io.Writer)
	Sound() bool
}

// session is what every command is given.
type session struct {
	stdout *checkedWriter
	stderr io.Writer

	version            string
	kubeconfig         *genericclioptions.ConfigFlags
	daemonSetNamespace string
	json               bool
	started            bool // the command line was accepted
}

// connect reads the kubeconfig, and finds the DaemonSet.
func (s *session) connect(ctx context.Context) (*cluster.Cluster, error) {
	return cluster.Connect(ctx, s.kubeconfig, s.daemonSetNamespace)
}

// note prints a line on stderr.
func (s *session) note(format string, args ...any) {
	terminal.PrintLine(s.stderr, "kubectl opencontrail: "+format, args...)
}

func (s *session) addJSONFlag(command *cobra.Command) {
	command.Flags().BoolVar(&s.json, "json", false, "Print JSON")
}

// print prints a report, unless it was cut short, and returns errUnsound if it is not sound.
func (s *session) print(ctx context.Context, r report) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if s.json {
		terminal.PrintJSON(s.stdout, r)
	} else {
		r.Print(s.stdout)
	}
	if !r.Sound() {
		return errUnsound
	}
	return nil
}

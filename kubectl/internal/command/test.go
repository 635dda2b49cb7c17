package command

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/kubectl/internal/selftest"
)

func testCommand(s *session) *cobra.Command {
	var options selftest.Options
	command := &cobra.Command{
		Use:   "test",
		Short: "Start a few pods, and check the cluster's network from them",
		Long: `Start pods from the DaemonSet's image on two nodes, or on one if that is all. Check the gateway,
pod to pod, a full-size datagram, node to pod, a Service, DNS, a host port, a reused address
and a NetworkPolicy. Trace what fails.

The pods run in the DaemonSet's namespace, unless you give --namespace. They meet the Pod Security
level restricted, but for the one with the host port, which needs privileged.

All is removed at the end, also after Ctrl-C. If the test is killed, the cluster removes it in about a minute.`,
		Example: `  kubectl opencontrail test
  kubectl opencontrail test --namespace shop --node worker-1 --node worker-7`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return s.test(command.Context(), options)
		},
	}
	command.Flags().StringSliceVar(&options.Nodes, "node", nil, "Use this node, whatever its taints; may be given twice")
	command.Flags().Uint16Var(&options.HostPort, "host-port", 0, "The host port to try, if firewalls between the nodes close those from 20000 to 29999")
	command.Flags().DurationVar(&options.Wait, "wait", time.Minute, "How long a path, a Service or a policy may take to work")
	s.addJSONFlag(command)
	return command
}

func (s *session) test(ctx context.Context, options selftest.Options) error {
	switch {
	case len(options.Nodes) > 2:
		return usageError{errors.New("--node takes one node or two")}
	case options.Wait <= 0:
		return usageError{errors.New("--wait must be above zero")}
	}
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	options.Namespace = *s.kubeconfig.Namespace
	options.Note = s.note
	options.Ended = func(check selftest.Check) {
		if s.json {
			check.Print(s.stderr)
		} else {
			check.Print(s.stdout)
		}
	}
	report, err := selftest.Run(ctx, c, options)
	if err != nil {
		return err
	}
	return s.print(ctx, report)
}

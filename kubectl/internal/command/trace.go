package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

func traceCommand(s *session) *cobra.Command {
	var udp bool
	command := &cobra.Command{
		Use:   "trace POD DESTINATION[:PORT]",
		Short: "Say why a pod cannot reach a pod, a Service or an address",
		Long: `Follow a packet through the nodes at both ends, and name what stops it.

With a port, the pod's vRouter sends one probe. With none, only flows that exist are looked at.
A Service that has only one port needs none.`,
		Example: `  kubectl opencontrail trace client web-0:8080
  kubectl opencontrail trace shop/client svc/kube-system/kube-dns:53 --udp`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, args []string) error {
			return s.trace(command.Context(), args[0], args[1], udp)
		},
	}
	command.Flags().BoolVar(&udp, "udp", false, "Trace UDP, and not TCP")
	s.addJSONFlag(command)
	return command
}

func (s *session) trace(ctx context.Context, source, destination string, udp bool) error {
	from, err := cluster.ParseName(source)
	if err != nil {
		return usageError{err}
	}
	if from.Kind == cluster.Service {
		return usageError{errors.New("a Service sends nothing; trace from one of its pods")}
	}
	from.Kind = cluster.Pod
	to, err := tracer.ParseDestination(destination)
	if err != nil {
		return usageError{err}
	}
	to.UDP = udp
	c, err := s.connect(ctx)
	if err != nil {
		return err
	}
	sender, err := c.Find(ctx, from)
	if errors.Is(err, cluster.ErrNotFound) {
		return fmt.Errorf("%w; name the pod that sends, with -n for another namespace", err)
	}
	if err != nil {
		return err
	}
	report, err := tracer.Trace(ctx, c, sender.Pod, to)
	if err != nil {
		return err
	}
	return s.print(ctx, report)
}

package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// target is a node to ask, about one pod or about all.
type target struct {
	node cluster.Node
	pod  *corev1.Pod
}

// nodeFlags say which node a command asks, and how long it waits for an answer.
type nodeFlags struct {
	node    string
	timeout time.Duration
}

func (flags *nodeFlags) addFlags(command *cobra.Command, timeout time.Duration) {
	command.Flags().StringVar(&flags.node, "node", "", "Ask only this node")
	command.Flags().DurationVar(&flags.timeout, "timeout", timeout, "How long to wait for a node that does not answer")
}

// choose connects, and finds what to ask: the pods that a name stands for, or one node, or all.
func (s *session) choose(ctx context.Context, flags nodeFlags, names []string) (*cluster.Cluster, []target, error) {
	if flags.timeout <= 0 {
		return nil, nil, usageError{errors.New("--timeout must be above zero")}
	}
	if len(names) > 0 {
		return s.chooseByName(ctx, flags, names[0])
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	if flags.node != "" {
		node, err := c.Node(ctx, flags.node)
		return c, []target{{node: node}}, err
	}
	nodes, leftOut, err := c.AllNodes(ctx)
	if len(leftOut) > 0 {
		s.note("the DaemonSet leaves these nodes out, so they are not asked: %s", cluster.ListSome(leftOut))
	}
	var targets []target
	for _, node := range nodes {
		targets = append(targets, target{node: node})
	}
	return c, targets, err
}

func (s *session) chooseByName(ctx context.Context, flags nodeFlags, text string) (*cluster.Cluster, []target, error) {
	if flags.node != "" {
		return nil, nil, usageError{errors.New("give a name or --node, and not both")}
	}
	name, err := cluster.ParseName(text)
	if err != nil {
		return nil, nil, usageError{err}
	}
	c, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	object, err := c.Find(ctx, name)
	switch {
	case errors.Is(err, cluster.ErrNotFound):
		return nil, nil, fmt.Errorf("%w; name a pod or svc/NAME, with -n for another namespace, or use --node for a node", err)
	case err != nil:
		return nil, nil, err
	case object.Service != nil:
		targets, err := s.chooseBackends(ctx, c, object.Service)
		return c, targets, err
	}
	if err := cluster.CheckCanHavePort(object.Pod); err != nil {
		return nil, nil, err
	}
	node, err := c.Node(ctx, object.Pod.Spec.NodeName)
	return c, []target{{node, object.Pod}}, err
}

// chooseBackends returns a target for each backend that can have a port, ready or not. A backend that cannot
// be looked up gets an unfit node, so that it is reported and the others are still asked.
func (s *session) chooseBackends(ctx context.Context, c *cluster.Cluster, service *corev1.Service) ([]target, error) {
	if err := cluster.CheckHasBackends(service); err != nil {
		return nil, err
	}
	backends, err := c.Backends(ctx, service, nil)
	if err != nil {
		return nil, err
	}
	var targets []target
	for _, backend := range backends {
		pod, err := c.PodOf(ctx, backend)
		_, hasNoPort := errors.AsType[cluster.NoPortError](err)
		switch {
		case errors.Is(err, cluster.ErrForbidden):
			return nil, err
		case hasNoPort:
			s.note("a backend is left out: %v", err)
			continue
		case err != nil:
			unfit := fmt.Errorf("the backend %s cannot be looked up: %w", backend, err)
			targets = append(targets, target{node: cluster.Node{Name: cmp.Or(backend.Node, "(unknown)"), Unfit: unfit}})
			continue
		case !backend.Ready:
			s.note("pod %s is not ready, so the Service sends it nothing", backend)
		}
		node, err := c.Node(ctx, pod.Spec.NodeName)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target{node, pod})
	}
	if len(targets) == 0 {
		return nil, fmt.Errorf("the Service %s has no backend with a port in Contrail; compare its selector with the pods", cluster.NameOf(service))
	}
	return targets, nil
}

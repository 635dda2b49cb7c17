// Package tracer follows a packet from a pod. It asks the nodes at both ends, and adds what Kubernetes knows.
package tracer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// timeout bounds the wait for each node.
const timeout = time.Minute

type tracer struct {
	cluster *cluster.Cluster
	source  *corev1.Pod
	to      Destination
}

// Trace follows a packet from a pod. An error means that it could not even be followed on the pod's own node.
func Trace(ctx context.Context, c *cluster.Cluster, source *corev1.Pod, to Destination) (trace.Report, error) {
	if err := cluster.CheckHasNetwork(source); err != nil {
		return trace.Report{}, err
	}
	t := &tracer{c, source, to}
	object, err := t.findDestination(ctx)
	switch {
	case errors.Is(err, cluster.ErrNotFound):
		return trace.Report{}, fmt.Errorf("%w; name a pod, svc/NAME or an address, and write NAMESPACE/NAME for another namespace", err)
	case err != nil:
		return trace.Report{}, err
	case object.Pod != nil:
		return t.toPod(ctx, object.Pod)
	case object.Service != nil:
		return t.toService(ctx, object.Service)
	}
	return t.toAddress(ctx)
}

func (t *tracer) findDestination(ctx context.Context) (cluster.Object, error) {
	if t.to.Address.IsValid() {
		return t.cluster.OwnerOf(ctx, t.to.Address, t.source.Namespace)
	}
	return t.cluster.Find(ctx, t.to.Name)
}

func (t *tracer) toPod(ctx context.Context, pod *corev1.Pod) (trace.Report, error) {
	if err := cluster.CheckHasNetwork(pod); err != nil {
		return trace.Report{}, err
	}
	byName := t.to.withPort(cluster.NameOf(pod))
	if pod.Spec.NodeName == t.source.Spec.NodeName && !t.to.Address.IsValid() {
		return t.askNear(ctx, byName)
	}
	address, found := t.chooseAddress(cluster.AddressesOfPod(pod))
	if !found {
		return trace.Report{}, fmt.Errorf("pod %s has no address yet; see kubectl opencontrail doctor %[1]s", cluster.NameOf(pod))
	}
	near, err := t.askNear(ctx, t.to.withPort(address.String()))
	if err != nil || near.Source == "" || pod.Spec.NodeName == t.source.Spec.NodeName {
		return near, err
	}
	return trace.Join(near, t.askFar(ctx, pod.Spec.NodeName, near.Source, byName)), nil
}

// toAddress is for an address that Kubernetes does not know, or does not show to this user.
func (t *tracer) toAddress(ctx context.Context) (trace.Report, error) {
	near, err := t.askNear(ctx, t.to.withPort(t.to.Address.String()))
	if err != nil || near.Source == "" || !near.Tunnel.IsValid() {
		return near, err
	}
	node, err := t.nodeAt(ctx, near.Tunnel)
	if err != nil {
		return trace.Join(near, notAsked(near.Tunnel.String(), err)), nil
	}
	return trace.Join(near, t.askFar(ctx, node, near.Source, near.Destination)), nil
}

// chooseAddress takes the address that the user gave, or else the first of a family that the source has too.
func (t *tracer) chooseAddress(addresses []netip.Addr) (netip.Addr, bool) {
	if t.to.Address.IsValid() {
		return t.to.Address, true
	}
	if len(addresses) == 0 {
		return netip.Addr{}, false
	}
	own := cluster.AddressesOfPod(t.source)
	for _, address := range addresses {
		if slices.ContainsFunc(own, func(a netip.Addr) bool { return a.Is4() == address.Is4() }) {
			return address, true
		}
	}
	return addresses[0], true
}

// nodeAt names the node at the end of a tunnel.
func (t *tracer) nodeAt(ctx context.Context, tunnel netip.Addr) (string, error) {
	nodes, err := t.cluster.Nodes(ctx)
	if err != nil {
		return "", err
	}
	for _, node := range nodes {
		if node.Address == tunnel.String() {
			return node.Name, nil
		}
	}
	return "", fmt.Errorf("no pod of the DaemonSet is on a node with the address %s", tunnel)
}

// askNear asks the source's own node.
func (t *tracer) askNear(ctx context.Context, args ...string) (trace.Report, error) {
	report, err := t.ask(ctx, t.source.Spec.NodeName, append([]string{cluster.NameOf(t.source)}, args...)...)
	if err != nil {
		return report, fmt.Errorf("node %s: %w", t.source.Spec.NodeName, err)
	}
	return report, nil
}

// askFar asks the node where the packet arrives. It turns a failure into a report, since what the near node
// has seen is still of use.
func (t *tracer) askFar(ctx context.Context, node string, args ...string) trace.Report {
	report, err := t.ask(ctx, node, args...)
	if err != nil {
		return notAsked(node, err)
	}
	return report
}

func (t *tracer) ask(ctx context.Context, name string, args ...string) (trace.Report, error) {
	node, err := t.cluster.Node(ctx, name)
	if err != nil {
		return trace.Report{}, err
	}
	args = append([]string{"trace"}, args...)
	if t.to.UDP {
		args = append(args, "--udp")
	}
	ctx, cancel := cluster.Within(ctx, timeout)
	defer cancel()
	var report trace.Report
	err = t.cluster.Ask(ctx, node, &report, args...)
	if err == nil && report.Cause == "" {
		err = errors.New("its answer is no trace")
	}
	return report.OnNode(name), err
}

func notAsked(node string, err error) trace.Report {
	return trace.Report{
		Steps:   []trace.Step{{Node: node, Step: "node", Status: trace.Unseen, Detail: err.Error()}},
		Cause:   trace.Unknown,
		Summary: fmt.Sprintf("The packet leaves its own node, but what becomes of it on %s is unknown: %v.", node, err),
	}
}

package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// masterTaints are tolerated, as by helm test, for a cluster that has too few other nodes.
var masterTaints = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"}

// node is one that has a pod of the DaemonSet.
type node struct {
	Name    string
	address netip.Addr
	host    origin // the DaemonSet's pod, which is on the host's network
	taints  []corev1.Taint
	runtime string // as in cri-o://1.34.0
	ready   bool   // whether the DaemonSet's pod is ready
	unfit   error  // why no pod may start there, whatever its taints
}

// chooseNodes returns one node or two.
func chooseNodes(ctx context.Context, c *cluster.Cluster, named []string, note func(string, ...any)) ([]node, error) {
	nodes, err := listNodes(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(named) > 0 {
		return takeNamed(nodes, named)
	}
	fit, passedOver := rank(nodes, c.DaemonSet.Spec.Template.Spec.Tolerations)
	reasons := cluster.ListSome(passedOver)
	if len(fit) == 0 {
		return nil, fmt.Errorf("no node can take the test's pods: %s", cmp.Or(reasons, "the DaemonSet has no pods"))
	}
	if len(passedOver) > 0 {
		note("passing over nodes: %s", reasons)
	}
	if len(fit) == 1 {
		note("only %s can take the test's pods, so no packet will go between nodes", fit[0].Name)
	}
	return fit[:min(len(fit), 2)], nil
}

func listNodes(ctx context.Context, c *cluster.Cluster) ([]node, error) {
	withPods, err := c.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []node
	err = c.EachNode(ctx, func(object *corev1.Node) {
		i, has := slices.BinarySearchFunc(withPods, object.Name, func(n cluster.Node, name string) int { return cmp.Compare(n.Name, name) })
		if !has {
			return
		}
		ours := withPods[i]
		address, _ := netip.ParseAddr(ours.Address) // a pod that runs has one, which the API server has validated
		nodes = append(nodes, node{
			Name: object.Name, address: address, taints: object.Spec.Taints, ready: ours.Ready, unfit: cmp.Or(whyUnfit(object), ours.Unfit),
			host:    origin{"the host network of " + object.Name, c.DaemonSet.Namespace, ours.Pod, cluster.Container},
			runtime: object.Status.NodeInfo.ContainerRuntimeVersion,
		})
	})
	return nodes, err
}

func whyUnfit(object *corev1.Node) error {
	isReady := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	switch {
	case object.Spec.Unschedulable:
		return errors.New("it is cordoned")
	case !slices.ContainsFunc(object.Status.Conditions, isReady):
		return errors.New("it is not ready")
	}
	return nil
}

func takeNamed(nodes []node, names []string) ([]node, error) {
	var taken []node
	for _, name := range slices.Compact(names) {
		i := slices.IndexFunc(nodes, func(n node) bool { return n.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("no node called %s has a pod of the DaemonSet %s", name, cluster.DaemonSetName)
		}
		if nodes[i].unfit != nil {
			return nil, fmt.Errorf("node %s cannot take the test's pods: %w", name, nodes[i].unfit)
		}
		taken = append(taken, nodes[i])
	}
	return taken, nil
}

// rank puts the best nodes first, and says why it passes over the others.
func rank(nodes []node, tolerations []corev1.Toleration) (fit []node, passedOver []string) {
	for _, n := range nodes {
		if err := cmp.Or(n.unfit, checkTaints(n.taints, tolerations)); err != nil {
			passedOver = append(passedOver, fmt.Sprintf("%s (%v)", n.Name, err))
		} else {
			fit = append(fit, n)
		}
	}
	slices.SortStableFunc(fit, func(a, b node) int { return cmp.Compare(a.drawbacks(), b.drawbacks()) })
	return fit, passedOver
}

// drawbacks ranks the nodes that are fit: the fewer, the better.
func (n node) drawbacks() int {
	if n.ready {
		return len(n.taints)
	}
	return len(n.taints) + 1
}

// checkTaints fails for a taint that the DaemonSet's tolerations do not name by its key. Its default is to
// tolerate everything, which says nothing about where the test's pods are welcome.
func checkTaints(taints []corev1.Taint, tolerations []corev1.Toleration) error {
	for _, taint := range taints {
		isNamed := slices.ContainsFunc(tolerations, func(t corev1.Toleration) bool { return t.Key == taint.Key })
		if !isNamed && !slices.Contains(masterTaints, taint.Key) && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			return fmt.Errorf("it has the taint %s; --node takes it all the same", taint.Key)
		}
	}
	return nil
}

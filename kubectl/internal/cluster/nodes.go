package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// container is the one of the DaemonSet's that has the node's folders at their usual paths.
const container = "monitor"

// Node is a node, and the DaemonSet's pod on it.
type Node struct {
	Name    string
	Address string // its InternalIP, if it has a pod
	Pod     string // in the DaemonSet's namespace; empty if the node has none
	Unfit   error  // why no command can run there, or nil
}

// Nodes lists the nodes that have a pod of the DaemonSet, by name.
func (c *Cluster) Nodes(ctx context.Context) ([]Node, error) {
	return c.nodes(ctx, "")
}

// Node looks for the DaemonSet's pod on one node. If there is none, the node is unfit.
func (c *Cluster) Node(ctx context.Context, name string) (Node, error) {
	nodes, err := c.nodes(ctx, fields.OneTermEqualSelector("spec.nodeName", name).String())
	if err != nil || len(nodes) == 0 {
		return WithoutPod(name), err
	}
	return nodes[0], nil
}

// WithoutPod is a node on which the DaemonSet has no pod.
func WithoutPod(name string) Node {
	return Node{Name: name, Unfit: fmt.Errorf("it has no pod of the DaemonSet %s; compare it with the DaemonSet's node selector, affinity and tolerations", DaemonSetName)}
}

func (c *Cluster) nodes(ctx context.Context, fieldSelector string) ([]Node, error) {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(c.DaemonSet.Spec.Selector), FieldSelector: fieldSelector}
	found := map[string]Node{}
	err := c.EachPod(ctx, c.DaemonSet.Namespace, options, func(pod *corev1.Pod) {
		if !metav1.IsControlledBy(pod, c.DaemonSet) {
			return
		}
		node := Node{Name: nodeOf(pod), Address: pod.Status.HostIP, Pod: pod.Name, Unfit: whyUnfit(pod)}
		// During an update, a node may have two.
		if other, has := found[node.Name]; !has || other.Unfit != nil {
			found[node.Name] = node
		}
	})
	return slices.SortedFunc(maps.Values(found), func(a, b Node) int { return cmp.Compare(a.Name, b.Name) }), err
}

// nodeOf also knows the node of a pod that is not scheduled yet, to which the DaemonSet has tied it.
func nodeOf(pod *corev1.Pod) string {
	affinity := pod.Spec.Affinity
	if pod.Spec.NodeName != "" || affinity == nil || affinity.NodeAffinity == nil {
		return pod.Spec.NodeName
	}
	if required := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		for _, term := range required.NodeSelectorTerms {
			for _, field := range term.MatchFields {
				if field.Key == metav1.ObjectNameField && len(field.Values) == 1 {
					return field.Values[0]
				}
			}
		}
	}
	return ""
}

func whyUnfit(pod *corev1.Pod) error {
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container }) {
		return fmt.Errorf("its pod %s has no container %q, in which the commands run; set the chart's monitor.enabled to true", pod.Name, container)
	}
	state := string(pod.Status.Phase)
	for _, status := range pod.Status.ContainerStatuses {
		switch {
		case status.Name != container:
		case status.State.Running != nil:
			return nil
		case status.State.Waiting != nil:
			state = status.State.Waiting.Reason
		case status.State.Terminated != nil:
			state = status.State.Terminated.Reason
		}
	}
	return fmt.Errorf("the monitor does not run there (%s); see kubectl -n %s describe pod %s", state, pod.Namespace, pod.Name)
}

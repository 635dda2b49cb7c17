package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Container is where the commands run. Of the DaemonSet's containers, it has the node's folders at their usual paths.
const Container = "monitor"

var errNoPod = errors.New("it has no pod of the DaemonSet " + DaemonSetName + "; see that DaemonSet's events, node selector, affinity and tolerations")

// Node is a node, and the DaemonSet's pod on it.
type Node struct {
	Name    string
	Address string    // its InternalIP, if it has a pod
	Pod     string    // in the DaemonSet's namespace; empty if the node has none
	Ready   bool      // whether that pod is ready
	Created time.Time // when that pod was made
	Removes bool      // whether that pod is set to remove the plugin; it turns ready when it has
	Unfit   error     // why no command can run there, or nil
}

// Nodes lists the nodes that have a pod of the DaemonSet, by name.
func (c *Cluster) Nodes(ctx context.Context) ([]Node, error) {
	return c.nodes(ctx, "")
}

// Node looks for the DaemonSet's pod on one node. If there is none, the node is unfit.
func (c *Cluster) Node(ctx context.Context, name string) (Node, error) {
	nodes, err := c.nodes(ctx, fields.OneTermEqualSelector("spec.nodeName", name).String())
	if err != nil {
		return Node{}, err
	}
	if len(nodes) > 0 {
		return nodes[0], nil
	}
	// Any other error only leaves it open whether the node exists.
	if _, err := c.Core.Nodes().Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return Node{Name: name, Unfit: errors.New("there is no such node")}, nil
	}
	return Node{Name: name, Unfit: errNoPod}, nil
}

// AllNodes is Nodes, and also has each node that should have a pod of the DaemonSet but has none. Such a node
// is unfit. If the user may list nodes, leftOut names those on which the DaemonSet is not meant to run.
func (c *Cluster) AllNodes(ctx context.Context) (nodes []Node, leftOut []string, err error) {
	nodes, err = c.Nodes(ctx)
	if err != nil {
		return nil, nil, err
	}
	lacking := int(c.DaemonSet.Status.DesiredNumberScheduled) - len(nodes)
	wanted := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: c.DaemonSet.Spec.Template.Spec})
	var podless []Node
	err = c.EachNode(ctx, func(node *corev1.Node) {
		if _, hasPod := slices.BinarySearchFunc(nodes, Node{Name: node.Name}, byName); hasPod {
			return
		}
		if matches, _ := wanted.Match(node); matches && lacking > 0 { // the API server has validated the terms
			podless = append(podless, Node{Name: node.Name, Unfit: errNoPod})
		} else {
			leftOut = append(leftOut, node.Name)
		}
	})
	switch {
	case errors.Is(err, ErrForbidden) && lacking > 0:
		podless = []Node{{Name: "unknown", Unfit: fmt.Errorf("nodes that lack their pod of the DaemonSet: %d; to name them, you need the right to list nodes", lacking)}}
	case err != nil && !errors.Is(err, ErrForbidden):
		return nil, nil, err
	}
	nodes = append(nodes, podless...)
	if len(nodes) == 0 {
		return nil, nil, fmt.Errorf("the DaemonSet %s has a pod on no node; compare its node selector, affinity and tolerations with the nodes "+
			"(the chart's workersOnly keeps it off masters)", NameOf(c.DaemonSet))
	}
	slices.SortFunc(nodes, byName)
	return nodes, leftOut, nil
}

func byName(a, b Node) int { return cmp.Compare(a.Name, b.Name) }

func (c *Cluster) nodes(ctx context.Context, fieldSelector string) ([]Node, error) {
	options := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(c.DaemonSet.Spec.Selector), FieldSelector: fieldSelector}
	found := map[string]Node{}
	err := c.EachPod(ctx, c.DaemonSet.Namespace, options, func(pod *corev1.Pod) {
		if !metav1.IsControlledBy(pod, c.DaemonSet) {
			return
		}
		node := Node{
			Name: nodeOf(pod), Address: pod.Status.HostIP, Pod: pod.Name,
			Ready: isReady(pod), Created: pod.CreationTimestamp.Time, Removes: removesPlugin(pod), Unfit: whyUnfit(pod),
		}
		// During an update, a node may have two.
		if other, has := found[node.Name]; !has || other.Unfit != nil {
			found[node.Name] = node
		}
	})
	return slices.SortedFunc(maps.Values(found), byName), err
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

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func removesPlugin(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return c.Name == "installer" && slices.Contains(c.Args, "uninstall")
	})
}

func whyUnfit(pod *corev1.Pod) error {
	if !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == Container }) {
		return fmt.Errorf("its pod %s has no container %q, in which the commands run; set the chart's monitor.enabled to true", pod.Name, Container)
	}
	state := string(pod.Status.Phase)
	for _, status := range pod.Status.ContainerStatuses {
		switch {
		case status.Name != Container:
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

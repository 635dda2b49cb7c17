package standin

import (
	"fmt"
	"os"
	"path/filepath"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/opencontrail/cni/test/confine"
)

// shippedDaemonSet reads the DaemonSet of the kustomize files, which is generated from the chart.
func shippedDaemonSet(namespace string, nodes int) (*appsv1.DaemonSet, error) {
	checkout, err := confine.Checkout()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(checkout, "installer/deploy/base/daemonset.yaml"))
	if err != nil {
		return nil, err
	}
	set := &appsv1.DaemonSet{}
	err = yaml.UnmarshalStrict(data, set)
	set.Namespace = namespace
	set.UID = "the-daemonset"
	set.Status.DesiredNumberScheduled = int32(nodes)
	return set, err
}

// NodeName is that of the node with a number, from 1.
func NodeName(number int) string { return fmt.Sprint("node-", number) }

// Node is a Linux node.
func Node(number int) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: NodeName(number), Labels: map[string]string{corev1.LabelOSStable: "linux"}}}
}

// PodOn is the DaemonSet's pod on a node, running and ready. Node 1 has the address 198.18.0.1.
func PodOn(set *appsv1.DaemonSet, number int) *corev1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = set.Namespace
	pod.Name = fmt.Sprint(set.Name, "-", number)
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("DaemonSet"))}
	pod.Spec.NodeName = NodeName(number)
	address := fmt.Sprintf("198.18.%d.%d", number/256, number%256)
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, HostIP: address, PodIP: address,
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
	}
	for _, container := range pod.Spec.Containers {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: container.Name, State: running})
	}
	return pod
}

// Install adds so many nodes, and the shipped DaemonSet with a pod on each.
func (a *API) Install(namespace string, nodes int) (*appsv1.DaemonSet, error) {
	set, err := shippedDaemonSet(namespace, nodes)
	if err != nil {
		return nil, err
	}
	a.Put(set)
	for number := 1; number <= nodes; number++ {
		a.Put(Node(number), PodOn(set, number))
	}
	return set, nil
}

package cluster

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// CheckCanHavePort says why a pod can have no port in a vRouter, or returns nil.
func CheckCanHavePort(pod *corev1.Pod) error {
	switch {
	case HasEnded(pod):
		return fmt.Errorf("pod %s has ended (%s), so it has no network any more", NameOf(pod), pod.Status.Phase)
	case pod.Spec.NodeName == "":
		return fmt.Errorf("pod %s is not scheduled, so it has no network yet; see kubectl -n %s describe pod %s", NameOf(pod), pod.Namespace, pod.Name)
	case pod.Spec.HostNetwork:
		return fmt.Errorf("pod %s is on the host network of %s, so it has no port in Contrail", NameOf(pod), pod.Spec.NodeName)
	}
	return nil
}

// CheckHasNetwork is CheckCanHavePort, and also refuses a pod that still waits for its network.
func CheckHasNetwork(pod *corev1.Pod) error {
	if err := CheckCanHavePort(pod); err != nil {
		return err
	}
	if pod.Status.Phase == corev1.PodPending && len(AddressesOfPod(pod)) == 0 {
		return fmt.Errorf("pod %s has no network yet; to see why, run kubectl opencontrail doctor %[1]s", NameOf(pod))
	}
	return nil
}

// HasEnded reports whether a pod has given its address back. Its status still shows it.
func HasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

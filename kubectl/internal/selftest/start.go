package selftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// startTimeout is longer than an ADD waits by default, so that its own error comes first.
const startTimeout = 3 * time.Minute

// errNotCreated means that the API server has refused a pod, which says nothing about the network.
var errNotCreated = errors.New("the API server did not take the pod")

// errNodeFull means that the kubelet has refused a pod for lack of room, which says nothing about the network
// either.
var errNodeFull = errors.New("the node is full; choose another with --node")

// permanentFaults are the reasons for which a container would wait without end.
var permanentFaults = []string{"ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError", "CreateContainerError"}

func notStarted(err error) finding {
	if errors.Is(err, errNotCreated) || errors.Is(err, errNodeFull) {
		return unseen("%v", err)
	}
	return failed("%v", err)
}

func violatesPodSecurity(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "violates PodSecurity")
}

// start returns the pods once each has an address, and serves.
func (r *run) start(ctx context.Context, pods ...*corev1.Pod) ([]*corev1.Pod, error) {
	for _, pod := range pods {
		if err := r.objects.createPod(ctx, pod); err != nil {
			return nil, fmt.Errorf("%w: %w", errNotCreated, err)
		}
	}
	var started []*corev1.Pod
	for _, pod := range pods {
		var seen podState
		repeat(ctx, startTimeout, func() bool {
			seen = r.lookAt(ctx, pod.Name)
			return seen.final
		})
		if !seen.final {
			seen.fault = fmt.Sprintf("after %v, %s", startTimeout, seen.fault)
		}
		if seen.nodeIsFull {
			return nil, fmt.Errorf("pod %s did not start on %s (%s): %w", pod.Name, pod.Spec.NodeName, seen.fault, errNodeFull)
		}
		if seen.pod == nil {
			return nil, fmt.Errorf("pod %s did not start on %s: %s", pod.Name, pod.Spec.NodeName, seen.fault)
		}
		started = append(started, seen.pod)
	}
	return started, nil
}

// podState has a pod that serves, or the reason why it does not. It is final if waiting longer would not
// change it.
type podState struct {
	pod        *corev1.Pod
	fault      string
	final      bool
	nodeIsFull bool
}

func (r *run) lookAt(ctx context.Context, name string) podState {
	pod, err := r.objects.pods.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return podState{fault: err.Error(), final: apierrors.IsNotFound(err)}
	}
	if fault := permanentFaultOf(pod); fault != "" {
		return podState{fault: fault, final: true, nodeIsFull: strings.HasPrefix(pod.Status.Reason, "OutOf")}
	}
	if pod.Status.Phase != corev1.PodRunning || len(cluster.AddressesOfPod(pod)) == 0 {
		return r.readEvents(ctx, pod)
	}
	loopback := netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), protocol.Port)
	if found := r.prober.once(ctx, connect(pod, loopback, pod)); !found.isOK() {
		return podState{fault: found.detail}
	}
	return podState{pod: pod, final: true}
}

func permanentFaultOf(pod *corev1.Pod) string {
	for _, status := range pod.Status.ContainerStatuses {
		waiting, ended := status.State.Waiting, status.State.Terminated
		switch {
		case waiting != nil && slices.Contains(permanentFaults, waiting.Reason):
			return waiting.Reason + ": " + waiting.Message
		case ended != nil && strings.Contains(ended.Message, `unexpected argument "probe"`):
			return fmt.Sprintf("the image %s is an older release, which has no probes; upgrade the DaemonSet", status.Image)
		case ended != nil:
			return fmt.Sprintf("it ended with status %d: %s", ended.ExitCode, cmp.Or(strings.TrimSpace(ended.Message), ended.Reason))
		}
	}
	if cluster.HasEnded(pod) {
		return pod.Status.Reason + ": " + pod.Status.Message
	}
	return ""
}

// readEvents takes the first failed ADD as final. The kubelet would try again, and a later success would hide
// the failure.
func (r *run) readEvents(ctx context.Context, pod *corev1.Pod) podState {
	warnings := fields.Set{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning}
	events, err := r.cluster.Core.Events(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: warnings.String()})
	if err != nil {
		return podState{fault: cluster.Explain(err, "list", "events", pod.Namespace).Error()}
	}
	seen := podState{fault: fmt.Sprintf("it is still %s; check that the node's kubelet runs", pod.Status.Phase)}
	for _, event := range events.Items {
		seen.fault = event.Message
		if event.Reason == "FailedCreatePodSandBox" {
			seen.final = true
			break
		}
	}
	return seen
}

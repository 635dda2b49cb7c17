package selftest

import (
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

// origin is a container in which a probe runs.
type origin struct {
	name                      string // in messages
	namespace, pod, container string
}

// probe is a command of opencontrail-monitor probe.
type probe struct {
	from    origin
	args    []string
	toTrace *tracePath // if it fails
}

func inPod(pod *corev1.Pod) origin {
	return origin{fmt.Sprintf("the %s on %s", pod.Labels[roleLabel], pod.Spec.NodeName), pod.Namespace, pod.Name, container}
}

// portOf is where a pod serves, at its first address.
func portOf(pod *corev1.Pod) netip.AddrPort {
	return netip.AddrPortFrom(cluster.AddressesOfPod(pod)[0], protocol.Port)
}

// connect is one connection from a pod, which that server must answer.
func connect(from *corev1.Pod, to netip.AddrPort, server *corev1.Pod) probe {
	destination := tracer.Destination{Address: to.Addr(), Port: to.Port()}
	return probe{inPod(from), []string{"connect", to.String(), server.Name}, &tracePath{from, destination}}
}

// fullSize is the largest datagram that a pod may send in one packet, which that server must confirm.
func fullSize(from *corev1.Pod, to netip.AddrPort, server *corev1.Pod) probe {
	destination := tracer.Destination{Address: to.Addr(), Port: to.Port(), UDP: true}
	return probe{inPod(from), []string{"datagram", to.String(), server.Name}, &tracePath{from, destination}}
}

// connectFromNode is connect from the host's network. A trace starts in a pod, so this one follows the way back.
func connectFromNode(from node, to netip.AddrPort, server *corev1.Pod) probe {
	return probe{from.host, []string{"connect", to.String(), server.Name}, &tracePath{server, tracer.Destination{Address: from.address}}}
}

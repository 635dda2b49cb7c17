package selftest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/internal/trace"
)

// A random host port is below the usual node ports, and below Linux's own ephemeral ones.
const firstHostPort, hostPorts = 20000, 10000

// checkHostPort has a pod of its own, since Pod Security admission or the node may refuse it.
func (r *run) checkHostPort(ctx context.Context) finding {
	pod := r.objects.pod("host-port", r.far)
	front, found := r.findFreePort(ctx, pod)
	if !found.isOK() {
		return found
	}
	// Without a hostIP it would also take the port on addresses that were not checked, such as the loopback's.
	pod.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: protocol.Port, HostIP: front.Addr().String(), HostPort: int32(front.Port())}}
	started, err := r.start(ctx, pod)
	if violatesPodSecurity(err) {
		return unseen("not checked, since a host port needs a namespace whose Pod Security level is privileged: %v", err)
	}
	if err != nil {
		return notStarted(err)
	}
	pod = started[0]
	found = r.prober.all(ctx, append(r.connectFromNodes(front, pod), connect(r.client, front, pod))...)
	if !found.isOK() && strings.HasPrefix(r.far.runtime, "cri-o:") {
		return found.advise("CRI-O maps host ports itself, without masquerading, so there they serve only the node")
	}
	if !found.isOK() {
		return found.advise("check that firewalls let that port in, or choose one with --host-port, and that the node may forward to vhost0")
	}
	return ok("%s answers a pod, and the host network %s", front, r.onNodes())
}

// findFreePort looks for a port at which the node does not answer yet. A host port would take the connections
// of any program that listens there.
func (r *run) findFreePort(ctx context.Context, pod *corev1.Pod) (front netip.AddrPort, found finding) {
	for range 3 {
		front = netip.AddrPortFrom(r.far.address, cmp.Or(r.HostPort, firstHostPort+rand.N[uint16](hostPorts)))
		found = r.prober.once(ctx, connectFromNode(r.far, front, pod))
		if found.blocked {
			return front, ok("nothing answers at %s", front)
		}
	}
	if found.status == trace.Unseen {
		return front, found
	}
	return front, unseen("not checked, since %s is in use; choose another port with --host-port", front)
}

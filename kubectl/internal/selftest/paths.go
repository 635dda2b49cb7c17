package selftest

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// checkGateways is the probe of helm test. It also shows that the pods have Contrail's network, and not another plugin's.
func (r *run) checkGateways(ctx context.Context) finding {
	return r.prober.all(ctx, probe{from: inPod(r.server), args: []string{"gateway"}}, probe{from: inPod(r.client), args: []string{"gateway"}})
}

func (r *run) checkPodToPod(ctx context.Context) finding {
	probes := slices.Concat(
		toEachAddress(connect, r.client, r.secondClient),
		toEachAddress(connect, r.client, r.server),
		toEachAddress(connect, r.server, r.client))
	found := r.prober.all(ctx, probes...)
	switch {
	case !found.isOK():
		return found
	case r.hasTwoNodes():
		return ok("TCP works within %s, and both ways between it and %s", r.near.Name, r.far.Name)
	}
	return ok("TCP works within %s", r.near.Name)
}

func toEachAddress(send func(*corev1.Pod, netip.AddrPort, *corev1.Pod) probe, from, server *corev1.Pod) []probe {
	var probes []probe
	for _, address := range cluster.AddressesOfPod(server) {
		probes = append(probes, send(from, netip.AddrPortFrom(address, protocol.Port), server))
	}
	return probes
}

func (r *run) checkDatagram(ctx context.Context) finding {
	probes := slices.Concat(toEachAddress(fullSize, r.server, r.client), toEachAddress(fullSize, r.client, r.server))
	found := r.prober.all(ctx, probes...)
	switch {
	case !found.isOK():
		return found
	case r.hasTwoNodes():
		return ok("%s, and a full-size one goes the other way", found.detail)
	}
	return ok("%s, without crossing the fabric", found.detail)
}

// checkNodeToPod connects from the pod's own node, as the kubelet's probes do, and from another node, as an
// API server would.
func (r *run) checkNodeToPod(ctx context.Context) finding {
	found := r.prober.all(ctx, r.connectFromNodes(portOf(r.server), r.server)...)
	if !found.isOK() {
		return found.advise("check that the node routes the pods' subnet through vhost0")
	}
	return ok("the host network %s reaches a pod on %s", r.onNodes(), r.far.Name)
}

func (r *run) connectFromNodes(to netip.AddrPort, server *corev1.Pod) []probe {
	probes := []probe{connectFromNode(r.far, to, server)}
	if r.hasTwoNodes() {
		probes = append(probes, connectFromNode(r.near, to, server))
	}
	return probes
}

func (r *run) checkService(ctx context.Context) finding {
	if r.noService != nil {
		return unseen("not checked: %v", r.noService)
	}
	front := netip.AddrPortFrom(cluster.AddressesOfService(r.service)[0], servicePort)
	found := r.prober.all(ctx, connect(r.client, front, r.server))
	if !found.isOK() {
		return found
	}
	return ok("%s leads to port %d of its pod", front, protocol.Port)
}

// checkDNS leaves the cluster's domain to the pod's search list.
func (r *run) checkDNS(ctx context.Context) finding {
	if r.noService != nil {
		return unseen("not checked, since there is no Service to look up: %v", r.noService)
	}
	host := fmt.Sprintf("%s.%s.svc", r.service.Name, r.service.Namespace)
	return r.prober.all(ctx, probe{inPod(r.client), []string{"resolve", host, r.service.Spec.ClusterIP}, &tracePath{from: r.client}})
}

package tracer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

func (t *tracer) toService(ctx context.Context, service *corev1.Service) (trace.Report, error) {
	if err := cluster.CheckHasBackends(service); err != nil {
		return trace.Report{}, err
	}
	address, found := t.chooseAddress(cluster.AddressesOfService(service))
	if !found {
		return trace.Report{}, fmt.Errorf("the Service %s is headless: it has no address, and its name stands for its pods; trace to one of those",
			cluster.NameOf(service))
	}
	port, err := t.choosePort(service)
	if err != nil {
		return trace.Report{}, err
	}
	t.to.Port = uint16(port.Port)
	t.to.UDP = port.Protocol == corev1.ProtocolUDP
	near, err := t.askNear(ctx, t.to.withPort(address.String()), "--service")
	if err != nil {
		return near, err
	}
	backends, err := t.cluster.Backends(ctx, service, &port)
	if err != nil {
		if near.Tunnel.IsValid() {
			near = trace.Join(near, notAsked(near.Tunnel.String(), err))
		}
		return withServiceStep(near, trace.Unseen, "its backends are unknown: "+err.Error()), nil
	}
	ready := slices.DeleteFunc(slices.Clone(backends), func(b cluster.Backend) bool { return !b.Ready })
	if len(ready) == 0 {
		return withoutBackends(near, service, len(backends)), nil
	}
	if near.Cause == trace.NoBackends && t.areOutsideContrail(ctx, ready) {
		near.Summary = fmt.Sprintf("The ready backends of the Service %s are on the host network or are no pods, "+
			"and kube-manager skips those by default (host_network_service); connect to a backend's own address.", cluster.NameOf(service))
		return withBackends(near, service, ready), nil
	}
	joined := t.askBackends(ctx, near, ready)
	if joined.Cause == trace.NoBackends {
		joined.Summary = fmt.Sprintf("The Service %s has ready backends in Kubernetes, but none in Contrail; "+
			"check that kube-manager and svc-monitor run, and read their logs.", cluster.NameOf(service))
	}
	return withBackends(joined, service, ready), nil
}

// areOutsideContrail reports whether each backend is seen to be on the host network, or to be no pod.
func (t *tracer) areOutsideContrail(ctx context.Context, backends []cluster.Backend) bool {
	for _, backend := range backends {
		if backend.Pod.Name == "" {
			continue
		}
		object, err := t.cluster.Find(ctx, backend.Pod)
		if err != nil || !object.Pod.Spec.HostNetwork {
			return false
		}
	}
	return true
}

// choosePort takes the port that the user gave, or else the Service's only one.
func (t *tracer) choosePort(service *corev1.Service) (corev1.ServicePort, error) {
	protocol := corev1.ProtocolTCP
	if t.to.UDP {
		protocol = corev1.ProtocolUDP
	}
	var all []string
	for _, port := range service.Spec.Ports {
		isGiven := port.Port == int32(t.to.Port) && port.Protocol == protocol
		isOnly := t.to.Port == 0 && len(service.Spec.Ports) == 1 && (port.Protocol == protocol || port.Protocol == corev1.ProtocolUDP)
		if isGiven || isOnly {
			return port, nil
		}
		all = append(all, fmt.Sprintf("%d/%s", port.Port, port.Protocol))
	}
	const advice = "add :PORT, and --udp for UDP"
	if t.to.Port == 0 {
		return corev1.ServicePort{}, fmt.Errorf("the Service %s has the ports %s; %s", cluster.NameOf(service), strings.Join(all, ", "), advice)
	}
	return corev1.ServicePort{}, fmt.Errorf("the Service %s has no port %d/%s, only %s; %s",
		cluster.NameOf(service), t.to.Port, protocol, strings.Join(all, ", "), advice)
}

func withoutBackends(r trace.Report, service *corev1.Service, unready int) trace.Report {
	name := cluster.NameOf(service)
	detail, advice := "no pod is behind "+name, "compare its selector and its target port with the pods"
	if unready > 0 {
		detail = fmt.Sprintf("%s has no ready backend, and %d that are not ready", name, unready)
		advice = "see why its pods are not ready"
	}
	if r.Cause == trace.NoBackends || r.Cause == trace.Clear || r.Cause == trace.Unknown {
		r.Cause = trace.NoBackends
		r.Summary = fmt.Sprintf("The Service %s has no ready backends in Kubernetes; %s.", name, advice)
	}
	return withServiceStep(r, trace.Failed, detail)
}

func withBackends(r trace.Report, service *corev1.Service, ready []cluster.Backend) trace.Report {
	var names []string
	for _, backend := range ready {
		names = append(names, backend.String())
	}
	return withServiceStep(r, trace.OK, fmt.Sprintf("%s has ready backends: %s", cluster.NameOf(service), cluster.ListSome(names)))
}

// withServiceStep puts what Kubernetes knows first. It is the one step that is on no node.
func withServiceStep(r trace.Report, status trace.Status, detail string) trace.Report {
	r.Steps = append([]trace.Step{{Step: "kubernetes", Status: status, Detail: detail}}, r.Steps...)
	return r
}

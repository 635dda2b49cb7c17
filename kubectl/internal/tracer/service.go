package tracer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// maxBackends is how many of a Service's backends are asked for the flow.
const maxBackends = 8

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
	return withBackends(t.askBackends(ctx, near, ready), service, ready), nil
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

// askBackends joins the report of the backend that got the packet. Which one that was, only its own node knows.
func (t *tracer) askBackends(ctx context.Context, near trace.Report, ready []cluster.Backend) trace.Report {
	if near.Source == "" || !near.Tunnel.IsValid() && near.Cause != trace.NoBackends {
		return near
	}
	candidates := slices.DeleteFunc(slices.Clone(ready), func(b cluster.Backend) bool { return b.Pod.Name == "" || b.Node == "" })
	if near.Tunnel.IsValid() {
		node, err := t.nodeAt(ctx, near.Tunnel)
		candidates = slices.DeleteFunc(candidates, func(b cluster.Backend) bool {
			// A vRouter may have another address than its node. Then any other node may be the one.
			return b.Node == t.source.Spec.NodeName || err == nil && b.Node != node
		})
		if len(candidates) == 0 {
			return trace.Join(near, notAsked(cmp.Or(node, near.Tunnel.String()), errors.New("no pod that is a ready backend is known there")))
		}
	}
	joined := near
	for i, backend := range candidates[:min(len(candidates), maxBackends)] {
		far := t.askFar(ctx, backend.Node, near.Source, near.Destination, "--backend", backend.String())
		if sawFlow(far) {
			return trace.Join(near, far)
		}
		if i == 0 || far.Cause != trace.Unknown {
			joined = trace.Join(near, far)
		}
	}
	return joined
}

func sawFlow(r trace.Report) bool {
	return r.Cause == trace.Clear || r.Cause == trace.Denied || r.Cause == trace.Dropped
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
	if r.Cause == trace.NoBackends {
		r.Summary = fmt.Sprintf("The Service %s has ready backends in Kubernetes, but none in Contrail; check that kube-manager and svc-monitor run, and read their logs.",
			cluster.NameOf(service))
	}
	return withServiceStep(r, trace.OK, fmt.Sprintf("%s has ready backends: %s", cluster.NameOf(service), cluster.Some(names)))
}

// withServiceStep puts what Kubernetes knows first. It is the one step that is on no node.
func withServiceStep(r trace.Report, status trace.Status, detail string) trace.Report {
	r.Steps = append([]trace.Step{{Step: "kubernetes", Status: status, Detail: detail}}, r.Steps...)
	return r
}

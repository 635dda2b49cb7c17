package cluster

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Backend is an address behind a Service.
type Backend struct {
	Address netip.Addr
	Pod     Name   // unset if it is no pod's
	Node    string // empty if it is not known
	Ready   bool
}

func (b Backend) String() string {
	if b.Pod.Name == "" {
		return b.Address.String()
	}
	return b.Pod.Namespace + "/" + b.Pod.Name
}

// CheckHasBackends refuses a Service of the type ExternalName, which never has any.
func CheckHasBackends(service *corev1.Service) error {
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		return fmt.Errorf("the Service %s is only a name in DNS for %s (ExternalName), so it has no address and no backends",
			NameOf(service), service.Spec.ExternalName)
	}
	return nil
}

// Backends lists what is behind one port of a Service, or behind any if port is nil.
// It reads the Endpoints and not their slices, because that is what kube-manager does.
func (c *Cluster) Backends(ctx context.Context, service *corev1.Service, port *corev1.ServicePort) ([]Backend, error) {
	endpoints, err := c.Core.Endpoints(service.Namespace).Get(ctx, service.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, Explain(err, "get", "endpoints", service.Namespace)
	}
	var backends []Backend
	add := func(addresses []corev1.EndpointAddress, ready bool) {
		for _, address := range addresses {
			backend := backendOf(address, service.Namespace, ready)
			if !slices.Contains(backends, backend) {
				backends = append(backends, backend)
			}
		}
	}
	for _, subset := range endpoints.Subsets {
		if port == nil || slices.ContainsFunc(subset.Ports, func(p corev1.EndpointPort) bool { return p.Name == port.Name }) {
			add(subset.Addresses, true)
			add(subset.NotReadyAddresses, false)
		}
	}
	return backends, nil
}

func backendOf(address corev1.EndpointAddress, namespace string, ready bool) Backend {
	backend := Backend{Ready: ready}
	backend.Address, _ = netip.ParseAddr(address.IP) // the API server has validated it
	if address.NodeName != nil {
		backend.Node = *address.NodeName
	}
	if target := address.TargetRef; target != nil && target.Kind == "Pod" {
		backend.Pod = Name{Pod, cmp.Or(target.Namespace, namespace), target.Name}
	}
	return backend
}

// NoPortError says why a backend, by its nature, has no port in Contrail.
type NoPortError struct{ error }

// PodOf gets a backend's pod, if that can have a port.
func (c *Cluster) PodOf(ctx context.Context, backend Backend) (*corev1.Pod, error) {
	if backend.Pod.Name == "" {
		return nil, NoPortError{fmt.Errorf("%s is no pod's address", backend.Address)}
	}
	object, err := c.Find(ctx, backend.Pod)
	if err != nil {
		return nil, err
	}
	if err := CheckCanHavePort(object.Pod); err != nil {
		return nil, NoPortError{err}
	}
	return object.Pod, nil
}

package cluster

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
)

// AddressesOfPod returns a pod's own addresses. One on the host network has none, and nor has one that has
// ended.
func AddressesOfPod(pod *corev1.Pod) []netip.Addr {
	if pod.Spec.HostNetwork || HasEnded(pod) {
		return nil
	}
	texts := []string{pod.Status.PodIP}
	for _, address := range pod.Status.PodIPs {
		texts = append(texts, address.IP)
	}
	return parseAddresses(texts)
}

// AddressesOfService are its cluster IPs. A headless Service has none.
func AddressesOfService(service *corev1.Service) []netip.Addr {
	return parseAddresses(append([]string{service.Spec.ClusterIP}, service.Spec.ClusterIPs...))
}

func parseAddresses(texts []string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil && !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// whereAllowed calls list for all namespaces, or for the given one if the user may not list them all. It is no
// error if the user may not do that either.
func whereAllowed(namespace string, list func(namespace string) error) error {
	err := list(metav1.NamespaceAll)
	if errors.Is(err, ErrForbidden) {
		err = list(namespace)
	}
	if errors.Is(err, ErrForbidden) {
		return nil
	}
	return err
}

// OwnerOf finds the pod or Service that has an address. A user who may not list them in all namespaces
// gets those of the given one. The object is empty if none has the address, or if several do, as on networks that overlap.
func (c *Cluster) OwnerOf(ctx context.Context, address netip.Addr, namespace string) (Object, error) {
	var owners []Object
	byAddress := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("status.podIP", address.String()).String()}
	podErr := whereAllowed(namespace, func(namespace string) error {
		return c.EachPod(ctx, namespace, byAddress, func(pod *corev1.Pod) {
			if slices.Contains(AddressesOfPod(pod), address) {
				owners = append(owners, Object{Pod: pod})
			}
		})
	})
	serviceErr := whereAllowed(namespace, func(namespace string) error {
		return c.EachService(ctx, namespace, func(service *corev1.Service) {
			if slices.Contains(AddressesOfService(service), address) {
				owners = append(owners, Object{Service: service})
			}
		})
	})
	if err := cmp.Or(podErr, serviceErr); err != nil || len(owners) != 1 {
		return Object{}, err
	}
	return owners[0], nil
}

// NamesByAddress gives namespace/name for the address of a pod, and svc/namespace/name for that of a Service.
// It looks in the same namespaces as OwnerOf. An address that several objects have gets an empty name.
func (c *Cluster) NamesByAddress(ctx context.Context, namespace string) (map[netip.Addr]string, error) {
	names := map[netip.Addr]string{}
	add := func(name string, addresses []netip.Addr) {
		for _, address := range addresses {
			if _, taken := names[address]; taken {
				names[address] = ""
			} else {
				names[address] = name
			}
		}
	}
	podErr := whereAllowed(namespace, func(namespace string) error {
		return c.EachPod(ctx, namespace, metav1.ListOptions{}, func(pod *corev1.Pod) { add(NameOf(pod), AddressesOfPod(pod)) })
	})
	serviceErr := whereAllowed(namespace, func(namespace string) error {
		return c.EachService(ctx, namespace, func(service *corev1.Service) { add("svc/"+NameOf(service), AddressesOfService(service)) })
	})
	return names, cmp.Or(podErr, serviceErr)
}

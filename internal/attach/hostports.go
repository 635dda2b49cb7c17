package attach

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

func (a *addition) mapHostPorts(ctx context.Context) error {
	switch {
	case a.hostPorts == nil:
		return nil
	case a.hostPorts.Relayed:
		return a.mapThroughRelay(ctx)
	}
	return a.mapToOwnAddresses(ctx)
}

// mapToOwnAddresses has the pod's policies apply to its host ports.
func (a *addition) mapToOwnAddresses(ctx context.Context) error {
	key := a.request.Key
	targets, err := a.hostPorts.Targets(a.addressesOf(key.IfName), port.FabricLink, a.node.Log)
	if err != nil {
		return err
	}
	if err := a.recordHostPorts(); err != nil {
		return err
	}
	if err := a.clearHostPorts(ctx); err != nil {
		return err
	}
	if err := a.hostPorts.Add(ctx, key, targets); err != nil {
		return err
	}
	a.node.Log.Info("mapped", "hostPorts", a.mapped.Mappings, "to", targets, "backend", a.mapped.Backend)
	return hostport.StartForwarding(a.node.Log, targets...)
}

// recordHostPorts comes before the look at the other records, so of two ADDs at once, one sees the other.
func (a *addition) recordHostPorts() error {
	a.mapped = &a.hostPorts.HostPorts
	return a.writeRecord()
}

func (a *addition) addressesOf(ifName string) (addrs []netip.Addr) {
	for _, p := range a.ports {
		if p.Stored.IfName != ifName {
			continue
		}
		for _, prefix := range p.Stored.Prefixes() {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs
}

// clearHostPorts makes sure that no other attachment has a rule for one of the host ports, since
// the earlier rule would win. A stale attachment is removed, and a live one refuses this ADD.
func (a *addition) clearHostPorts(ctx context.Context) error {
	n := a.node
	for other := range n.Store.Records() {
		key := other.Key
		if key.ContainerID == a.request.Key.ContainerID || other.HostPorts == nil {
			continue
		}
		i := slices.IndexFunc(a.mapped.Mappings, func(m store.Mapping) bool { return slices.ContainsFunc(other.HostPorts.Mappings, m.Overlaps) })
		if i < 0 {
			continue
		}
		// gc would pass over this pod's earlier sandbox, since this ADD has locked its port.
		if err := n.DropIfReplaced(ctx, key); err != nil {
			return err
		}
		if err := reconcile.RemoveIfStale(ctx, n, key); err != nil {
			return err
		}
		if n.Store.Has(key) {
			holder := strings.TrimSpace(other.Pod + " (container " + key.ContainerID + ")")
			return fault.Advise(fault.New(fault.TryLater, "host port %s is taken by %s", a.mapped.Mappings[i], holder), "stop that one, or choose another port")
		}
	}
	return nil
}

// HasHostPorts reports whether one of a container's attachments has these very mappings.
func HasHostPorts(n *port.Node, containerID string, mappings []store.Mapping) bool {
	records, _ := recordsOf(n, containerID)
	return slices.ContainsFunc(records, func(r *store.Record) bool {
		return r.HostPorts != nil && slices.Equal(r.HostPorts.Mappings, mappings)
	})
}

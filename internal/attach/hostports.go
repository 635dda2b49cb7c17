package attach

import (
	"context"
	"net/netip"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// mapHostPorts leads the host ports to the pod's own addresses, so that its policies apply to them.
func (a *addition) mapHostPorts(ctx context.Context) error {
	if a.hostPorts == nil {
		return nil
	}
	key := a.request.Key
	targets, err := a.hostPorts.Targets(a.addressesOf(key.IfName), port.FabricLink, a.node.Log)
	if err != nil {
		return err
	}
	// The record comes before the look at the others, so of two ADDs at once, one sees the other.
	a.mapped = &a.hostPorts.HostPorts
	if err := a.writeRecord(); err != nil {
		return err
	}
	if err := a.clearHostPorts(ctx); err != nil {
		return err
	}
	if err := a.hostPorts.Add(ctx, key, targets); err != nil {
		return err
	}
	a.node.Log.Info("mapped", "hostPorts", a.mapped.Mappings, "to", targets, "backend", a.mapped.Backend)
	return nil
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
	keys, err := n.Store.Keys()
	if err != nil {
		return err
	}
	for _, key := range keys {
		other, err := n.Store.Read(key)
		if err != nil || key == a.request.Key || other.HostPorts == nil {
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
			return fault.Advise(fault.New(fault.TryLater, "host port %s is taken by pod %s, in container %s", a.mapped.Mappings[i], other.Pod, key.ContainerID),
				"delete that pod, or choose another port")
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

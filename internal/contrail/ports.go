package contrail

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// HasConfig reports whether the agent is known to have a VMI's config.
func (c *Contrail) HasConfig(ctx context.Context, vmKey, vmi string) bool {
	if vmKey == "" {
		return false
	}
	configured, _ := c.Agent.VMConfig(ctx, vmKey)
	return slices.ContainsFunc(configured, func(other vrouter.Interface) bool { return other.ID == vmi })
}

// GuessPlug says how a port of the pod "namespace/name" would be plugged today.
func (c *Contrail) GuessPlug(ctx context.Context, pod string, port store.Port) (store.Plug, error) {
	generation, err := c.Agent.Generation(ctx)
	namespace, name, _ := strings.Cut(pod, "/")
	plug := store.Plug{Type: vrouter.VMPort, VMKey: keyOfVM(generation, port.VM, Pod{Namespace: namespace, Name: name}.VMName(c.Config.ClusterName))}
	if IsStandalone(port.VMI) {
		plug.VMKey = keyOfVM(generation, port.VM, newMeta(port.VM).FQName[0])
	} else if generation != vrouter.NoLookup && c.Config.Lookup != netconf.LookupAPIServer {
		plug.Type = vrouter.NamespacePort
	}
	return plug, err
}

// Unplug takes a port from the agent, and waits out the agent's queue. Until
// then, the pod's next sandbox would take the dying port for its own.
func (c *Contrail) Unplug(ctx context.Context, port store.Owner) error {
	remove, get := c.Agent.DeletePort, c.Agent.Port
	if port.VMI == port.OfficialVM { // added through /vm up to 5.0, where a VM has one port
		remove, get = c.Agent.DeleteVM, c.Agent.VMPort
	} else if port.OfficialVM != "" {
		// DELETE /vm would take the pod's other ports too, or do nothing once its
		// config is gone. DELETE /port works on any port that was posted to /port.
		err := c.Agent.AddPort(ctx, vrouter.Port{
			ID: port.VMI, VMID: port.OfficialVM, LinkName: port.OfficialLink, MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Type: vrouter.NamespacePort,
		})
		if err != nil {
			return err
		}
	}
	if err := remove(ctx, port.VMI); err != nil {
		return err
	}
	var last error
	err := poll.Until(ctx, poll.Local, func() error {
		if _, last = get(ctx, port.VMI); last == nil {
			return fault.New(fault.TryLater, "the agent still has port %s after its DELETE", port.VMI)
		}
		return nil
	})
	if errors.Is(last, vrouter.ErrNotFound) {
		return nil
	}
	return fault.Join(err, last)
}

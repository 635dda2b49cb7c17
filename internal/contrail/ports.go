package contrail

import (
	"context"
	"errors"
	"net"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Held reads a port from the agent.
func (c *Contrail) Held(ctx context.Context, port store.Port) (vrouter.PortState, error) {
	if isKnownByVM(port) {
		return c.Agent.VMPort(ctx, port.VM)
	}
	return c.Agent.Port(ctx, port.VMI)
}

// isKnownByVM reports whether the official plugin has given the port to an agent of 5.0 or earlier.
func isKnownByVM(port store.Port) bool { return port.Plug.ThroughVM && port.VMI == port.VM }

// GuessPlug says how a config would plug a port, without asking the agent.
func GuessPlug(config *netconf.Config, vmi string) store.Plug {
	// The agent wants some uuid for the network, and only logs a wrong one.
	plug := store.Plug{NetworkID: vmi, Type: vrouter.NamespacePort}
	if isStandalone(vmi) || config.Lookup == netconf.LookupAPIServer {
		plug.Type = vrouter.VMPort
	}
	return plug
}

// Unplug sends the agent a port's DELETE, and waits until the agent has served it. Until
// then, the pod's next sandbox would take the departing port for its own.
func (c *Contrail) Unplug(ctx context.Context, port store.Port) error {
	if err := c.sendDelete(ctx, port); err != nil {
		return err
	}
	var unread error
	err := poll.Until(ctx, poll.Local, func() error {
		var held vrouter.PortState
		held, unread = c.Held(ctx, port)
		// Under another link it is another program's, which the DELETE does not concern.
		if unread == nil && held.LinkName == port.HostLink {
			return fault.New(fault.TryLater, "the agent still has port %s after its DELETE", port.VMI)
		}
		return nil
	})
	if errors.Is(unread, vrouter.ErrNotFound) {
		return nil
	}
	return fault.Join(err, unread)
}

func (c *Contrail) sendDelete(ctx context.Context, port store.Port) error {
	if isKnownByVM(port) {
		return c.Agent.DeleteVM(ctx, port.VM)
	}
	if port.Plug.ThroughVM {
		// DELETE /vm would take the pod's other ports too, or do nothing once its
		// config is gone. DELETE /port works on any port that was posted to /port.
		err := c.Agent.AddPort(ctx, vrouter.Port{
			ID: port.VMI, VMID: port.VM, LinkName: port.HostLink, MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Type: vrouter.NamespacePort,
		})
		if err != nil {
			return err
		}
	}
	return c.Agent.DeletePort(ctx, port.VMI)
}

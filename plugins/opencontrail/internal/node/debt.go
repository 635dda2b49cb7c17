package node

import (
	"context"
	"errors"
	"net"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// stillOwed is a failure in Contrail, after the node itself was cleared.
type stillOwed struct{ error }

func (e stillOwed) Unwrap() error { return e.error }

// pay removes a locked port everywhere, if it has a debt.
func (n *Node) pay(ctx context.Context, id string) error {
	debt, owed := n.Store.Debt(id)
	if !owed {
		return nil
	}
	if n.Store.OwnedByOther(id, debt.Key) {
		return n.Store.Forgive(id)
	}
	return n.removeEverywhere(ctx, debt)
}

func (n *Node) removeEverywhere(ctx context.Context, debt state.Debt) error {
	id := debt.ID
	// Without its file, the port stays away if the agent restarts from here on.
	if err := n.Files.Remove(id); err != nil {
		return err
	}
	// The kernel takes tens of milliseconds to delete a link. Contrail works meanwhile.
	var remoteErr error
	err := Together(
		func() error { return link.Remove(link.HostName(id)) },
		func() error { remoteErr = n.removeFromContrail(ctx, debt); return nil })
	if err != nil {
		return err
	}
	if remoteErr != nil {
		return stillOwed{remoteErr}
	}
	n.Log.Info("removed", "port", id)
	return n.Store.Forget(id)
}

// payOrOwe is pay for a caller that must succeed while Contrail is down.
func (n *Node) payOrOwe(ctx context.Context, id string) error {
	err := n.pay(ctx, id)
	if _, owed := errors.AsType[stillOwed](err); owed {
		n.Log.Warn("delete owed", "port", id, "reason", err)
		return nil
	}
	return err
}

func (n *Node) removeFromContrail(ctx context.Context, debt state.Debt) error {
	switch {
	case n.nested():
		return nil
	case debt.OfficialVM != "":
		return n.unplugOfficial(ctx, debt)
	case find.IsOwn(debt.ID):
		return Together(func() error { return n.unplug(ctx, debt.ID) }, func() error { return n.DeleteOwn(ctx, debt.ID) })
	}
	return n.unplug(ctx, debt.ID)
}

// unplug deletes a port from the agent.
func (n *Node) unplug(ctx context.Context, vmi string) error {
	if err := n.Agent.DeletePort(ctx, vmi); err != nil {
		return err
	}
	return awaitGone(ctx, vmi, n.Agent.Port)
}

// unplugOfficial deletes a port that was added through /vm.
func (n *Node) unplugOfficial(ctx context.Context, debt state.Debt) error {
	if debt.ID == debt.OfficialVM { // up to 5.0, where a VM has one port
		if err := n.Agent.DeleteVM(ctx, debt.ID); err != nil {
			return err
		}
		return awaitGone(ctx, debt.ID, n.Agent.VMPort)
	}
	// DELETE /vm would take the pod's other ports too, or do nothing once its
	// config is gone. DELETE /port works on any port that was posted to /port.
	err := n.Agent.AddPort(ctx, vrouter.Port{
		ID: debt.ID, VMID: debt.OfficialVM, LinkName: debt.OfficialLink, MAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, Type: vrouter.NamespacePort,
	})
	if err != nil {
		return err
	}
	return n.unplug(ctx, debt.ID)
}

// awaitGone waits out the agent's queue. Until then, the pod's next sandbox
// would take the dying port for its own and report success.
func awaitGone(ctx context.Context, id string, get func(context.Context, string) (vrouter.PortState, error)) error {
	var last error
	err := poll.Until(ctx, poll.Local, func() error {
		if _, last = get(ctx, id); last == nil {
			return fault.New(fault.TryLater, "the agent still has port %s after its DELETE", id)
		}
		return nil
	})
	if errors.Is(last, vrouter.ErrNotFound) {
		return nil
	}
	return fault.Join(err, last)
}

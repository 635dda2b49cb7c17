package port

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// RemovalDeadline bounds a removal. What is not done by then stays pending, so
// there is no reason to keep a runtime waiting on an agent that hangs.
func (n *Node) RemovalDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := 2 * time.Second
	if n.Config.Network != nil {
		limit = 5 * time.Second // a login and four requests to a remote server
	}
	return context.WithTimeout(ctx, min(limit, n.Config.Timeout))
}

// Remove is the one way to take a locked port away. It marks the delete as
// pending, removes what is on the node, has Contrail delete the rest, and drops
// the mark. So any call finishes what another was killed in the middle of.
//
// It fails only if something stays on the node, which does not depend on ctx.
// Why the delete stays pending, if it does, is the first result.
func (n *Node) Remove(ctx context.Context, owner store.Owner) (pending, err error) {
	if n.Taken(owner) {
		n.Log.Info("left to its new owner", "vmi", owner.VMI)
		return nil, n.leave(owner)
	}
	markErr := n.Store.MarkPending(owner)
	// Without its file, the port stays away if the agent restarts from here on.
	if err := n.at(owner.Site).Files.Remove(owner.VMI); err != nil {
		return nil, err
	}
	// The kernel takes tens of milliseconds to delete a link. Contrail works meanwhile.
	err = poll.Together(
		func() error { return link.Remove(link.HostName(owner.VMI)) },
		func() error { pending = n.removeFromContrail(ctx, owner); return nil })
	switch {
	case err != nil:
		return nil, err
	case pending != nil && markErr != nil: // the disk is full, so the record has to stand in for the mark
		return nil, fault.Join(markErr, pending)
	case pending != nil:
		return pending, n.Store.DropOwner(owner.VMI)
	}
	n.Log.Info("removed", "port", owner.VMI)
	return nil, fault.Join(n.Store.DropOwner(owner.VMI), n.Store.DropPending(owner.VMI))
}

// leave drops what the store still says of a port's former owner.
func (n *Node) leave(former store.Owner) (err error) {
	if stored, _ := n.Store.Owner(former.VMI); stored.Key == former.Key && stored.Started == former.Started {
		err = n.Store.DropOwner(former.VMI)
	}
	if marked, _ := n.Store.Pending(former.VMI); marked.Key == former.Key {
		err = fault.Join(err, n.Store.DropPending(former.VMI))
	}
	return err
}

func (n *Node) removeFromContrail(ctx context.Context, owner store.Owner) error {
	at := n.at(owner.Site)
	unplug := func() error {
		err := at.kind.unplug(ctx, owner)
		if errors.Is(err, syscall.ECONNREFUSED) && at.Config.VRouter != n.Config.VRouter {
			return nil // the agent has moved, and forgot the port when it restarted
		}
		return err
	}
	if !contrail.IsStandalone(owner.VMI) {
		return unplug()
	}
	return poll.Together(unplug, func() error {
		err := at.DeleteObjects(ctx, owner.VMI)
		if err != nil && at != n && n.sharesAPI(at) { // the credentials or the TLS settings may have changed since ADD
			return n.DeleteObjects(ctx, owner.VMI)
		}
		return err
	})
}

// sharesAPI reports whether this config leads to a site's config API. A site has
// none if a config without one stood in for a record of the first release.
func (n *Node) sharesAPI(at *Node) bool {
	theirs := at.Config.APIServer.Addresses
	return len(theirs) == 0 || slices.ContainsFunc(n.Config.APIServer.Addresses, func(ours string) bool { return slices.Contains(theirs, ours) })
}

// RemoveAll removes locked ports, and then their attachment's record.
func (n *Node) RemoveAll(ctx context.Context, key store.Key, ports []store.Owner) (failures error) {
	for _, owner := range ports {
		pending, err := n.Remove(ctx, owner)
		if failures = fault.Join(failures, err); pending != nil && !errors.Is(pending, context.Canceled) {
			n.Log.Warn("delete owed", "port", owner.VMI, "reason", pending)
		}
	}
	if failures != nil || !n.Store.Has(key) {
		return failures
	}
	n.Log.Info("released", "attachment", key.String())
	return n.Store.Drop(key)
}

// FinishPending finishes a locked port's pending delete, if it has one.
func (n *Node) FinishPending(ctx context.Context, vmi string) error {
	owner, ok := n.Store.Pending(vmi)
	if !ok {
		return nil
	}
	return fault.Join(n.Remove(ctx, owner))
}

// AwaitPending is FinishPending for an ADD, whose pod a later delete would cut
// off. A delete that goes to other servers than ADD's cannot, and gets one try.
func (n *Node) AwaitPending(ctx context.Context, vmi string) error {
	owner, _ := n.Store.Pending(vmi)
	if at := n.at(owner.Site); at.Config.VRouter == n.Config.VRouter && (!contrail.IsStandalone(vmi) || n.sharesAPI(at)) {
		return poll.Until(ctx, poll.Local, func() error { return n.FinishPending(ctx, vmi) })
	}
	ctx, cancel := n.RemovalDeadline(ctx)
	defer cancel()
	_, err := n.Remove(ctx, owner)
	return err
}

// Lock takes the locks of an attachment and of its ports, and returns the ports.
// To rule out deadlock, any other ports that the caller needs are taken with them.
func (n *Node) Lock(ctx context.Context, locks *store.Locks, key store.Key, others ...string) ([]store.Owner, error) {
	if err := locks.Take(ctx, key.String()); err != nil {
		return nil, err
	}
	ports, err := n.PortsOf(key)
	for _, owner := range ports {
		others = append(others, owner.VMI)
	}
	return ports, fault.Join(err, locks.Take(ctx, others...))
}

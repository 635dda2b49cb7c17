package port

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// lateCreate is how long the config API may take to serve a request that its sender has given up on.
const lateCreate = 5 * time.Minute

var errLateCreate = errors.New("a request of its ADD got no answer, and may yet create an object")

// pendingError is a removal that is done on the node, and that Contrail has not confirmed.
type pendingError struct{ error }

func (e pendingError) Unwrap() error { return e.error }

// AllowPending is for a caller that succeeds once the node is clear.
func (n *Node) AllowPending(err error) error {
	if _, pending := errors.AsType[pendingError](err); !pending {
		return err
	}
	n.Log.Warn("the delete is pending", "reason", err)
	return nil
}

// Lock takes the locks of an attachment and of its ports, and returns its record. To rule
// out deadlock, any other ports that the caller needs are taken with them.
func (n *Node) Lock(ctx context.Context, locks *store.Locks, key store.Key, others ...string) (*store.Record, error) {
	if err := locks.Take(ctx, key.String()); err != nil {
		return nil, err
	}
	record, err := n.recordOf(key)
	if err != nil {
		return nil, err
	}
	return record, locks.Take(ctx, append(record.VMIs(), others...)...)
}

// Remove is the one way to take an attachment's locked ports away. It keeps the record as
// a pending delete for each, and finishes those. So any call can go on where this one ends.
//
// Contrail is waited for as long as patience says. The links and the files go even after
// ctx has ended, and also if the rules of host ports stay. See AllowPending.
func (n *Node) Remove(ctx context.Context, record *store.Record, patience time.Duration) error {
	ports, err := n.stillOurs(record)
	if err != nil {
		return err
	}
	unmapErr := n.unmapLeaving(ctx, record, patience)
	var keepErr error
	if unmapErr == nil {
		keepErr = n.Store.KeepAsPending(record, ports)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var failures, unconfirmed error
	for _, p := range ports {
		pending, err := n.finish(ctx, record, p)
		failures, unconfirmed = fault.Join(failures, err), fault.Join(unconfirmed, pending)
	}
	switch {
	case failures != nil || unmapErr != nil:
		return fault.Join(unmapErr, failures)
	case unconfirmed != nil && keepErr != nil: // the disk is full, so the record has to stay
		return fault.Join(keepErr, unconfirmed)
	case unconfirmed != nil:
		return pendingError{unconfirmed}
	}
	return n.Store.Forget(record)
}

// Postpone is Remove for a caller that lacks the locks. The call that finishes
// each delete will see under the lock whether the port has a new owner by then.
func (n *Node) Postpone(ctx context.Context, record *store.Record) error {
	ports, err := n.stillOurs(record)
	if err != nil {
		return err
	}
	if err := n.unmap(ctx, record); err != nil {
		return err
	}
	return n.Store.KeepAsPending(record, ports)
}

// RemoveFromNode takes away the files and the links of a record's locked ports, once their
// deletes are pending. It is for a caller that must not wait for Contrail first.
func (n *Node) RemoveFromNode(record *store.Record) (failures error) {
	for _, p := range record.Ports {
		owner, err := n.OwnerOf(p.VMI)
		if err == nil && !n.IsAnothers(owner, record) {
			err = fault.Join(n.At(record.Site).kind.removeFile(p.VMI), link.Remove(owner.Link))
		}
		failures = fault.Join(failures, err)
	}
	return failures
}

// DropIfReplaced drops an attachment's record if all its ports have gone to other ADDs.
func (n *Node) DropIfReplaced(ctx context.Context, key store.Key) error {
	record, err := n.Store.Read(key)
	if err != nil {
		return nil // gc sees to a corrupt one
	}
	if ports, err := n.stillOurs(record); err != nil || len(ports) > 0 {
		return err
	}
	if err := n.unmap(ctx, record); err != nil {
		return err
	}
	return n.Store.Forget(record)
}

// stillOurs lists the ports of a record that no other ADD has taken.
func (n *Node) stillOurs(record *store.Record) (ports []store.Port, err error) {
	for _, p := range record.Ports {
		owner, err := n.OwnerOf(p.VMI)
		if err != nil {
			return nil, err
		}
		if n.IsAnothers(owner, record) {
			n.Log.Info("left to its new owner", "vmi", p.VMI)
		} else {
			ports = append(ports, p)
		}
	}
	return ports, nil
}

// Pending returns the record of a port's pending delete, or nil. If that is corrupt, RecoverPort stands in.
func (n *Node) Pending(vmi string) *store.Record {
	record, err := n.Store.Pending(vmi)
	if err == nil {
		return record
	}
	if _, pending := n.Store.PendingFor(vmi); !pending && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return n.RecoverPort(vmi, store.Key{})
}

// FinishPending finishes a locked port's pending delete, if it has one. See AllowPending.
func (n *Node) FinishPending(ctx context.Context, vmi string) error {
	record := n.Pending(vmi)
	if record == nil {
		return n.Store.DropPending(vmi) // a killed call may have left half of one
	}
	pending, err := n.finish(ctx, record, record.Ports[0])
	if err == nil && pending != nil {
		return pendingError{pending}
	}
	return err
}

// AwaitPending is FinishPending for an ADD, whose pod a later delete would cut
// off. A delete that goes to other servers than ADD's cannot, and gets one try.
//
// A delete that is held, or only waits for a late create, is left to this ADD, which
// needs the same objects. Then it is returned, and ADD drops it once it has a record.
func (n *Node) AwaitPending(ctx context.Context, vmi string) (inherited *store.Record, err error) {
	record := n.Pending(vmi)
	if record == nil {
		return nil, nil
	}
	if !n.Contrail.Shares(record.Site, vmi) {
		ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
		defer cancel()
		return nil, n.AllowPending(n.FinishPending(ctx, vmi))
	}
	err = poll.Until(ctx, poll.Local, func() error {
		err := n.FinishPending(ctx, vmi)
		if contrail.HoldOf(err) != nil || errors.Is(err, errLateCreate) {
			inherited = record
			return nil
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("finish an earlier delete of port %s: %w", vmi, err)
	}
	return inherited, nil
}

// AwaitPending is the node's, and takes over what a delete that is left to this ADD knows.
func (p *Port) AwaitPending(ctx context.Context) error {
	inherited, err := p.node.AwaitPending(ctx, p.Stored.VMI)
	if inherited == nil {
		return err
	}
	p.inheritsDelete = true
	p.inheritsCreate = p.node.timeForLateCreate(inherited, inherited.Ports[0]) > 0
	return nil
}

// DropInherited drops the pending delete that was left to this ADD, if there is one.
func (p *Port) DropInherited() error {
	if !p.inheritsDelete {
		return nil
	}
	return p.node.Store.DropPending(p.Stored.VMI)
}

// finish removes a port from the node, unplugs it, deletes its objects, and drops its pending
// delete. It fails if something stays on the node. The first result says why the delete stays pending.
func (n *Node) finish(ctx context.Context, record *store.Record, p store.Port) (pending, err error) {
	owner, err := n.OwnerOf(p.VMI)
	if err != nil {
		return nil, err
	}
	if n.IsAnothers(owner, record) {
		return nil, n.Store.DropPending(p.VMI)
	}
	// Without its file, the port stays away if the agent restarts from here on.
	if err := n.At(record.Site).kind.removeFile(p.VMI); err != nil {
		return nil, err
	}
	// The kernel takes tens of milliseconds to delete a link. Contrail works meanwhile.
	err = poll.Together(
		func() error { return link.Remove(owner.Link) },
		func() error {
			pending = n.removeFromContrail(ctx, record.Site, p)
			return nil
		})
	if hold := contrail.HoldOf(pending); hold != nil {
		if err := n.Store.NoteHold(p.VMI, *hold); err != nil {
			n.Log.Warn("could not note what holds the port", "port", p.VMI, "reason", err)
		}
	}
	if err != nil || pending != nil {
		return pending, err
	}
	if left := n.timeForLateCreate(record, p); left > 0 {
		return fault.New(fault.TryLater, "port %s: %w, so the delete is repeated for another %v", p.VMI, errLateCreate, left.Round(time.Second)), nil
	}
	n.Log.Info("removed", "port", p.VMI)
	return nil, n.Store.DropPending(p.VMI)
}

// removeFromContrail reports a hold only when nothing else is left to do.
func (n *Node) removeFromContrail(ctx context.Context, site store.Site, p store.Port) error {
	deleted := poll.Background(func() (struct{}, error) { return struct{}{}, n.Contrail.DeleteObjects(ctx, site, p.VMI) })
	unplugErr := n.At(site).kind.unplug(ctx, p)
	if errors.Is(unplugErr, syscall.ECONNREFUSED) && site.Agent != store.Agent(n.Config.VRouter) {
		unplugErr = nil // the agent has moved, and forgot the port when it restarted
	}
	_, deleteErr := deleted()
	if unplugErr != nil && contrail.HoldOf(deleteErr) != nil {
		return unplugErr
	}
	return fault.Join(unplugErr, deleteErr)
}

// timeForLateCreate counts from the end of the ADD or, if that is not known, from the start of the removal.
func (n *Node) timeForLateCreate(record *store.Record, p store.Port) time.Duration {
	elapsed, pending := n.Store.PendingFor(p.VMI)
	if !p.Creating || !pending {
		return 0
	}
	if record.Ready {
		elapsed = max(elapsed, time.Since(record.Created))
	}
	return lateCreate - elapsed
}

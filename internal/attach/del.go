package attach

import (
	"context"
	"errors"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// Del removes an attachment. It fails only if something on this node cannot be
// changed; what Contrail or a busy lock does not allow now stays pending. The
// pod's namespace, at the path netns, may be gone.
func Del(ctx context.Context, n *port.Node, key store.Key, netns string) error {
	defer reconcile.Housekeep(ctx, n, n.Contrail.RemovalTime())
	if !isAttached(n, key, netns) {
		ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
		defer cancel()
		if err := deleteUnrecorded(ctx, n, key); err != nil {
			n.Log.Warn("could not look for objects that have no record", "reason", err)
		}
		return finishPending(ctx, n, key)
	}
	record, err := remove(ctx, n, key)
	if err != nil {
		return err
	}
	if err := keepDefaultRoute(n, record, netns); err != nil {
		n.Log.Warn("the container may have no default route", "reason", err)
	}
	return nil
}

func isAttached(n *port.Node, key store.Key, netns string) bool {
	if n.Store.Has(key) {
		return true
	}
	_, linked := n.LabelOf(key, netns)
	return linked
}

// remove waits for the locks and for Contrail within one RemovalTime. portmap's time comes on top.
func remove(ctx context.Context, n *port.Node, key store.Key) (*store.Record, error) {
	giveUp := time.Now().Add(n.Contrail.RemovalTime())
	locking, cancel := context.WithDeadline(ctx, giveUp)
	defer cancel()
	locks := store.Locks{Wait: true}
	defer locks.Release()
	lockErr := locks.Take(locking, key.String())
	record, err := n.Store.Read(key)
	if err != nil {
		n.Log.Warn("going by the links and the port files", "reason", err)
		n.Store.ForgetPass() // the pass after this DEL sees to a corrupt record, and to what went with it
		if record, err = n.Recover(key); err != nil {
			return nil, err
		}
	}
	if lockErr == nil {
		lockErr = locks.Take(locking, record.VMIs()...)
	}
	if errors.Is(lockErr, store.ErrBusy) {
		n.Log.Warn("the delete is pending", "reason", lockErr)
		return record, n.Postpone(ctx, record)
	} else if lockErr != nil {
		return nil, lockErr
	}
	return record, n.AllowPending(n.Remove(ctx, record, time.Until(giveUp)))
}

// finishPending finishes the pending deletes of an attachment that has no record: those
// that an earlier DEL left, or that took the place of the official plugin's ports.
func finishPending(ctx context.Context, n *port.Node, key store.Key) error {
	ids, failures := n.Store.PendingPorts()
	for _, vmi := range ids {
		if record, err := n.Store.Pending(vmi); err != nil || record.Key != key {
			continue
		}
		locks := store.Locks{Wait: true}
		err := locks.Take(ctx, vmi)
		if err == nil {
			err = n.AllowPending(n.FinishPending(ctx, vmi))
		}
		locks.Release()
		if !errors.Is(err, store.ErrBusy) {
			failures = fault.Join(failures, err)
		}
	}
	return failures
}

// deleteUnrecorded is for objects that have outlived all of the node's files, as after a
// new disk. It gets one try: a pending delete would be left by each ADD that failed early.
func deleteUnrecorded(ctx context.Context, n *port.Node, key store.Key) error {
	vmi, derived := n.Contrail.DerivedVMI(key)
	if !derived {
		return nil
	}
	var locks store.Locks
	defer locks.Release()
	// A restarted container gets the same VMI, so its ADD must not run meanwhile.
	if err := locks.Take(ctx, vmi); err != nil {
		return err
	}
	owner, err := port.OwnerByName(vmi)
	if _, pending := n.Store.PendingFor(vmi); pending || owner.Link != "" || err != nil {
		return err
	}
	return n.Contrail.DeleteObjects(ctx, store.SiteOf(n.Config), vmi)
}

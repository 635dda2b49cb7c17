package node

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// RemovalDeadline bounds a removal. What is not done by then is owed, so there
// is no reason to keep a runtime waiting on an agent that hangs.
func (n *Node) RemovalDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := 2 * time.Second
	if n.Config.Network != nil {
		limit = 5 * time.Second // a login and four deletes on a remote server
	}
	return context.WithTimeout(ctx, min(limit, n.Config.Timeout))
}

// Release removes an attachment that the store has. It fails only if something
// on this node cannot be changed; what Contrail or a busy lock does not allow
// now is owed.
func (n *Node) Release(ctx context.Context, key state.Key) error {
	locks, err := n.Store.Locks()
	if err != nil {
		return err
	}
	defer locks.Release()
	ports, err := n.lockAttachment(ctx, locks, key)
	if errors.Is(err, state.ErrBusy) {
		n.Log.Warn("delete owed", "reason", err)
		return n.oweUnlocked(key)
	} else if err != nil {
		return err
	}
	return n.release(ctx, key, ports, n.payOrOwe)
}

// lockAttachment takes the locks of a key and its ports, and returns the ports.
func (n *Node) lockAttachment(ctx context.Context, locks *state.Locks, key state.Key) ([]string, error) {
	if err := locks.Take(ctx, key.String()); err != nil {
		return nil, err
	}
	ports, err := n.portsOf(key)
	if err != nil {
		return nil, err
	}
	return ports, locks.Take(ctx, ports...)
}

func (n *Node) portsOf(key state.Key) ([]string, error) {
	record, err := n.Store.Read(key)
	switch {
	case err == nil:
		return record.VMIs(), nil
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	}
	n.Log.Warn("scanning for the ports of an unreadable record", "error", err)
	ports, ownersErr := n.Store.PortsOf(key)
	files, filesErr := n.Files.List()
	for _, id := range files {
		if file, _ := n.Files.Read(id); file.Owner == key.String() && !slices.Contains(ports, id) {
			ports = append(ports, id)
		}
	}
	return ports, fault.Join(ownersErr, filesErr)
}

// release turns each locked port into a debt, has remove work on that, and
// drops the record.
func (n *Node) release(ctx context.Context, key state.Key, ports []string, remove func(context.Context, string) error) error {
	var failures error
	for _, vmi := range ports {
		// A runtime may delete a pod's old sandbox long after the new one is up.
		if n.Store.OwnedByOther(vmi, key) {
			n.Log.Info("left to its new owner", "vmi", vmi)
			continue
		}
		err := n.Store.Disown(vmi, key)
		if err == nil {
			err = remove(ctx, vmi)
		} else { // the disk has no room for a debt, so the record has to stand in for it
			err = n.removeEverywhere(ctx, state.Debt{ID: vmi, Key: key})
		}
		failures = fault.Join(failures, err)
	}
	if failures != nil {
		return failures
	}
	n.Log.Info("released", "attachment", key.String())
	return n.Store.Drop(key)
}

// oweUnlocked leaves the whole removal to a later call, which will see under
// the lock whether each port has found a new owner meanwhile.
func (n *Node) oweUnlocked(key state.Key) error {
	ports, err := n.portsOf(key)
	for _, vmi := range ports {
		if !n.Store.OwnedByOther(vmi, key) {
			err = fault.Join(err, n.Store.Owe(vmi, key))
		}
	}
	if err != nil {
		return err
	}
	return n.Store.Drop(key)
}

// DeleteLateObjects is for a key with no record. A create that its failed ADD
// gave up on may have reached the config API after the undo did.
func (n *Node) DeleteLateObjects(ctx context.Context, key state.Key) error {
	vmi, err := find.OwnVMI(key)
	if err != nil {
		return err
	}
	locks, err := n.Store.TryLocks()
	if err != nil {
		return err
	}
	defer locks.Release()
	// A restarted container gets the same uuids, so its ADD must not run meanwhile.
	if err := locks.Take(ctx, key.String()); err != nil || n.Store.Has(key) {
		return err
	}
	if _, owed := n.Store.Debt(vmi); owed {
		return nil
	}
	return n.DeleteOwn(ctx, vmi)
}

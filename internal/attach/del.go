package attach

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/gc"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// Del removes an attachment. It fails only if something on this node cannot be
// changed; what Contrail or a busy lock does not allow now stays pending. The
// pod's namespace, at the path netns, may be gone.
func Del(ctx context.Context, n *port.Node, request contrail.Request, netns string) error {
	defer gc.Housekeep(ctx, n, gc.Patient)
	ctx, cancel := n.RemovalDeadline(ctx)
	defer cancel()
	if err := findAndRemove(ctx, n, request, netns); err != nil || n.Config.Network == nil {
		return err
	}
	if err := keepDefaultRoute(n, request.Key.ContainerID, netns); err != nil {
		n.Log.Warn("the container may have no default route", "reason", err)
	}
	return nil
}

func findAndRemove(ctx context.Context, n *port.Node, request contrail.Request, netns string) error {
	key := request.Key
	if n.Store.Has(key) {
		return remove(ctx, n, key, nil)
	}
	if err := official.Remove(ctx, n, request); err != nil {
		return err
	}
	lost, ports, err := findLost(n, key, netns)
	if lost != (store.Key{}) {
		return fault.Join(err, remove(ctx, n, lost, ports))
	} else if errors.Is(err, syscall.ENOTDIR) {
		return nil // no ADD can have written there
	}
	if n.Config.Network != nil {
		// Best effort. Recording a pending delete here would leave one for each ADD
		// that failed while the config API was down.
		if err := deleteLateObjects(ctx, n, key); err != nil {
			n.Log.Warn("could not look for objects that a failed ADD left", "reason", err)
		}
	}
	return err
}

// remove removes the ports in a key's record, and any that it has no record of.
func remove(ctx context.Context, n *port.Node, key store.Key, unrecorded []store.Owner) error {
	locks, err := n.Locks(true)
	if err != nil {
		return err
	}
	defer locks.Release()
	var ids []string
	for _, owner := range unrecorded {
		ids = append(ids, owner.VMI)
	}
	ports, err := n.Lock(ctx, locks, key, ids...)
	if errors.Is(err, store.ErrBusy) {
		n.Log.Warn("delete owed", "reason", err)
		return markOnly(n, key, unrecorded)
	} else if err != nil {
		return err
	}
	return n.RemoveAll(ctx, key, append(ports, unrecorded...))
}

// markOnly leaves the removal to a later call, which will see under the lock
// whether each port has a new owner by then.
func markOnly(n *port.Node, key store.Key, unrecorded []store.Owner) error {
	ports, err := n.PortsOf(key)
	for _, owner := range append(ports, unrecorded...) {
		if !n.Taken(owner) {
			err = fault.Join(err, n.Store.MarkPending(owner))
		}
	}
	if err != nil {
		return err
	}
	return n.Store.Drop(key)
}

// findLost finds a container's interface when its key has no record: the config's
// name has changed since ADD, or the state folder is lost. The usual reason is a
// repeated DEL, so what costs more with each pod is done only on a sign of those two.
// It returns the key that ADD used, or none, and the ports that have no record.
// Those are removed at the servers in DEL's own config; what it misses is left to gc.
func findLost(n *port.Node, key store.Key, netns string) (lost store.Key, unrecorded []store.Owner, err error) {
	present, unseen := link.InNamespace(netns, key.IfName)
	if !present && unseen == nil {
		return lost, nil, nil
	}
	own := func(other store.Key) bool { return other == key }
	same := func(other store.Key) bool { return other.ContainerID == key.ContainerID && other.IfName == key.IfName }
	if n.Store.Refused(key) {
		same = own
	}
	keys, err := n.Store.Keys()
	if i := slices.IndexFunc(keys, same); i >= 0 {
		record, err := n.Store.Read(keys[i])
		if n.Config.Network == nil || err == nil && record.Ports[0].Network == strings.Join(n.Config.Network, ":") {
			lost = keys[i]
		}
		return lost, nil, nil
	}
	if !present && gc.AllRecorded(n) {
		return lost, nil, err
	}
	if n.Config.Network != nil { // without a record, only the name tells which network it is on
		same = own
	}
	unrecorded, searchErr := n.Search(same)
	if len(unrecorded) > 0 {
		lost = unrecorded[0].Key
	}
	return lost, unrecorded, fault.Join(err, searchErr)
}

// deleteLateObjects is for a create that a failed ADD gave up on, and that reached
// the config API after the undo did.
func deleteLateObjects(ctx context.Context, n *port.Node, key store.Key) error {
	vmi, err := contrail.StandaloneVMI(key)
	if err != nil {
		return err
	}
	locks, err := n.Locks(false)
	if err != nil {
		return err
	}
	defer locks.Release()
	// A restarted container gets the same VMI, so its ADD must not run meanwhile.
	if err := locks.Take(ctx, key.String()); err != nil || n.Store.Has(key) {
		return err
	}
	linked, err := link.Exists(link.HostName(vmi))
	if _, pending := n.Store.Pending(vmi); pending || linked || err != nil {
		return err
	}
	return n.DeleteObjects(ctx, vmi)
}

package official

import (
	"context"
	"errors"
	"os"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// HandOverContainer precedes a DEL. It turns the container's ports into pending
// deletes of the call's attachment, which that DEL then finishes.
func HandOverContainer(ctx context.Context, n *port.Node, request contrail.Request) (failures error) {
	// A file that is not JSON does not say whose port it was, and the agent cannot replay it either.
	for _, path := range dirOf(n).torn(only(dirOf(n).entries(), request.Pod, request.Pod.UID)...) {
		n.Log.Warn("removing an unreadable file of the official plugin", "path", path)
		failures = fault.Join(failures, dirOf(n).remove(path, n.Config.MetaPlugin))
	}
	for _, f := range filesOf(n, request) {
		failures = fault.Join(failures, handOverUnlessTaken(ctx, n, f, request.Key))
	}
	return failures
}

func handOverUnlessTaken(ctx context.Context, n *port.Node, f file, key store.Key) error {
	ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
	defer cancel()
	locks := store.Locks{Wait: true}
	defer locks.Release()
	// If the lock stays busy we go on. No new sandbox uses the official plugin's file or link.
	if err := locks.Take(ctx, f.id()); err != nil && !errors.Is(err, store.ErrBusy) {
		return err
	}
	if _, err := os.Lstat(f.Path); err != nil {
		return nil // a new sandbox took the port over while we waited
	}
	return handOver(n, f, key)
}

// HandOverPort is for an ADD that has locked a port. If the official plugin has
// attached that port, its attachment becomes a pending delete.
func HandOverPort(ctx context.Context, n *port.Node, locks *store.Locks, pod contrail.Pod, wanted store.Port) error {
	for _, f := range dirOf(n).read(only(dirOf(n).entries(), pod, wanted.VM)...) {
		if f.id() != wanted.VMI && f.id() != wanted.VM {
			continue
		}
		if err := locks.Take(ctx, f.id()); err != nil {
			return err
		}
		if err := handOver(n, f, store.Key{}); err != nil {
			return err
		}
	}
	// Up to 5.0 the delete is filed under the VM, where ADD does not look.
	if _, pending := n.Store.PendingFor(wanted.VM); !pending {
		return nil
	}
	if err := locks.Take(ctx, wanted.VM); err != nil {
		return err
	}
	_, err := n.AwaitPending(ctx, wanted.VM)
	return err
}

// handOver turns a port into a pending delete. It also removes the link and the file, whose names only this package knows.
func handOver(n *port.Node, f file, key store.Key) error {
	record := f.record(n)
	record.Key = key
	if err := n.Store.KeepAsPending(record, record.Ports); err != nil {
		return err
	}
	if err := link.Remove(f.hostLink()); err != nil {
		return err
	}
	n.Log.Info("took a port from the official plugin", "path", f.Path)
	return dirOf(n).remove(f.Path, n.Config.MetaPlugin)
}

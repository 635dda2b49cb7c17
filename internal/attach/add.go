// Package attach has the order of the steps of ADD, DEL, CHECK and STATUS. It knows
// nothing of how a caller asks for them.
package attach

import (
	"context"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// addHousekeeping is how long a pod may be kept waiting for a gc pass.
const addHousekeeping = time.Second

// HandOver is called for each locked port. If the official plugin has attached that port
// for an earlier sandbox, it leaves a pending delete in that attachment's place.
type HandOver func(context.Context, *port.Node, *store.Locks, contrail.Pod, store.Port) error

// Add finds a container's interfaces in Contrail, links them to the host, and plugs them
// into the agent. If it fails, it removes what it has made. All that ends with ctx.
// hostPorts is nil for a container that has none.
func Add(ctx context.Context, n *port.Node, request contrail.Request, hostPorts *hostport.Request, pod *link.Namespace, handOver HandOver) ([]*port.Port, error) {
	a := &addition{request: request, hostPorts: hostPorts, node: n, pod: pod, handOver: handOver, locks: store.Locks{Wait: true}}
	err := a.add(ctx)
	a.locks.Release()
	if err != nil {
		return nil, n.Contrail.Explain(ctx, err)
	}
	a.findDomains(ctx)
	// Only now: this pod's last sandbox is better taken over than removed.
	reconcile.Housekeep(ctx, n, addHousekeeping)
	return a.ports, nil
}

func (a *addition) add(ctx context.Context) error {
	work, cancel := a.leavingTimeToUndo(ctx)
	defer cancel()
	source, wanted, err := a.node.Contrail.Find(work, a.request)
	if err != nil {
		return err
	}
	earlier, err := a.lock(work, wanted)
	if err != nil {
		return err
	}
	if err := a.removeEarlier(work, earlier); err != nil {
		return err
	}
	if err := a.pick(wanted); err != nil {
		return err
	}
	if err := a.finishEarlierDeletes(work); err != nil {
		return err
	}
	// The record comes before any change. So the one undo is to remove what it names, just as DEL does.
	if err := a.writeRecord(); err != nil {
		return err
	}
	if err := a.attach(work, source); err != nil {
		a.undo(ctx)
		return err
	}
	return nil
}

func (a *addition) leavingTimeToUndo(ctx context.Context) (context.Context, context.CancelFunc) {
	return poll.WithReserve(ctx, min(a.node.Contrail.RemovalTime(), a.node.Config.Timeout/3))
}

func (a *addition) attach(ctx context.Context, source contrail.Source) error {
	for _, p := range a.ports {
		if err := p.DropInherited(); err != nil {
			return err
		}
		if err := a.create(ctx, source, p); err != nil {
			return err
		}
		if err := a.linkAndPlug(ctx, p); err != nil {
			return err
		}
		if err := a.request.CheckGiven(p.Stored); err != nil {
			return err
		}
		if err := p.Configure(ctx); err != nil {
			return err
		}
	}
	if a.pod.Skipped != nil {
		a.node.Log.Warn("going on without a setting", "reason", a.pod.Skipped)
	}
	if err := a.awaitReady(ctx); err != nil {
		return err
	}
	if err := a.mapHostPorts(ctx); err != nil {
		return err
	}
	a.ready = true
	if err := a.writeRecord(); err != nil {
		return err
	}
	return a.dropReplaced(ctx)
}

// create has the source make a port's objects in Contrail. What it is refused may
// be held by this node's stale attachments, as after a reboot, so a refusal counts
// only once those are gone.
func (a *addition) create(ctx context.Context, source contrail.Source, p *port.Port) error {
	wasCreating := p.Stored.Creating
	err := p.Create(ctx, source)
	if fault.CodeOf(err) == fault.Unsatisfied {
		gc := reconcile.GC{Node: a.node, ByRuntime: true, Wait: true}
		_ = gc.Run(ctx) // what it could not remove shows in the second refusal
		if ctx.Err() == nil {
			err = p.Create(ctx, source)
		}
		err = a.node.Contrail.ExplainTaken(ctx, err, a.request, a.node.Store.Held())
	}
	if p.Stored.Creating != wasCreating { // then a DEL has no late create to wait for
		err = fault.Join(err, a.writeRecord())
	}
	return err
}

// awaitReady returns once the first packet would get through each port.
func (a *addition) awaitReady(ctx context.Context) error {
	var steps []func() error
	for _, p := range a.ports {
		steps = append(steps, func() error { return a.awaitPort(ctx, p) })
	}
	return poll.Together(steps...)
}

func (a *addition) undo(ctx context.Context) {
	n := a.node
	if err := n.AllowPending(n.Remove(ctx, a.record, n.Contrail.RemovalTime())); err != nil {
		n.Log.Error("could not undo the ADD; a DEL will", "error", err)
	}
}

// Package attach has the order of the steps of ADD, DEL, CHECK and STATUS. It knows
// nothing of how a caller asks for them.
package attach

import (
	"context"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// addHousekeeping is how long a pod may be kept waiting for a gc pass.
const addHousekeeping = time.Second

// HandOver has another plugin, if it has a port, turn that into a pending delete. The port is locked.
type HandOver func(context.Context, *port.Node, *store.Locks, contrail.Pod, store.Port) error

// Add finds a container's interfaces in Contrail, links them to the host, and plugs them
// into the agent. If it fails, it removes what it has made. All that ends with ctx.
func Add(ctx context.Context, n *port.Node, request contrail.Request, pod *link.Namespace, handOver HandOver) ([]*port.Port, error) {
	c := &claim{request: request, node: n, pod: pod, handOver: handOver, locks: store.Locks{Wait: true}}
	err := c.add(ctx)
	c.locks.Release()
	if err != nil {
		return nil, n.Contrail.Explain(ctx, err)
	}
	// Only now: this pod's last sandbox is better taken over than removed.
	reconcile.Housekeep(ctx, n, addHousekeeping)
	return c.ports, nil
}

func (c *claim) add(ctx context.Context) error {
	work, cancel := c.leavingTimeToUndo(ctx)
	defer cancel()
	source, wanted, err := c.node.Contrail.Find(work, c.request)
	if err != nil {
		return err
	}
	if err := c.take(work, wanted); err != nil {
		return err
	}
	// The record comes before any change. So the one undo is to remove what it names, just as DEL does.
	if err := c.writeRecord(false); err != nil {
		return err
	}
	if err := c.attach(work, source); err != nil {
		c.undo(ctx)
		return err
	}
	return nil
}

func (c *claim) leavingTimeToUndo(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, _ := ctx.Deadline()
	return context.WithDeadline(ctx, deadline.Add(-min(c.node.Contrail.RemovalTime(), c.node.Config.Timeout/3)))
}

func (c *claim) attach(ctx context.Context, source contrail.Source) error {
	for _, p := range c.ports {
		if err := c.create(ctx, source, p); err != nil {
			return err
		}
		if err := c.linkAndPlug(ctx, p); err != nil {
			return err
		}
		if err := c.request.CheckGiven(p.Stored); err != nil {
			return err
		}
		if err := p.Configure(ctx); err != nil {
			return err
		}
	}
	if c.pod.Skipped != nil {
		c.node.Log.Warn("going on without a setting", "reason", c.pod.Skipped)
	}
	if err := c.awaitReady(ctx); err != nil {
		return err
	}
	if err := c.writeRecord(true); err != nil {
		return err
	}
	return c.dropReplaced()
}

// create has the source make a port's objects in Contrail. What it is refused may
// be held by this node's stale attachments, as after a reboot, so a refusal counts
// only once those are gone.
func (c *claim) create(ctx context.Context, source contrail.Source, p *port.Port) error {
	wasCreating := p.Stored.Creating
	err := p.Create(ctx, source)
	if fault.CodeOf(err) == fault.Unsatisfied {
		gc := reconcile.GC{Node: c.node, Wait: true}
		_ = gc.Run(ctx) // what it could not remove shows in the second refusal
		if ctx.Err() == nil {
			err = p.Create(ctx, source)
		}
	}
	if p.Stored.Creating != wasCreating { // then a DEL has no late create to wait for
		err = fault.Join(err, c.writeRecord(false))
	}
	return err
}

// awaitReady returns once the first packet would get through each port.
func (c *claim) awaitReady(ctx context.Context) error {
	var steps []func() error
	for _, p := range c.ports {
		steps = append(steps, func() error { return c.awaitPort(ctx, p) })
	}
	return poll.Together(steps...)
}

func (c *claim) undo(ctx context.Context) {
	n := c.node
	ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
	defer cancel()
	if err := n.AllowPending(n.Remove(ctx, c.record)); err != nil {
		n.Log.Error("could not undo the ADD; a DEL will", "error", err)
	}
}

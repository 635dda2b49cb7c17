// Package attach has the order of the steps of ADD, DEL, CHECK, STATUS and a repair.
// It knows nothing of how a caller asks for them.
package attach

import (
	"context"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/gc"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
)

// Add finds a container's interfaces in Contrail, links them to the host, and
// plugs them into the agent. If it fails, it removes what it has made.
func Add(ctx context.Context, n *port.Node, request contrail.Request, pod *link.Namespace) ([]*port.Port, error) {
	// Only afterwards: this pod's last sandbox is better taken over than removed.
	defer gc.Housekeep(context.WithoutCancel(ctx), n, gc.Brief)

	source, wanted, err := n.Find(ctx, request)
	if err != nil {
		return nil, err
	}
	locks, err := n.Locks(true)
	if err != nil {
		return nil, err
	}
	defer locks.Release()
	c := &claim{Request: request, node: n, netns: pod}
	if err := c.take(ctx, locks, wanted); err != nil {
		return nil, err
	}
	if err := c.attach(ctx, source); err != nil {
		err = n.BlameDisk(ctx, err)
		c.undo(ctx)
		return nil, err
	}
	return c.ports, nil
}

// attach makes every change that ADD makes. The record comes first, so the one
// undo for all of them is to remove what it names, just as DEL does.
func (c *claim) attach(ctx context.Context, source contrail.Source) error {
	if err := c.node.OnDisk(c.recordIntent); err != nil {
		return err
	}
	for _, p := range c.ports {
		if err := c.create(ctx, source, p); err != nil {
			return err
		}
		checkGiven := func(context.Context) error { return c.CheckGiven(p.Interface, p.Addresses) }
		for _, step := range []func(context.Context) error{p.Link, p.Plug, checkGiven, p.Configure} {
			if err := step(ctx); err != nil {
				return err
			}
		}
	}
	if c.netns.Skipped != nil {
		c.node.Log.Warn("going on without a setting", "reason", c.netns.Skipped)
	}
	return c.finish(ctx)
}

// finish completes the record while it waits until the ports forward.
func (c *claim) finish(ctx context.Context) error {
	var steps []func() error
	for _, p := range c.ports {
		steps = append(steps, func() error {
			p.Ready(ctx)
			return nil
		})
	}
	err := poll.Together(append(steps, func() error { return c.writeRecord(true) })...)
	for _, p := range c.ports {
		if err == nil {
			err = p.Confirm(ctx)
		}
	}
	return err
}

// create has the source make a port's objects in Contrail. What it is refused may
// be held by this node's stale attachments, as after a reboot, so a refusal counts
// only once those are gone.
func (c *claim) create(ctx context.Context, source contrail.Source, p *port.Port) error {
	err := source.Create(ctx, &p.Interface)
	if fault.CodeOf(err) != fault.Unsatisfied {
		return err
	}
	pass := gc.Pass{Node: c.node, Wait: true}
	if _ = pass.Run(ctx); ctx.Err() != nil {
		return err
	}
	return source.Create(ctx, &p.Interface)
}

// undo works even when ADD's deadline has passed.
func (c *claim) undo(ctx context.Context) {
	ctx, cancel := c.node.RemovalDeadline(context.WithoutCancel(ctx))
	defer cancel()
	ports, err := c.node.PortsOf(c.Key)
	if err := fault.Join(err, c.node.RemoveAll(ctx, c.Key, ports)); err != nil {
		c.node.Log.Error("could not undo the ADD; a DEL will", "error", err)
	}
}

package attach

import (
	"context"
	"errors"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// firstPatience is how long a port may stay unresolved before it is posted again.
const firstPatience = 500 * time.Millisecond

// linkAndPlug returns once the agent has resolved the port, and so knows its addresses.
// While the kernel makes the link, it prepares the POST and looks at the network.
func (c *claim) linkAndPlug(ctx context.Context, p *port.Port) error {
	err := poll.Together(
		p.Link,
		func() error {
			file, _ := c.node.CheckFile(c.request.Key, p.Stored)
			return c.prepare(ctx, p, file)
		},
		func() error { return p.ReadForwarding(ctx) },
	)
	if err != nil {
		return err
	}
	return c.plug(ctx, p)
}

// prepare sees to it that a POST will not wedge the port, and writes its file.
func (c *claim) prepare(ctx context.Context, p *port.Port, file port.FileState) error {
	unplug := func(ctx context.Context) error { return c.unplug(ctx, p) }
	if err := reconcile.MakeWay(ctx, c.node, p.Stored, file, unplug); err != nil {
		return err
	}
	return c.node.WriteFile(c.request.Key, p.Stored)
}

func (c *claim) unplug(ctx context.Context, p *port.Port) error {
	return poll.Until(ctx, poll.Local, func() error { return c.node.Unplug(ctx, p.Stored) })
}

// plug posts a port until it is resolved. One that is only slow is never unplugged.
func (c *claim) plug(ctx context.Context, p *port.Port) error {
	for patience := firstPatience; ; patience *= 2 {
		err := p.Post(ctx, patience)
		unresolved := errors.Is(err, port.ErrUnresolved)
		if ctx.Err() != nil || !unresolved && !errors.Is(err, port.ErrDiffers) {
			return c.explain(p, err)
		}
		if unresolved && c.hasFile(p) {
			continue
		}
		c.node.Log.Warn("plugging again", "vmi", p.Stored.VMI, "reason", err)
		againErr := fault.Join(poll.Sleep(ctx, patience-firstPatience), c.startOver(ctx, p))
		if againErr != nil && ctx.Err() != nil {
			return c.explain(p, err)
		} else if againErr != nil {
			return againErr
		}
	}
}

// hasFile is false after a DELETE that the agent was slow to serve, which takes the file along.
func (c *claim) hasFile(p *port.Port) bool {
	file, _ := c.node.CheckFile(c.request.Key, p.Stored)
	return file == port.FileIntact
}

func (c *claim) startOver(ctx context.Context, p *port.Port) error {
	if err := c.unplug(ctx, p); err != nil {
		return err
	}
	return c.prepare(ctx, p, port.FileIntact)
}

// awaitPort waits until a port forwards. A late DELETE may come meanwhile.
func (c *claim) awaitPort(ctx context.Context, p *port.Port) error {
	p.Ready(ctx)
	for !c.hasFile(p) {
		c.node.Log.Warn("the port file was lost during the plug", "vmi", p.Stored.VMI)
		if err := c.startOver(ctx, p); err != nil {
			return err
		}
		if err := c.plug(ctx, p); err != nil {
			return err
		}
		p.Ready(ctx)
	}
	return nil
}

func (c *claim) explain(p *port.Port, err error) error {
	n := c.node
	switch {
	case errors.Is(err, port.ErrDiffers):
		return fault.Advise(fault.New(fault.TryLater, "port %s: %w", p.Stored.VMI, err), "restart the vRouter agent if this persists")
	case errors.Is(err, vrouter.ErrNotFound) || errors.Is(err, port.ErrUnresolved):
		return fault.Advise(fault.New(fault.TryLater, "the agent at %s is up but did not resolve port %s within %v, as if it %w for it",
			n.Contrail.Agent.Address(), p.Stored.VMI, n.Config.Timeout, contrail.ErrNoConfig),
			"check that it is connected to a control node, and that the VMI has an address in a subnet of its network")
	}
	return err
}

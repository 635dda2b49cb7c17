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

// firstPatience is how long a port may stay unresolved before it is posted again. That
// is more than a burst takes, in which a second POST would only add to the agent's work.
const firstPatience = 2 * time.Second

// linkAndPlug returns once the agent has resolved the port, and so knows its addresses.
// The POST is prepared while the kernel makes the link.
func (a *addition) linkAndPlug(ctx context.Context, p *port.Port) error {
	way := a.wayOf(p)
	if err := poll.Together(p.Link, func() error { return way.Clear(ctx, way.Look(ctx)) }); err != nil {
		return err
	}
	return a.plug(ctx, p)
}

func (a *addition) wayOf(p *port.Port) reconcile.Way {
	n, key, stored := a.node, a.request.Key, p.Stored
	return reconcile.Way{
		Node: n, Key: key, Port: stored,
		Unplug: func(ctx context.Context) error {
			return poll.Until(ctx, poll.Local, func() error { return n.Unplug(ctx, stored) })
		},
		WriteFile: func(context.Context) error { return n.WriteFile(key, stored) },
	}
}

// plug posts a port until the agent has resolved it. A port that is only slow is posted again.
// It is unplugged first only if its file has changed, or if the agent holds something else under its uuid.
func (a *addition) plug(ctx context.Context, p *port.Port) error {
	for patience := firstPatience; ; patience *= 2 {
		err := p.PostAndAwait(ctx, patience)
		unresolved := errors.Is(err, port.ErrUnresolved)
		if ctx.Err() != nil || !unresolved && !errors.Is(err, port.ErrDiffers) {
			return a.explain(p, err)
		}
		if unresolved && p.CheckFile() == nil {
			continue
		}
		a.node.Log.Warn("plugging again", "vmi", p.Stored.VMI, "reason", err)
		againErr := fault.Join(poll.Sleep(ctx, patience-firstPatience), a.wayOf(p).StartOver(ctx))
		if againErr != nil && ctx.Err() != nil {
			return a.explain(p, err)
		} else if againErr != nil {
			return againErr
		}
	}
}

// awaitPort waits until a port forwards. If the agent serves an earlier sandbox's DELETE meanwhile, the port is plugged again.
func (a *addition) awaitPort(ctx context.Context, p *port.Port) error {
	for {
		err := p.AwaitReady(ctx)
		if !errors.Is(err, port.ErrFileLost) {
			return err
		}
		a.node.Log.Warn("plugging again", "vmi", p.Stored.VMI, "reason", err)
		if err := a.wayOf(p).StartOver(ctx); err != nil {
			return err
		}
		if err := a.plug(ctx, p); err != nil {
			return err
		}
	}
}

// explain adds advice to the errors of a plug that has not succeeded.
func (a *addition) explain(p *port.Port, err error) error {
	n := a.node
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

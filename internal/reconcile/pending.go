package reconcile

import (
	"context"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
)

func (g *GC) finishPending(ctx context.Context) error {
	n := g.Node
	ids, err := n.Store.PendingPorts()
	for _, vmi := range shuffled(ids) {
		g.handle(ctx, Finding{Kind: PendingDelete, Name: vmi}, func(locks *store.Locks, found *Finding) error {
			locks.Wait = g.Wait
			if err := locks.Take(ctx, vmi); err != nil {
				return err
			}
			record := n.Pending(vmi)
			if record == nil {
				return g.change(func() error { return n.Store.DropPending(vmi) }) // a killed call may have left half of one
			}
			err := g.change(func() error { return g.finish(ctx, record) })
			if i, ours := g.origins[vmi]; ours {
				origin := &g.Findings[i]
				if origin.Err == nil {
					origin.Hold = contrail.HoldOf(err)
				}
				origin.Err = fault.Join(origin.Err, err)
				return nil
			}
			found.Reason, found.Pod = "an earlier call could not finish it", record.Pod
			found.Hold = contrail.HoldOf(err)
			if g.DryRun && err == nil {
				found.Hold = record.Hold
			}
			return err
		})
	}
	return err
}

// finish leaves out Contrail's part of a pending delete if its servers have been silent in this pass.
func (g *GC) finish(ctx context.Context, pending *store.Record) error {
	n, vmi := g.Node, pending.Ports[0].VMI
	if err := n.RemoveFromNode(pending); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, removalTime)
	defer cancel()
	return g.silences.ask(contrail.ServersOf(pending.Site, vmi), func() error { return n.FinishPending(ctx, vmi) }, nil)
}

package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// Housekeep is what ADD and DEL do for runtimes that never send GC: a pass, if
// nobody has made one in the last minute.
func Housekeep(ctx context.Context, n *port.Node, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var locks store.Locks
	defer locks.Release()
	if ctx.Err() != nil || n.Store.PassedLately() || locks.Try("gc") != nil {
		return
	}
	g := GC{Node: n, ByRuntime: true}
	if err := fault.Join(g.Run(ctx), g.Err()); err != nil {
		n.Log.Warn("housekeeping is left to a later call", "reason", err)
	}
	// If the pass ran out of time while it was still removing things, the next call goes on with it.
	progressed := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Err == nil })
	if ctx.Err() == nil || !progressed {
		n.Store.NotePass()
	}
}

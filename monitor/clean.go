package main

import (
	"context"
	"os"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
)

// cleanTime bounds one gc pass. What it leaves, the next one does.
const cleanTime = 40 * time.Second

// cleanPass runs the gc pass on each state folder, and counts what stays pending.
func (m *monitor) cleanPass(ctx context.Context, nodes []*port.Node) {
	pending, oldest := 0, time.Duration(0)
	for _, n := range nodes {
		m.clean(ctx, &reconcile.GC{Node: n})
		m.cleaning.beat()
		count, age, _ := n.Store.CountPending() // the pass has reported a failure
		pending, oldest = pending+count, max(oldest, age)
	}
	m.metrics.pendingDeletes.Set(float64(pending))
	m.metrics.oldestPending.Set(oldest.Seconds())
}

func (m *monitor) clean(ctx context.Context, pass *reconcile.GC) {
	dir := pass.Node.Config.StateDir
	if _, err := os.Stat(dir); err != nil {
		return // no pod has been here yet, or this container does not have the folder
	}
	ctx, cancel := context.WithTimeout(ctx, cleanTime)
	defer cancel()
	err := pass.Run(ctx)
	for _, f := range pass.Findings {
		if f.Err == nil {
			m.log.Info("removed", "kind", f.KindForPeople(), "name", f.Name, "pod", f.Pod, "reason", f.Reason)
		}
	}
	m.complain("clean-up of "+dir, fault.Join(err, pass.Err()))
}

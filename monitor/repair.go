package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
)

// settleTime is the longest that a pass watches a port that it has mended.
const settleTime = 10 * time.Second

// repairPass looks at every running pod's port in the first half of the interval.
func (m *monitor) repairPass(ctx context.Context, nodes []*port.Node) {
	m.metrics.drops.cluster.Store(nodes[0].Contrail)
	m.watchAgent(ctx, nodes[0].Contrail)
	repair := reconcile.Repair{
		Spread: m.interval / 2, Settle: min(m.interval/2, settleTime),
		Progress: m.repairing.beat, Looked: m.metrics.setPorts,
	}
	outcomes, err := repair.Run(ctx, nodes)
	m.complain("state folders", err)
	m.noteOutcomes(outcomes)
	m.noteUnknown(outcomes)
	m.metrics.setPorts(outcomes)
}

func (m *monitor) watchAgent(ctx context.Context, cluster *contrail.Contrail) {
	down := cluster.Agent.Ping(ctx)
	m.complain("agent", down)
	m.metrics.agentUp.Set(oneIf(down == nil))
	_, away := cluster.ControlNode(ctx)
	if errors.Is(away, contrail.ErrNoIntrospect) {
		m.metrics.controlNodeUp.Reset()
	} else {
		m.metrics.controlNodeUp.WithLabelValues().Set(oneIf(away == nil))
	}
	if down == nil {
		m.complain("control node", away)
	}
}

func (m *monitor) noteOutcomes(outcomes []reconcile.Outcome) {
	for _, o := range outcomes {
		subject := "attachment " + o.Attachment + " " + o.VMI
		switch {
		case o.Error != "":
			m.complain(subject, errors.New("pod "+o.Pod+": "+o.Problem+"; the repair failed: "+o.Error))
		case o.Repairs != nil:
			m.log.Info("repaired", "pod", o.Pod, "attachment", o.Attachment, "vmi", o.VMI, "problem", o.Cause, "repairs", o.Repairs)
			m.metrics.repairs.Inc()
		case o.State == reconcile.OK:
			m.complain(subject, nil)
		case o.State != reconcile.Unknown:
			m.complain(subject, errors.New("pod "+o.Pod+": "+o.Problem))
		}
	}
}

// noteUnknown complains of the first only, since one lost folder or silent server makes all its ports unknown.
func (m *monitor) noteUnknown(outcomes []reconcile.Outcome) {
	unknown := slices.DeleteFunc(slices.Clone(outcomes), func(o reconcile.Outcome) bool { return o.State != reconcile.Unknown })
	var problem error
	if len(unknown) > 0 {
		first := unknown[0]
		problem = fmt.Errorf("ports that cannot be looked after: %d, such as that of %s: %s", len(unknown), cmp.Or(first.Pod, first.Attachment), first.Problem)
	}
	m.complain("unknown ports", problem)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

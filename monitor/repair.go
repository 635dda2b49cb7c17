package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// found is the latest word on each attachment.
type found map[store.Key][]attach.Outcome

// repairPass looks at every attachment in the first half of the interval, and
// spends the rest on those that it has begun to repair.
func (m *monitor) repairPass(ctx context.Context, nodes []*port.Node, next time.Time) {
	if len(nodes) > 0 {
		m.watchAgent(ctx, nodes[0])
	}
	unrecorded := m.findUnrecorded(nodes)
	latest, todo, count := make([]found, len(nodes)), make([][]store.Key, len(nodes)), 1
	for i, n := range nodes {
		latest[i] = found{}
		todo[i] = m.attachments(n, latest[i])
		count += len(todo[i])
	}
	m.repairer.Pause = attach.Batch * min(m.interval/2/time.Duration(count), 50*time.Millisecond)
	for {
		unsettled := 0
		for i, n := range nodes {
			todo[i] = m.repairer.Round(ctx, n, todo[i], func(key store.Key, outcomes []attach.Outcome) {
				latest[i][key] = outcomes
				m.noteOutcomes(outcomes)
				m.repairing.beat()
			})
			unsettled += len(todo[i])
		}
		m.metrics.setPorts(append(latest, unrecorded))
		if unsettled == 0 || time.Until(next) < attach.LookAgain || poll.Sleep(ctx, attach.LookAgain) != nil {
			return
		}
	}
}

// findUnrecorded complains of the first only, since a lost folder takes all its pods along.
func (m *monitor) findUnrecorded(nodes []*port.Node) found {
	outcomes := attach.Unrecorded(nodes)
	var problem error
	if len(outcomes) > 0 {
		problem = fmt.Errorf("ports that cannot be looked after: %d, such as %s: %s", len(outcomes), outcomes[0].Attachment, outcomes[0].Problem)
	}
	m.complain("records", problem)
	return found{{}: outcomes}
}

// attachments lists those that can be looked at. From outside the host's network none can.
func (m *monitor) attachments(n *port.Node, latest found) []store.Key {
	keys, err := n.Store.Keys()
	blind := n.CheckNotBlind()
	if m.complain(n.Config.StateDir, errors.Join(err, blind)); blind == nil {
		return keys
	}
	for _, key := range keys {
		latest[key] = []attach.Outcome{{State: attach.Unknown}}
	}
	return nil
}

func (m *monitor) watchAgent(ctx context.Context, n *port.Node) {
	down := n.Agent.Ping(ctx)
	m.complain("agent", down)
	m.metrics.agentUp.Set(oneIf(down == nil))
	_, away := n.ControlNode(ctx)
	if errors.Is(away, contrail.ErrNoIntrospect) {
		m.metrics.controlNodeUp.Reset()
	} else {
		m.metrics.controlNodeUp.WithLabelValues().Set(oneIf(away == nil))
	}
	if down == nil {
		m.complain("control node", away)
	}
}

func (m *monitor) noteOutcomes(outcomes []attach.Outcome) {
	for _, o := range outcomes {
		subject := "attachment " + o.Attachment + " " + o.VMI
		switch {
		case o.Error != "":
			m.complain(subject, errors.New("pod "+o.Pod+": "+o.Problem+"; the repair failed: "+o.Error))
		case o.Repairs != nil && !o.Repeat:
			m.log.Info("repaired", "pod", o.Pod, "attachment", o.Attachment, "vmi", o.VMI, "problem", o.Problem, "repairs", o.Repairs)
			m.metrics.repairs.Inc()
		case o.State == attach.OK:
			m.complain(subject, nil)
		case o.State != attach.Unknown && !o.Unsettled: // an agent that is down has a line of its own
			m.complain(subject, errors.New("pod "+o.Pod+": "+o.Problem))
		}
	}
}

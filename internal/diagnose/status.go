package diagnose

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/nodestatus"
	"github.com/opencontrail/cni/internal/port"
)

// overdue is the age from which a pending delete is a problem. Every DEL has one for a moment.
const overdue = 5 * time.Minute

// Status sums a node up.
func Status(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return nil, err
	}
	s := &nodestatus.Status{Version: o.Version}
	askAgent(ctx, s, nodes[0])
	countPorts(ctx, s, nodes)
	countPending(s, nodes)
	return s, nil
}

func askAgent(ctx context.Context, s *nodestatus.Status, n *port.Node) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	generation, err := n.Contrail.Agent.Generation(ctx)
	if err != nil {
		s.Problems = append(s.Problems, fault.Message(err))
		return
	}
	s.Agent = generation.String()
	s.ControlNode, err = n.Contrail.ControlNode(ctx)
	if errors.Is(err, contrail.ErrNoIntrospect) {
		s.Unseen = append(s.Unseen, "neither the control node nor whether ports are active was checked: "+err.Error())
	} else if err != nil {
		s.Problems = append(s.Problems, fault.Message(err))
	}
}

func countPorts(ctx context.Context, s *nodestatus.Status, nodes []*port.Node) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	rows, err := inspectAll(ctx, nodes)
	if err != nil {
		s.Problems = append(s.Problems, fault.Message(err))
	}
	s.Ports = len(rows)
	unsound, unknown := 0, 0
	for _, r := range rows {
		if r.Problems != (problems{}) {
			unsound++
		} else if r.Unknown != "" {
			unknown++
		}
	}
	if unsound > 0 {
		s.Problems = append(s.Problems, fmt.Sprintf("%d of %d ports differ from their record; run doctor", unsound, len(rows)))
	}
	if unknown > 0 && s.Agent != "" { // without an agent, that goes without saying
		s.Unseen = append(s.Unseen, fmt.Sprintf("%d of %d ports were not checked; run doctor", unknown, len(rows)))
	}
}

func countPending(s *nodestatus.Status, nodes []*port.Node) {
	var oldest time.Duration
	for _, n := range nodes {
		count, pendingFor, err := n.Store.CountPending()
		if err != nil {
			s.Problems = append(s.Problems, fault.Message(err))
		}
		s.PendingDeletes += count
		oldest = max(oldest, pendingFor)
	}
	if oldest > overdue {
		s.Problems = append(s.Problems, fmt.Sprintf("a delete has been pending for %s; run opencontrail gc there to see why", age(time.Now().Add(-oldest))))
	}
}

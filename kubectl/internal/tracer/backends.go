package tracer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// maxBackends is how many of a Service's backends are asked for the flow.
const maxBackends = 8

// askBackends joins the report of the backend that got the packet. Which one that was, only its own node knows.
func (t *tracer) askBackends(ctx context.Context, near trace.Report, ready []cluster.Backend) trace.Report {
	if near.Source == "" || !near.Tunnel.IsValid() && near.Cause != trace.NoBackends {
		return near
	}
	// The source's own node would only repeat its steps.
	candidates := slices.DeleteFunc(slices.Clone(ready), func(b cluster.Backend) bool {
		return b.Pod.Name == "" || b.Node == "" || b.Node == t.source.Spec.NodeName
	})
	if near.Tunnel.IsValid() {
		// A vRouter may have another address than its node. Then any other node may be the one.
		node, err := t.nodeAt(ctx, near.Tunnel)
		if err == nil {
			candidates = slices.DeleteFunc(candidates, func(b cluster.Backend) bool { return b.Node != node })
		}
		if len(candidates) == 0 {
			return trace.Join(near, notAsked(cmp.Or(node, near.Tunnel.String()), errors.New("no pod that is a ready backend is known there")))
		}
	}
	if len(candidates) == 0 {
		return near
	}
	return trace.Join(near, t.searchBackends(ctx, near, candidates))
}

// searchBackends returns the report that has the flow, or else the one that tells most.
func (t *tracer) searchBackends(ctx context.Context, near trace.Report, candidates []cluster.Backend) trace.Report {
	var reports []trace.Report
	settled := map[string]bool{}
	for _, backend := range candidates {
		if settled[backend.Node] {
			continue
		}
		if len(reports) == maxBackends {
			reports = append(reports, notAsked(backend.Node, fmt.Errorf("only %d backends are asked, and none of those has the flow", maxBackends)))
			break
		}
		far, err := t.ask(ctx, backend.Node, near.Source, near.Destination, "--backend", backend.String())
		if err != nil {
			far = notAsked(backend.Node, err)
		}
		if far.SawFlow {
			return far
		}
		settled[backend.Node] = holdsForNode(far, err)
		reports = append(reports, far)
	}
	return slices.MaxFunc(reports, func(a, b trace.Report) int { return cmp.Compare(weight(a), weight(b)) })
}

// holdsForNode reports whether an answer without a flow would be the same for the node's other backends.
func holdsForNode(r trace.Report, err error) bool {
	if err != nil {
		_, answered := errors.AsType[cluster.RefusalError](err)
		return !answered
	}
	return r.Cause == trace.Dropped || r.Cause == trace.NoAgent || r.Cause == trace.NoControlNode
}

// weight ranks the reports that have no flow. Every node that the probe was not sent to says Dropped, so that
// ranks lowest: the fabric is blamed only if no node says anything else.
func weight(r trace.Report) int {
	switch r.Cause {
	case trace.Dropped:
		return 0
	case trace.Unknown:
		return 1
	case trace.NoRoute:
		return 2
	default:
		return 3
	}
}

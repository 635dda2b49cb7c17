package diagnose

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/trace"
)

// Trace follows one packet through this node.
func Trace(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return nil, err
	}
	raiseIntrospectTimeout(nodes...)
	all := completed{}.list(ctx, nodes)
	ports := flowPorts(all)
	cluster := nodes[0].Contrail
	return trace.Run(ctx, trace.Node{
		Ports: ports, Pages: cluster.Pages,
		ControlNode: func(ctx context.Context) trace.ControlState { return controlState(ctx, cluster) },
		Inspect: func(ctx context.Context, p *flows.Port) trace.PortState {
			return all[slices.Index(ports, p)].inspect(ctx)
		},
	}, o.Trace)
}

func controlState(ctx context.Context, cluster *contrail.Contrail) trace.ControlState {
	address, err := cluster.ControlNode(ctx)
	if errors.Is(err, contrail.ErrNoIntrospect) {
		return trace.ControlState{Unknown: err}
	}
	return trace.ControlState{Address: address, Away: err}
}

// inspect leaves out the port file, which matters only when the agent restarts.
func (a attached) inspect(ctx context.Context) trace.PortState {
	var inspector reconcile.Inspector
	i := inspector.Inspect(ctx, a.node, a.record, a.port)
	state, _ := i.State()
	return trace.PortState{
		Fault:        fault.Join(i.Stored, i.Kernel, i.Agent),
		Unconfigured: state == reconcile.Missing,
		AwaitsConfig: i.AwaitsConfig,
		Unknown:      fault.Join(i.Unknown, i.Unseen),
	}
}

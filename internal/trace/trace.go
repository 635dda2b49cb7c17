package trace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// timeLimit allows for a search of half a million flows, and ends before kubectl opencontrail gives up.
const timeLimit = 50 * time.Second

// Node is what a trace asks.
type Node struct {
	Ports       []*flows.Port // a pod's first interface comes before its others
	Inspect     func(context.Context, *flows.Port) PortState
	Pages       func(context.Context) (*vrouter.Introspect, error)
	ControlNode func(context.Context) ControlState
}

// PortState is what an inspection has found.
type PortState struct {
	Fault        error // why the port does not carry the pod's traffic
	Unconfigured bool  // the fault is that the agent lacks the port, or its config
	AwaitsConfig bool  // it lacks only the config, so no repair helps
	Unknown      error // why it could not be looked at
}

// ControlState is what the agent says of its control nodes. One field is set.
type ControlState struct {
	Address       string
	Away, Unknown error
}

// tracer takes the steps. Each reports whether the packet gets past it, and ends the report if not.
type tracer struct {
	Request
	node   Node
	table  *flows.Table
	report Report

	sender      *flows.Port   // nil if the packet comes from another node
	unaddressed []*flows.Port // the ports of an end that has no address yet
	noControl   error
	nextHops    []vrouter.NextHop
}

// Run follows a packet from a pod of this node, or else from another node to one.
// Its error means that the request cannot be traced here.
func Run(ctx context.Context, node Node, request Request) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	t := &tracer{Request: request, node: node}
	if err := t.resolve(); err != nil {
		return Report{}, err
	}
	var err error
	switch {
	case t.unaddressed != nil:
		if t.checkPort(ctx, t.unaddressed[0]) {
			t.end(Unknown, "The addresses of %s are not known on this node; give an address in place of its name.", t.unaddressed[0].Pod)
		}
	case t.sender != nil:
		t.report.Source, t.report.Destination = t.Source.Address.String(), unnamed(t.Destination)
		t.leave(ctx)
	default:
		err = t.arrive(ctx)
	}
	return t.report, err
}

func (t *tracer) leave(ctx context.Context) {
	named := t.Source.Name != ""
	t.Source.Name = t.sender.Pod
	if !t.checkPort(ctx, t.sender) || !t.open(ctx) {
		return
	}
	if named && longestMatch(slices.Concat(t.sender.Addresses, t.sender.Routes), t.Destination.Address) < 0 {
		t.step("route", Unseen, "the plugin gave %s no route to %s", t.sender.Pod, t.Destination.Address)
		t.end(Unknown, "The packet does not enter Contrail, unless another plugin has routed it there; if one has, trace from the address %s.", t.Source.Address)
		return
	}
	receiver := t.table.Holder(t.Destination.Address, t.sender)
	if t.Destination.Name != "" {
		receiver = t.portAt(t.Destination)
	}
	if receiver != nil {
		t.Destination.Name = receiver.Pod
		if receiver != t.sender && !t.checkPort(ctx, receiver) {
			return
		}
	}
	if t.checkControlNode(ctx) && t.checkRouteOut(ctx) {
		t.checkFlow(ctx, t.sender)
	}
}

func (t *tracer) arrive(ctx context.Context) error {
	if !t.open(ctx) {
		return nil
	}
	receiver, instance := t.arrival()
	if receiver == nil {
		return t.arriveAtNoPod(ctx)
	}
	if receiver.Has(t.Destination.Address) {
		t.Destination.Name = receiver.Pod
	}
	if t.checkPort(ctx, receiver) && t.checkControlNode(ctx) && t.checkRouteBack(ctx, receiver, instance) {
		t.checkFlow(ctx, receiver)
	}
	return nil
}

// arriveAtNoPod is for the node's own address, or a virtual machine's. Only the probe's flow shows that it is here at all.
func (t *tracer) arriveAtNoPod(ctx context.Context) error {
	if t.Source.Port == 0 {
		return fault.Advise(errors.New("neither address is that of a pod on this node, or of a Service that has a backend here"),
			"run this on the node of %s, or use kubectl opencontrail trace", who(t.Source))
	}
	found, err := t.searchForProbe(ctx, t.Source.Port)
	if err != nil {
		t.step("flow", Unseen, "%v", err)
		t.end(Unknown, "The rest is unknown, since no pod of this node has the address %s and no flow shows the probe; "+
			"if it is the node's own, check that a program listens there.", who(t.Destination))
		return nil
	}
	t.endWith(ctx, found)
	return nil
}

func (t *tracer) open(ctx context.Context) bool {
	pages, err := t.node.Pages(ctx)
	if err == nil {
		t.table = &flows.Table{Pages: pages}
		err = t.table.SetPorts(ctx, t.node.Ports)
	}
	return err == nil || t.unseen("introspect", err)
}

func (t *tracer) checkPort(ctx context.Context, p *flows.Port) bool {
	state := t.node.Inspect(ctx, p)
	switch {
	case errors.Is(state.Unknown, vrouter.ErrUnreachable) && !errors.Is(state.Unknown, context.DeadlineExceeded): // a slow one may only be busy
		t.step("port", Failed, "%s %s: %v", p.Pod, p.IfName, state.Unknown)
		return t.end(NoAgent, "The vRouter agent of %s does not answer, and no new connection is set up without it; start the agent.", p.Pod)
	case state.Fault == nil && state.Unknown != nil:
		return t.unseen("port", fmt.Errorf("%s %s: %w", p.Pod, p.IfName, state.Unknown))
	case state.Fault == nil:
		t.step("port", OK, "%s %s is active, with %s on %s", p.Pod, p.IfName, strings.Trim(fmt.Sprint(p.Addresses), "[]"), p.Network)
		return true
	}
	t.step("port", Failed, "%s %s: %v", p.Pod, p.IfName, state.Fault)
	if state.Unconfigured && t.checkControlNode(ctx) && t.noControl != nil {
		return t.endWithoutControlNode("it has no config for the port of " + p.Pod)
	}
	if state.AwaitsConfig {
		return t.end(InactivePort, "The port of %s is inactive, since the agent has no config for it; if that lasts, recreate the pod.", p.Pod)
	}
	return t.end(InactivePort, "The port of %s is inactive; run opencontrail repair on its node, and recreate the pod if that does not mend it.", p.Pod)
}

// checkControlNode lets the trace go on without one, since the agent keeps its last config and routes.
func (t *tracer) checkControlNode(ctx context.Context) bool {
	switch control := t.node.ControlNode(ctx); {
	case control.Unknown != nil:
		return t.unseen("control", control.Unknown)
	case control.Away != nil:
		t.step("control", Failed, "%v", control.Away)
		t.noControl = control.Away
	default:
		t.step("control", OK, "the agent is connected to control node %s", control.Address)
	}
	return true
}

func (t *tracer) step(name string, status Status, format string, args ...any) {
	t.report.Steps = append(t.report.Steps, Step{Step: name, Status: status, Detail: fmt.Sprintf(format, args...)})
}

// end returns false, for the step that calls it to return.
func (t *tracer) end(cause Cause, format string, args ...any) bool {
	t.report.Cause, t.report.Summary = cause, fmt.Sprintf(format, args...)
	return false
}

func (t *tracer) endWithoutControlNode(effect string) bool {
	return t.end(NoControlNode, "The agent has no control node, so %s; %s.", effect, fault.AdviceOf(t.noControl))
}

// unseen ends the trace at a step whose answer could not be had.
func (t *tracer) unseen(step string, err error) bool {
	t.step(step, Unseen, "%v", err)
	return t.end(Unknown, "The path is unknown, since the agent could not be asked; try again, or run opencontrail doctor on that node.")
}

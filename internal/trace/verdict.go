package trace

import (
	"context"
	"errors"
	"strings"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// checkFlow takes the last steps, and always ends the report.
func (t *tracer) checkFlow(ctx context.Context, at *flows.Port) {
	if !t.expectsFlow(at) {
		return
	}
	found, err := t.findFlow(ctx, at)
	// The agent deletes the flow of a drop for a Service's port within moments, and gives no reason.
	unexplained := errors.Is(err, errProbeIsLost) || found.probed && found.decision.Dropped && found.decision.DeniedBy == 0
	switch {
	case unexplained && t.table.MissesServicePort(t.protocol(), addrPort(t.Destination)):
		t.step("translation", Failed, "the Service has none for this port and protocol")
		t.end(Dropped, "The Service at %s has no such port; use one of its own, and not its pods' target port.", t.Destination)
	case err != nil:
		t.step("flow", Unseen, "%v", err)
		t.endWithoutFlow(err)
	default:
		t.endWith(ctx, found)
	}
}

// expectsFlow ends the report if the packet meets only ports with their policy disabled, which get no flows.
func (t *tracer) expectsFlow(at *flows.Port) bool {
	const disabled = "there is none, since the port of %s has its policy disabled"
	switch receiver := t.table.Holder(t.Destination.Address, at); {
	case t.table.Entry(at).HasFlows:
	case t.sender == nil:
		t.step("flow", Unseen, disabled, at.Pod)
		return t.end(Unknown, "No policy stops it, but whether it arrives is unknown; watch for it with tcpdump on %s.", t.table.Entry(at).Link)
	case t.report.Tunnel.IsValid(), receiver != nil && !t.table.Entry(receiver).HasFlows:
		t.step("flow", OK, disabled, at.Pod)
		return t.endClear()
	}
	return true
}

func (t *tracer) endWith(ctx context.Context, found evidence) {
	t.report.SawFlow = true
	named := t.table.Name(found.flow.FlowKey)
	packet := "an earlier packet"
	if found.probed {
		packet = "the probe"
	}
	if found.decision.Dropped {
		t.Destination.Port = named.Destination.Port // the verdict holds for no other
		reason := t.table.Reason(ctx, found.flow.FlowKey, found.decision)
		t.step("flow", Failed, "%s, %s %s to %s, is dropped by %s", packet, named.Protocol, named.Source, named.Destination, reason)
		t.endDropped(found.decision, reason)
		return
	}
	if t.sender != nil {
		t.noteWayOn(found)
	}
	t.noteTranslation(ctx, found)
	t.step("flow", OK, "%s, %s %s to %s, passes", packet, named.Protocol, named.Source, named.Destination)
	if t.Destination.Port == 0 { // that a ping passes says nothing of TCP
		t.endWithoutFlow(nil)
	} else {
		t.endClear()
	}
}

// noteWayOn tells the next node which flow to look for. Of several next hops, only the flow knows the one that was taken.
func (t *tracer) noteWayOn(found evidence) {
	if found.probed {
		t.report.Source = found.flow.Source.String()
	}
	for _, hop := range t.nextHops {
		if hop.Kind == vrouter.HopTunnel && hop.Peer == found.decision.Peer {
			t.report.Tunnel = hop.Peer
		}
	}
}

// noteTranslation reads the translated addresses off the way back.
func (t *tracer) noteTranslation(ctx context.Context, found evidence) {
	f := found.flow
	if !found.decision.Translated {
		t.step("translation", OK, "none on this node")
		return
	}
	back, err := t.table.Pages.FlowAt(ctx, f.Reverse)
	if err != nil {
		t.step("translation", Unseen, "the packet is translated, but not known into what: %v", err)
		return
	}
	before, after := t.table.Name(f.FlowKey), t.table.Name(back.FlowKey)
	var changes []string
	if back.Source != f.Destination {
		changes = append(changes, "the destination "+unnamed(before.Destination)+" becomes "+after.Source.String())
	}
	if back.Destination != f.Source {
		changes = append(changes, "the source "+unnamed(before.Source)+" becomes "+unnamed(after.Destination))
		if t.sender != nil && found.probed {
			t.report.Source = back.Destination.String()
		}
	}
	t.step("translation", OK, "%s", strings.Join(changes, ", and "))
}

func (t *tracer) endDropped(d vrouter.Decision, reason string) {
	const denied = "Traffic from %s to %s is denied by %s; %s."
	source, destination := who(t.Source), t.Destination
	switch {
	case d.DeniedBy == vrouter.FirewallPolicy && strings.HasSuffix(d.Policy, "-denyall"): // kube-manager's name
		t.end(Denied, denied, source, destination, reason, "a NetworkPolicy selects one of them, so allow it in one (kubectl get networkpolicy -A)")
	case d.DeniedBy == vrouter.SecurityGroup:
		t.end(Denied, denied, source, destination, reason, "give the port a group with a rule that allows it")
	case d.DeniedBy != 0:
		t.end(Denied, denied, source, destination, reason, "allow it with a rule there")
	default:
		t.end(Dropped, "Traffic from %s to %s is dropped by %s; if that happens again, read the agent's log.", source, destination, reason)
	}
}

func (t *tracer) endWithoutFlow(why error) {
	const unknown = "The policy is unknown, since no flow shows it; %s."
	switch {
	case t.noControl != nil:
		t.endWithoutControlNode("its routes and policies may be out of date")
	case t.sender == nil && errors.Is(why, errProbeIsLost):
		t.end(Dropped, "The receiver's node has no flow of a probe from %s in the last three minutes; "+
			"check that the fabric lets it through (for tunnels, UDP 6635 and 4789, and GRE).", who(t.Source))
	case t.Destination.Port == 0:
		example := flows.End{Name: t.Destination.Name, Address: t.Destination.Address, Port: 80}
		t.end(Unknown, "The policy is unknown, since a probe needs a TCP or UDP port; add a port to the destination, as in %s.", example)
	default:
		t.end(Unknown, unknown, "have "+who(t.Source)+" connect, and trace again within three minutes")
	}
}

func (t *tracer) endClear() bool {
	source, destination := who(t.Source), t.Destination
	switch {
	case t.noControl != nil && t.report.Tunnel.IsValid():
		return t.endWithoutControlNode("its route to " + who(t.Destination) + " may be out of date")
	case t.report.Tunnel.IsValid():
		return t.end(Clear, "The path from %s to %s is clear as far as node %s; to check the rest, run this there: opencontrail trace %s.",
			source, destination, t.report.Tunnel, strings.Join(t.report.OnwardArgs(t.UDP), " "))
	case t.sender != nil && len(t.nextHops) == 1 && !t.nextHops[0].IsLocal():
		return t.end(Clear, "The path from %s to %s is clear as far as the fabric; if connections still fail, check the routers and firewalls beyond this node.",
			source, destination)
	default:
		return t.end(Clear, "The path from %s to %s is clear; if connections still fail, check that a program listens there, on that address.", source, destination)
	}
}

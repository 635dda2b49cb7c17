package flows

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// decisionOn returns the agent's decision on a flow. The way back has none of its own, so it gets the other direction's.
func (t *Table) decisionOn(ctx context.Context, f vrouter.Flow) (vrouter.Decision, error) {
	decision, err := t.Pages.Decision(ctx, f.FlowKey)
	if err != nil || !decision.Reverse {
		return decision, err
	}
	forward, err := t.Pages.FlowAt(ctx, f.Reverse)
	if err != nil {
		return vrouter.Decision{}, err
	}
	return t.Pages.Decision(ctx, forward.FlowKey)
}

// Reason names what drops a flow.
func (t *Table) Reason(ctx context.Context, key vrouter.FlowKey, d vrouter.Decision) string {
	switch d.DeniedBy {
	case vrouter.NetworkPolicy:
		return "the network policies of " + cmp.Or(t.ruleOwners(ctx, d.ACLs), "its virtual network")
	case vrouter.SecurityGroup:
		if groups := t.ruleOwners(ctx, d.ACLs); groups != "" {
			return "security group " + groups
		}
		return "a security group with no rule for this direction"
	case vrouter.FirewallGroup:
		return "an OpenStack firewall group"
	case vrouter.FirewallPolicy:
		if d.Policy == "" {
			return "the firewall policies, of which none matches"
		}
		return "firewall policy " + strings.TrimPrefix(d.Policy, "default-policy-management:")
	}
	switch {
	case t.MissesServicePort(key.Protocol, key.Destination):
		return "the Service, which has no such port"
	case d.Reason == "" || d.Reason == "UNKNOWN":
		return "vRouter, which gives no reason"
	}
	return "vRouter (" + d.Reason + ")"
}

// MissesServicePort reports whether a Service with a backend on this node has the address, but not the port.
// That explains a drop, for which the agent gives no reason. It does not prove one.
func (t *Table) MissesServicePort(protocol uint8, to netip.AddrPort) bool {
	wanted := vrouter.MappedPort{Protocol: protocol, Port: to.Port()}
	for _, entry := range t.entries {
		for _, floating := range entry.FloatingIPs {
			if floating.Address == to.Addr() && len(floating.Ports) > 0 {
				return !slices.Contains(floating.Ports, wanted)
			}
		}
	}
	return false
}

// ruleOwners gives the uuid of an ACL whose name cannot be read.
func (t *Table) ruleOwners(ctx context.Context, acls []string) string {
	var names []string
	for _, acl := range acls {
		if t.owners[acl] == "" {
			owner, _ := t.Pages.RuleOwner(ctx, acl)
			t.owners[acl] = cmp.Or(owner, "(ACL "+acl+")")
		}
		names = append(names, t.owners[acl])
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func verdictOf(f vrouter.Flow) Verdict {
	switch {
	case f.Passes():
		return Pass
	case f.Action == vrouter.FlowHold:
		return Hold
	}
	return Drop
}

// describe asks the agent why a flow is dropped. For one that has ended meanwhile, only the datapath's code is left.
func (t *Table) describe(ctx context.Context, f vrouter.Flow) (Flow, error) {
	described := t.Name(f.FlowKey)
	described.Verdict, described.Translated = verdictOf(f), f.Action == vrouter.FlowTranslate
	described.Packets, described.Bytes = f.Packets, f.Bytes
	if described.Verdict != Drop {
		return described, nil
	}
	decision, err := t.decisionOn(ctx, f)
	switch {
	case err != nil && !errors.Is(err, vrouter.ErrNotFound):
		return Flow{}, err
	case decision.Dropped:
		described.Reason = t.Reason(ctx, f.FlowKey, decision)
	default:
		described.Reason = "vRouter (" + f.DropCode + ")"
	}
	return described, nil
}

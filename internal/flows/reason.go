package flows

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// DecisionOn returns the agent's decision on a flow. The way back has none of its own, so it gets the other direction's.
func (t *Table) DecisionOn(ctx context.Context, f vrouter.Flow) (vrouter.Decision, error) {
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
func (t *Table) Reason(ctx context.Context, d vrouter.Decision) string {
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
	return cmp.Or(d.Reason, "vRouter, which gives no reason")
}

// ruleOwners gives the uuid of an ACL whose name cannot be read.
func (t *Table) ruleOwners(ctx context.Context, acls []string) string {
	var names []string
	for _, acl := range acls {
		if t.owners[acl] == "" {
			t.owners[acl], _ = t.Pages.RuleOwner(ctx, acl)
		}
		names = append(names, cmp.Or(t.owners[acl], "(ACL "+acl+")"))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

func verdictOf(f vrouter.Flow) Verdict {
	switch f.Action {
	case vrouter.FlowForward, vrouter.FlowTranslate:
		return Pass
	case vrouter.FlowHold:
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
	decision, err := t.DecisionOn(ctx, f)
	switch {
	case err != nil && !errors.Is(err, vrouter.ErrNotFound):
		return Flow{}, err
	case decision.Dropped:
		described.Reason = t.Reason(ctx, decision)
	default:
		described.Reason = f.DropCode
	}
	return described, nil
}

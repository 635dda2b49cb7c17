package vrouter

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
)

// Decision is what the agent has made of a flow.
type Decision struct {
	Index      int        // in the datapath's table, or -1 until it has one
	Reverse    bool       // the flow is the way back, and follows the other direction's decision
	Peer       netip.Addr // the vRouter at the other end, which may be this one
	Translated bool
	Dropped    bool
	Reason     string // the agent's words for a drop

	// DeniedBy is set if rules drop the flow. ACLs has the uuids of their lists.
	DeniedBy RuleKind
	ACLs     []string
	// Policy is the full name of the firewall policy whose rule matched, if one did.
	Policy string
}

// RuleKind is one of the kinds of rules that every flow has to pass.
type RuleKind int

// The kinds, in the order in which the agent applies them.
const (
	NetworkPolicy RuleKind = iota + 1 // Contrail's own, between virtual networks
	SecurityGroup
	FirewallGroup  // OpenStack's
	FirewallPolicy // what kube-manager makes of a Kubernetes NetworkPolicy
)

// denyBit is set in an action that drops.
const denyBit = 1 << 3

type ruleStage struct {
	Action int64    `xml:"FlowAclInfo>action"`
	ACLs   []string `xml:"FlowAclInfo>acl>list>FlowAclUuid>uuid"`
}

// flowRecord has each kind of rules twice. The second is for a packet that stays on the node, and is the receiver's.
type flowRecord struct {
	Index     int64  `xml:"flow_handle"`
	Action    int64  `xml:"action"`
	Reverse   string `xml:"reverse_flow"`
	NAT       string `xml:"nat"`
	Short     string `xml:"short_flow"` // "no", or "yes (why)"
	Reason    string `xml:"drop_reason"`
	Peer      string `xml:"peer_vrouter"`
	RuleMatch string `xml:"fw_policy_match"` // "policy:rule", or only a uuid

	Network          ruleStage `xml:"policy"`
	OutNetwork       ruleStage `xml:"out_policy"`
	Group            ruleStage `xml:"sg"`
	OutGroup         ruleStage `xml:"out_sg"`
	FirewallGroup    ruleStage `xml:"fwaas_policy_set"`
	OutFirewallGroup ruleStage `xml:"fwaas_out_policy_set"`
	Firewall         ruleStage `xml:"policy_set"`
	OutFirewall      ruleStage `xml:"out_policy_set"`
}

// Decision reads the agent's record of a flow. If it has none, the answer is ErrNotFound.
func (i *Introspect) Decision(ctx context.Context, key FlowKey) (Decision, error) {
	page := fmt.Sprintf("/Snh_FetchFlowRecord?nh=%d&sip=%s&dip=%s&src_port=%d&dst_port=%d&protocol=%d", key.NextHop,
		inQuery(key.Source.Addr()), inQuery(key.Destination.Addr()), key.Source.Port(), key.Destination.Port(), key.Protocol)
	var read struct {
		Record flowRecord `xml:"record>SandeshFlowData"`
	}
	if err := i.readRecord(ctx, page, "FlowRecordResp", "FlowErrorResp", &read); err != nil {
		return Decision{}, err
	}
	return read.Record.decision(), nil
}

func (r *flowRecord) decision() Decision {
	d := Decision{Index: int(int32(r.Index)), Reverse: r.Reverse == "yes", Peer: optionalAddr(r.Peer), Translated: r.NAT == "enabled"}
	if why, short := strings.CutPrefix(r.Short, "yes"); short { // no rule was asked
		d.Dropped, d.Reason = true, strings.Trim(why, " ()")
		return d
	}
	if r.Action&denyBit == 0 {
		return d
	}
	d.Dropped, d.Reason = true, r.Reason
	for _, stage := range []struct {
		kind RuleKind
		*ruleStage
	}{
		{NetworkPolicy, &r.Network}, {NetworkPolicy, &r.OutNetwork},
		{SecurityGroup, &r.Group}, {SecurityGroup, &r.OutGroup},
		{FirewallGroup, &r.FirewallGroup}, {FirewallGroup, &r.OutFirewallGroup},
		{FirewallPolicy, &r.Firewall}, {FirewallPolicy, &r.OutFirewall},
	} {
		if stage.Action&denyBit != 0 {
			d.DeniedBy, d.ACLs = stage.kind, stage.ACLs
			break
		}
	}
	if d.DeniedBy == FirewallPolicy {
		d.Policy = parentOf(r.RuleMatch)
	}
	return d
}

// RuleOwner returns the full name of what an ACL's rules are from: a security group or a virtual network.
func (i *Introspect) RuleOwner(ctx context.Context, aclID string) (string, error) {
	if err := checkUUID("ACL", aclID); err != nil {
		return "", err
	}
	page := "/Snh_AclReq?uuid=" + aclID
	acls, err := readPage[namedEntry](ctx, i, page, "AclResp", "AclSandeshData")
	if err != nil {
		return "", err
	} else if len(acls) == 0 {
		return "", i.fail(page, ErrNotFound, nil)
	}
	return parentOf(acls[0].Name), nil
}

// parentOf drops the last part of a full name.
func parentOf(name string) string { return name[:max(strings.LastIndex(name, ":"), 0)] }

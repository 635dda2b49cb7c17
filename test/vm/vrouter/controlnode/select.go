package controlnode

import (
	"slices"

	"github.com/opencontrail/cni/test/contrailsim"
)

const (
	typeRouter          = "virtual-router"
	typeSystemConfig    = "global-system-config"
	typeVRouterConfig   = "global-vrouter-config"
	typeVM              = "virtual-machine"
	typeVMI             = "virtual-machine-interface"
	typeInstanceIP      = "instance-ip"
	typeFloatingIP      = "floating-ip"
	typeNetwork         = "virtual-network"
	typeIPAM            = "network-ipam"
	typeVirtualDNS      = "virtual-DNS"
	typeRoutingInstance = "routing-instance"
	typeSecurityGroup   = "security-group"
	typeACL             = "access-control-list"
	typeTag             = "tag"
	typePolicySet       = "application-policy-set"
	typePolicyScope     = "policy-management"
	typeFirewallPolicy  = "firewall-policy"
	typeFirewallRule    = "firewall-rule"
)

// documents are config objects by uuid.
type documents map[string]contrailsim.Document

// follows says, for an object that the agent gets, which of its neighbours it gets too.
// It is a part of the real control node's white list, in ifmap_graph_walker.cc.
var follows = map[string][]string{
	typeRouter:         {typeVM, typeVMI, typeSystemConfig},
	typeSystemConfig:   {typeVRouterConfig},
	typeVM:             {typeVMI},
	typeVMI:            {typeVMI, typeInstanceIP, typeFloatingIP, typeNetwork, typeRoutingInstance, typeSecurityGroup, typeTag},
	typeFloatingIP:     {typeInstanceIP},
	typeInstanceIP:     {typeNetwork},
	typeNetwork:        {typeIPAM, typeRoutingInstance, typeACL, typeTag},
	typeIPAM:           {typeVirtualDNS},
	typeSecurityGroup:  {typeACL},
	typeTag:            {typePolicySet},
	typePolicySet:      {typeFirewallPolicy, typePolicyScope},
	typeFirewallPolicy: {typeFirewallRule},
	typeFirewallRule:   {typeTag},
}

// visibleTo returns what hangs off the agent's virtual-router, and off the VMs
// to which it has subscribed.
func (all documents) visibleTo(subscribed subscriptions) documents {
	neighbours := map[string][]string{}
	for id, d := range all {
		for _, other := range linkedFrom(d) {
			neighbours[id] = append(neighbours[id], other)
			neighbours[other] = append(neighbours[other], id)
		}
	}
	visible := documents{}
	var visit func(d contrailsim.Document)
	visit = func(d contrailsim.Document) {
		visible[d.UUID] = d
		for _, id := range neighbours[d.UUID] {
			if _, seen := visible[id]; !seen && slices.Contains(follows[d.Type], all[id].Type) {
				visit(all[id])
			}
		}
	}
	for _, d := range all {
		if d.Type == typeRouter && subscribed[typeRouter+":"+d.Name] || d.Type == typeVM && subscribed[typeVM+":"+d.UUID] {
			visit(d)
		}
	}
	return visible
}

func linkedFrom(d contrailsim.Document) []string {
	var ids []string
	if d.Parent != "" {
		ids = append(ids, d.Parent)
	}
	for id := range d.Refs {
		ids = append(ids, id)
	}
	return ids
}

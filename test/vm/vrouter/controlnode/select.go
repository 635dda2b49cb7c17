package controlnode

import (
	"slices"

	"github.com/opencontrail/cni/test/contrailsim"
)

const (
	typeRouter          = "virtual-router"
	typeVM              = "virtual-machine"
	typeVMI             = "virtual-machine-interface"
	typeInstanceIP      = "instance-ip"
	typeNetwork         = "virtual-network"
	typeIPAM            = "network-ipam"
	typeRoutingInstance = "routing-instance"
	typeSecurityGroup   = "security-group"
	typeACL             = "access-control-list"
)

// documents are config objects by uuid.
type documents map[string]contrailsim.Document

// follows says, for an object that the agent gets, which of its neighbours it gets too.
var follows = map[string][]string{
	typeRouter:        {typeVM},
	typeVM:            {typeVMI},
	typeVMI:           {typeVMI, typeInstanceIP, typeNetwork, typeRoutingInstance, typeSecurityGroup},
	typeNetwork:       {typeIPAM, typeRoutingInstance},
	typeSecurityGroup: {typeACL},
}

// visibleTo returns what hangs off the agent's virtual-router, and off the VMs
// to which it has subscribed.
func (all documents) visibleTo(subscribed subscriptions) documents {
	neighbours := map[string][]string{}
	for id, d := range all {
		for _, other := range linkedFrom(d) {
			neighbours[id], neighbours[other] = append(neighbours[id], other), append(neighbours[other], id)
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

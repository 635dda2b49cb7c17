package main

import (
	"net/netip"
	"strings"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
)

// podmanSubnet is a --subnet, with its --gateway and its --ip-range.
type podmanSubnet struct {
	Prefix  netip.Prefix `json:"subnet"`
	Gateway netip.Addr   `json:"gateway"`
	Range   *struct {
		Start netip.Addr `json:"start_ip"`
		End   netip.Addr `json:"end_ip"`
	} `json:"lease_range"`
}

// refuseSubnets answers --subnet with the request that makes such a network in Contrail.
func refuseSubnets(network confdir.PodmanNetwork, subnets []podmanSubnet) error {
	name := []string{"default-domain", "PROJECT", network.Name}
	hint := " (put your project in place of PROJECT)"
	if config, _ := network.Config(); config != nil && config.Network != nil {
		name, hint = config.Network, ""
	}
	wanted := configapi.NewNetwork{FQName: name}
	for _, subnet := range subnets {
		next := configapi.NewSubnet{Prefix: subnet.Prefix, Gateway: subnet.Gateway}
		if subnet.Range != nil {
			next.Pools = []configapi.Pool{configapi.Pool(*subnet.Range)}
		}
		wanted.Subnets = append(wanted.Subnets, next)
	}
	refusal := fault.New(fault.BadConfig, "a Contrail network takes no --subnet: podman never tells a driver that a network is removed, so the subnet would stay in Contrail")
	return fault.Advise(refusal,
		"run this again without --subnet, and with -o network=%s%s. If Contrail does not have that virtual network yet, "+
			"first create it in the web UI, or POST this to /virtual-networks of the config API: %s",
		strings.Join(name, ":"), hint, wanted.Request())
}

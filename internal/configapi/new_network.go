package configapi

import (
	"encoding/json"
	"net/netip"
)

// NewNetwork is a virtual network for a person to create. The plugin creates none.
type NewNetwork struct {
	FQName  []string
	Subnets []NewSubnet
}

// NewSubnet is one of its subnets. Only the prefix has to be set.
type NewSubnet struct {
	Prefix  netip.Prefix
	Gateway netip.Addr
	Pools   []Pool
}

// Pool is a range from which Contrail gives out addresses.
type Pool struct {
	Start netip.Addr `json:"start"`
	End   netip.Addr `json:"end"`
}

// Request is the body of its POST. It uses the IPAM that Contrail shares with every project.
func (n NewNetwork) Request() string {
	type subnet struct {
		Range   prefixJSON `json:"subnet"`
		Gateway netip.Addr `json:"default_gateway,omitzero"`
		Pools   []Pool     `json:"allocation_pools,omitempty"`
	}
	type ipamRef struct {
		To   []string `json:"to"`
		Attr struct {
			Subnets []subnet `json:"ipam_subnets"`
		} `json:"attr"`
	}
	type network struct {
		FQName     []string  `json:"fq_name"`
		ParentType Kind      `json:"parent_type"`
		IPAMs      []ipamRef `json:"network_ipam_refs"`
	}
	ipam := ipamRef{To: []string{"default-domain", "default-project", "default-network-ipam"}}
	for _, s := range n.Subnets {
		ipam.Attr.Subnets = append(ipam.Attr.Subnets, subnet{prefixJSON{s.Prefix.Masked().Addr().String(), s.Prefix.Bits()}, s.Gateway, s.Pools})
	}
	body, _ := json.Marshal(map[Kind]network{KindNetwork: {n.FQName, KindProject, []ipamRef{ipam}}}) // none of its types can fail
	return string(body)
}

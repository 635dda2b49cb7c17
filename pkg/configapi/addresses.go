package configapi

import (
	"context"
	"net/netip"
	"slices"
	"strings"
)

// Subnet is one address range of a virtual network.
type Subnet struct {
	Prefix  netip.Prefix
	Gateway netip.Addr // unset on a routed network
	DNS     []netip.Addr
	Routes  []Route
}

// Route is a host route that a network wants its members to have.
type Route struct {
	Prefix  netip.Prefix
	NextHop netip.Addr // unset means the subnet's gateway
}

// PrimaryAddresses returns the addresses that the agent treats as a VMI's own:
// the lowest ordinary one of each family, IPv4 first.
func (c *Client) PrimaryAddresses(ctx context.Context, interfaceID string) ([]netip.Addr, error) {
	ips, err := ReferringTo[InstanceIP](ctx, c, interfaceID)
	var all []netip.Addr
	for _, ip := range ips {
		if addr := optionalAddr(ip.Address); addr.IsValid() && !ip.Secondary && !ip.Service && !ip.HealthCheck {
			all = append(all, addr)
		}
	}
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.CompactFunc(all, func(a, b netip.Addr) bool { return a.Is4() == b.Is4() }), err
}

// Subnets lists a network's subnets, including those of flat-subnet IPAMs.
// Find an address's subnet by containment: its subnet_uuid may be a stub's.
func (c *Client) Subnets(ctx context.Context, networkID string) ([]Subnet, error) {
	network, err := Get[networkJSON](ctx, c, networkID)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, ref := range network.IPAMs {
		ids = append(ids, ref.UUID)
	}
	ipams, err := list[ipamJSON](ctx, c, KindIPAM, "obj_uuids", strings.Join(ids, ","))
	if err != nil {
		return nil, err
	}
	var subnets []Subnet
	for _, ref := range network.IPAMs {
		var ipam ipamJSON
		if i := slices.IndexFunc(ipams, func(ipam ipamJSON) bool { return ipam.UUID == ref.UUID }); i >= 0 {
			ipam = ipams[i]
		}
		for _, entry := range slices.Concat(ref.Attr.Subnets, ipam.Flat.Subnets) {
			if subnet := entry.subnet(ref.Attr.optionsJSON, ipam.Management); subnet.Prefix.IsValid() {
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets, nil
}

type networkJSON struct {
	IPAMs []struct {
		UUID string `json:"uuid"`
		Attr struct {
			optionsJSON
			Subnets []subnetJSON `json:"ipam_subnets"`
		} `json:"attr"`
	} `json:"network_ipam_refs"`
}

func (networkJSON) Kind() Kind { return KindNetwork }

type ipamJSON struct {
	UUID string `json:"uuid"`
	Flat struct {
		Subnets []subnetJSON `json:"subnets"`
	} `json:"ipam_subnets"`
	Management optionsJSON `json:"network_ipam_mgmt"`
}

type subnetJSON struct {
	optionsJSON
	Range struct {
		Address string `json:"ip_prefix"`
		Bits    int    `json:"ip_prefix_len"`
	} `json:"subnet"`
	Gateway string `json:"default_gateway"`
	DNS     string `json:"dns_server_address"`
}

// optionsJSON can sit on a subnet, on the network's ref to its IPAM, and on the IPAM.
type optionsJSON struct {
	HostRoutes struct {
		Routes []struct {
			Prefix  string `json:"prefix"`
			NextHop string `json:"next_hop"`
		} `json:"route"`
	} `json:"host_routes"`
	DHCP struct {
		Options []struct {
			Name  string `json:"dhcp_option_name"`
			Value string `json:"dhcp_option_value"`
		} `json:"dhcp_option"`
	} `json:"dhcp_option_list"`
}

// subnet merges the subnet's own options with the inherited ones, nearest
// first. A flat IPAM's stub gives an invalid Prefix.
func (j subnetJSON) subnet(inherited ...optionsJSON) Subnet {
	base, _ := netip.ParseAddr(j.Range.Address)
	s := Subnet{Prefix: netip.PrefixFrom(base, j.Range.Bits).Masked()}
	if gateways := s.ofFamily(j.Gateway); gateways != nil {
		s.Gateway = gateways[0]
	}
	for _, options := range append([]optionsJSON{j.optionsJSON}, inherited...) {
		for _, route := range options.HostRoutes.Routes {
			s.addRoute(route.Prefix, route.NextHop)
		}
		for _, option := range options.DHCP.Options {
			if s.DNS == nil && (option.Name == "6" || option.Name == "domain-name-servers") {
				s.DNS = s.ofFamily(option.Value)
			}
		}
	}
	if s.DNS == nil {
		s.DNS = s.ofFamily(j.DNS)
	}
	return s
}

func (s *Subnet) addRoute(destination, nextHop string) {
	prefix, err := netip.ParsePrefix(destination)
	route := Route{Prefix: prefix.Masked()}
	if hops := s.ofFamily(nextHop); hops != nil {
		route.NextHop = hops[0]
	}
	known := slices.ContainsFunc(s.Routes, func(r Route) bool { return r.Prefix == route.Prefix })
	if err == nil && !known && prefix.Addr().Is4() == s.Prefix.Addr().Is4() {
		s.Routes = append(s.Routes, route)
	}
}

// ofFamily picks the addresses of the subnet's family from a list in one string.
func (s *Subnet) ofFamily(text string) []netip.Addr {
	var addresses []netip.Addr
	for _, word := range strings.Fields(strings.ReplaceAll(text, ",", " ")) {
		if addr := optionalAddr(word); addr.IsValid() && addr.Is4() == s.Prefix.Addr().Is4() {
			addresses = append(addresses, addr)
		}
	}
	return addresses
}

// optionalAddr treats anything unusable, such as the stored string "None", as absent.
func optionalAddr(text string) netip.Addr {
	if addr, err := netip.ParseAddr(text); err == nil && !addr.IsUnspecified() {
		return addr.WithZone("").Unmap()
	}
	return netip.Addr{}
}

package configapi

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sort"
	"strings"
)

// Subnet is one address range of a virtual network.
type Subnet struct {
	Prefix  netip.Prefix
	Gateway netip.Addr // unset on a routed network
	DNS     []netip.Addr
	Routes  []Route
	// VirtualDNS is the full name of the virtual DNS behind those servers, if there is one.
	VirtualDNS string
	// OnRequest means that Contrail gives an address from it only if that very address is asked for.
	OnRequest bool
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
	sort.Slice(all, func(i, j int) bool { return all[i].Less(all[j]) })
	return slices.CompactFunc(all, func(a, b netip.Addr) bool { return a.Is4() == b.Is4() }), err
}

// NetworkFor reads a network as one VMI sees it: its own DNS servers and routes come first.
// They are those that the agent's DHCP server would give. The subnets include those of
// flat-subnet IPAMs. Find an address's subnet by containment: its subnet_uuid may be a stub's.
func (c *Client) NetworkFor(ctx context.Context, networkID string, vmi Interface) (Network, error) {
	network, err := Get[networkJSON](ctx, c, networkID)
	if err != nil {
		return Network{}, err
	}
	subnets, err := c.subnetsOf(ctx, network, vmi)
	return Network{Subnets: subnets, PortSecurity: network.PortSecurity == nil || *network.PortSecurity}, err
}

func (c *Client) subnetsOf(ctx context.Context, network networkJSON, vmi Interface) ([]Subnet, error) {
	// The server leaves out a list that was empty, but not one that it has filtered.
	if network.IPAMs != nil && len(network.IPAMs) == 0 {
		return nil, &requestError{c.String(), "GET " + objectPath(KindNetwork, network.UUID), ErrDenied, fmt.Errorf(
			"this user may read network %q but not its network-ipam, which has to be shared too", strings.Join(network.FQName, ":"))}
	}
	var ids []string
	for _, ref := range network.IPAMs {
		ids = append(ids, ref.UUID)
	}
	ipams, err := list[ipamJSON](ctx, c, kindIPAM, "obj_uuids", strings.Join(ids, ","))
	if err != nil {
		return nil, err
	}
	var subnets []Subnet
	for _, ref := range network.IPAMs {
		var ipam ipamJSON
		if i := slices.IndexFunc(ipams, func(ipam ipamJSON) bool { return ipam.UUID == ref.UUID }); i >= 0 {
			ipam = ipams[i]
		}
		add := func(entries []subnetJSON, onRequest bool) {
			for _, entry := range entries {
				subnet := entry.subnet(vmi, ref.Attr.HostRoutes, ipam.Management)
				subnet.OnRequest = onRequest
				if subnet.Prefix.IsValid() {
					subnets = append(subnets, subnet)
				}
			}
		}
		add(ref.Attr.Subnets, network.AllocationMode == "flat-subnet-only")
		add(ipam.Flat.Subnets, network.AllocationMode == "user-defined-subnet-only")
	}
	return subnets, nil
}

type networkJSON struct {
	Meta
	IPAMs []struct {
		UUID string `json:"uuid"`
		Attr struct {
			HostRoutes hostRoutesJSON `json:"host_routes"`
			Subnets    []subnetJSON   `json:"ipam_subnets"`
		} `json:"attr"`
	} `json:"network_ipam_refs"`
	AllocationMode string `json:"address_allocation_mode"`
	PortSecurity   *bool  `json:"port_security_enabled"` // on unless set
	Properties     struct {
		Mode ForwardingMode `json:"forwarding_mode"`
	} `json:"virtual_network_properties"`
}

func (networkJSON) Kind() Kind { return KindNetwork }

const kindIPAM Kind = "network-ipam"

type ipamJSON struct {
	UUID string `json:"uuid"`
	Flat struct {
		Subnets []subnetJSON `json:"subnets"`
	} `json:"ipam_subnets"`
	Management managementJSON `json:"network_ipam_mgmt"`
}

type prefixJSON struct {
	Address string `json:"ip_prefix"`
	Bits    int    `json:"ip_prefix_len"`
}

type subnetJSON struct {
	optionsJSON
	Range   prefixJSON `json:"subnet"`
	Gateway string     `json:"default_gateway"`
	DNS     string     `json:"dns_server_address"`
}

// subnet gives an invalid Prefix for a flat IPAM's stub.
func (j subnetJSON) subnet(vmi Interface, networkRoutes hostRoutesJSON, ipam managementJSON) Subnet {
	base, _ := netip.ParseAddr(j.Range.Address)
	s := Subnet{Prefix: netip.PrefixFrom(base, j.Range.Bits).Masked()}
	if gateways := ofFamily(base, j.Gateway); gateways != nil {
		s.Gateway = gateways[0]
	}
	nearestFirst := []optionsJSON{{vmi.HostRoutes, vmi.DHCPOptions}, j.optionsJSON, {HostRoutes: networkRoutes}, ipam.optionsJSON}
	var set bool
	if s.DNS, set = nameServers(base, nearestFirst); !set {
		s.DNS, s.VirtualDNS = ipam.nameServers(base, j), ipam.virtualDNS()
	}
	if base.Is4() { // DHCPv6 has no routes
		s.Routes = hostRoutes(nearestFirst)
	}
	return s
}

// ofFamily picks the usable addresses that have the family of like.
func ofFamily(like netip.Addr, texts ...string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		if addr := optionalAddr(text); addr.IsValid() && addr.Is4() == like.Is4() {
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

package contrailsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/google/uuid"
)

// pool hands out one subnet's addresses.
type pool struct {
	Subnet
	id          string
	flat        bool       // it is on an IPAM
	first, last netip.Addr // usable
	start       netip.Addr // the end from which addresses are handed out
	used        map[netip.Addr]bool
}

func newPool(subnet Subnet) (*pool, error) {
	subnet.Prefix = subnet.Prefix.Masked()
	if !subnet.Prefix.IsValid() || subnet.Prefix.Addr().BitLen()-subnet.Prefix.Bits() < 2 {
		return nil, fmt.Errorf("subnet %s has no room for a gateway and a DNS server", subnet.Prefix)
	}
	top := subnet.Prefix.Addr().AsSlice()
	for bit := subnet.Prefix.Bits(); bit < len(top)*8; bit++ {
		top[bit/8] |= 0x80 >> (bit % 8)
	}
	broadcast, _ := netip.AddrFromSlice(top)
	p := &pool{Subnet: subnet, id: uuid.NewString(), first: subnet.Prefix.Addr().Next(), last: broadcast.Prev()}
	p.start = p.last
	if p.FromStart {
		p.start = p.first
	}
	p.Gateway = cmp.Or(p.Gateway, p.start)
	p.DNS = cmp.Or(p.DNS, p.step(p.start))
	p.used = map[netip.Addr]bool{p.Gateway: true, p.DNS: true}
	return p, nil
}

func (p *pool) step(addr netip.Addr) netip.Addr {
	switch {
	case p.FromStart && addr == p.last:
		return p.first
	case p.FromStart:
		return addr.Next()
	case addr == p.first:
		return p.last
	}
	return addr.Prev()
}

// take returns the first free address, so a freed one is reused at once.
func (p *pool) take() (netip.Addr, bool) {
	addr := p.start
	for range len(p.used) + 1 {
		if !p.used[addr] {
			p.used[addr] = true
			return addr, true
		}
		addr = p.step(addr)
	}
	return netip.Addr{}, false
}

func (p *pool) entry() subnetType {
	entry := subnetType{
		Subnet: &prefixType{p.Prefix.Addr(), p.Prefix.Bits()}, UUID: p.id,
		Gateway: p.Gateway, DNS: p.DNS, FromStart: p.FromStart, HostRoutes: newRouteTable(p.HostRoutes),
	}
	var servers []string
	for _, server := range p.NameServers {
		servers = append(servers, server.String())
	}
	options := p.Options
	if len(servers) > 0 {
		options = append([]DHCPOption{{"6", strings.Join(servers, " ")}}, options...)
	}
	entry.DHCP = newOptionList(options)
	return entry
}

// poolOf returns the network's pool that holds addr, or nil.
func poolOf(network *object, addr netip.Addr) *pool {
	for _, p := range network.pools {
		if p.Prefix.Contains(addr) {
			return p
		}
	}
	return nil
}

// allocate takes an address from the first pool with room. An empty family or
// subnet uuid matches any pool that the network's address_allocation_mode allows.
func allocate(network *object, family, subnet string) (netip.Addr, *pool) {
	mode := property[string](network, "address_allocation_mode")
	for _, p := range network.pools {
		if subnet == "" && (mode == "flat-subnet-only" && !p.flat || mode == "user-defined-subnet-only" && p.flat) {
			continue
		}
		if (family == "" || family == familyOf(p.Prefix.Addr())) && (subnet == "" || subnet == p.id) {
			if addr, ok := p.take(); ok {
				return addr, p
			}
		}
	}
	return netip.Addr{}, nil
}

// setAddress gives an instance-ip its address, and what this release fills in with it.
func (s *Sim) setAddress(ip *object, addr netip.Addr, p *pool) {
	ip.address, ip.pool = addr, p
	ip.props["instance_ip_address"] = encode(addr)
	if s.Release.AtLeast(R41) {
		ip.props["subnet_uuid"] = encode(p.id)
	}
}

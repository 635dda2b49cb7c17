package contrail

import (
	"net/netip"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// routerLinkLocal is where vRouter's advertisements come from. It stands in for
// the IPv6 gateway, which agents 4.0 to 5.0 do not report.
var routerLinkLocal = netip.AddrFrom16([16]byte{0: 0xfe, 1: 0x80, 12: 0x5e, 14: 0x01})

// ReportedAddresses returns the addresses that the agent has for a port, IPv4 first.
func ReportedAddresses(port vrouter.PortState) ([]link.Address, error) {
	var addresses []link.Address
	add := func(addr netip.Addr, bits int, gateway, dns netip.Addr) {
		address := link.Address{Prefix: netip.PrefixFrom(addr, bits), Gateway: gateway}
		if dns.IsValid() {
			address.DNS = []netip.Addr{dns}
		}
		addresses = append(addresses, address)
	}
	if port.IPv4.IsValid() {
		if port.PrefixLen4 == 0 {
			return nil, fault.New(fault.TryLater, "the agent reports no plen for port %s", port.ID)
		}
		add(port.IPv4, port.PrefixLen4, port.Gateway4, port.DNS4)
	}
	if port.IPv6.IsValid() {
		if !port.Gateway6.IsValid() {
			port.Gateway6 = routerLinkLocal
		}
		// No agent reports the prefix length. Sending everything to the gateway is right for any.
		add(port.IPv6, 128, port.Gateway6, port.DNS6)
	}
	if addresses == nil {
		return nil, fault.New(fault.TryLater, "the agent reports no ip-address for port %s", port.ID)
	}
	return addresses, nil
}

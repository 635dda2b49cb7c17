package link

import (
	"net"
	"net/netip"
)

// IPNet converts to the type that netlink and the CNI library use.
func IPNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())}
}

// Prefix is the reverse of IPNet.
func Prefix(network net.IPNet) netip.Prefix {
	bits, _ := network.Mask.Size()
	return netip.PrefixFrom(Addr(network.IP), bits)
}

// Addr converts ip, which may be nil.
func Addr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

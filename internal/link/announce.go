package link

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Announce tells the neighbours on a bridged link which MAC has an address now.
// Contrail gives a freed address to the next pod at once, with another MAC, and a
// neighbour that knew the last holder would send to the old one for most of a minute.
func (l PodLink) Announce(addr netip.Addr) error {
	announce := l.ns.announce4
	if addr.Is6() {
		announce = l.ns.announce6
	}
	if err := announce(l.link.Attrs(), addr); err != nil {
		return fmt.Errorf("announce %s on %s: %w", addr, l, err)
	}
	return nil
}

// announce4 has the kernel ask for the link's own address, which is a gratuitous
// ARP. As in AwaitGateway, that takes no packet socket. The arp_notify setting is
// no use, since it acts when the link comes up, before vRouter forwards for it.
func (ns *Namespace) announce4(link *netlink.LinkAttrs, addr netip.Addr) error {
	entry := &netlink.Neigh{LinkIndex: link.Index, Family: unix.AF_INET, IP: addr.AsSlice(), Flags: netlink.NTF_USE}
	return errors.Join(ns.netlink.NeighSet(entry), ns.forget(entry))
}

// announce6 sends an unsolicited neighbour advertisement (RFC 4861, 7.2.6), since
// neighbours ignore a solicitation for another's address. A raw IP socket closes at once.
func (ns *Namespace) announce6(link *netlink.LinkAttrs, addr netip.Addr) error {
	const advertisement, override, targetMAC = 136, 0x20, 2
	packet := slices.Concat(
		[]byte{advertisement, 0, 0, 0, override, 0, 0, 0}, addr.AsSlice(), // the kernel fills in the checksum
		[]byte{targetMAC, 1}, link.HardwareAddr,
	)
	source := unix.PktInfo6(&unix.Inet6Pktinfo{Addr: addr.As16(), Ifindex: uint32(link.Index)})
	allNodes := &unix.SockaddrInet6{Addr: netip.IPv6LinkLocalAllNodes().As16()}
	return ns.inside(func() error {
		fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.IPPROTO_ICMPV6)
		if err != nil {
			return fmt.Errorf("open an ICMPv6 socket: %w", err)
		}
		defer unix.Close(fd)
		return errors.Join(
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS, 255), // any less is taken for a forgery
			unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_LOOP, 0),
			unix.Sendmsg(fd, packet, source, allNodes, 0),
		)
	})
}

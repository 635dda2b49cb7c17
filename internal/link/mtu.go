package link

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// leastIPv6MTU is what every IPv6 link has to carry.
const leastIPv6MTU = 1280

// HostMTU returns the MTU of one of the host's links, or 0 if there is no such link.
func HostMTU(name string) (int, error) {
	found, err := byName(host(), name)
	if found == nil {
		return 0, err
	}
	return found.Attrs().MTU, nil
}

// RouteMTU is the MTU of a route on a link that has the given PodLink.SendLimit.
func RouteMTU(sendLimit int, to netip.Prefix) int {
	if sendLimit != 0 && to.Addr().Is6() {
		return max(sendLimit, leastIPv6MTU)
	}
	return sendLimit
}

// limitSubnet gives an MTU to the route that the kernel has made for an address's subnet. It deletes that
// route and adds it again, since a replace would take the route of any other link on the same subnet.
func (l PodLink) limitSubnet(address netip.Prefix) error {
	if l.SendLimit == 0 || address.IsSingleIP() {
		return nil
	}
	route := &netlink.Route{LinkIndex: l.link.Attrs().Index, Dst: IPNet(address.Masked()), Protocol: unix.RTPROT_KERNEL}
	if address.Addr().Is4() {
		route.Scope, route.Src = netlink.SCOPE_LINK, address.Addr().AsSlice()
	} else {
		route.Priority = 256 // the metric that the kernel gives such a route
	}
	if err := l.ns.netlink.RouteDel(route); err != nil {
		return err
	}
	route.MTU = RouteMTU(l.SendLimit, address)
	return l.ns.netlink.RouteAppend(route)
}

// checkRouteMTUs finds a link whose MTU has been lowered below that of its routes. The pod then
// invites packets, as by TCP's segment size, that the link drops.
func (ns *Namespace) checkRouteMTUs(podEnd netlink.Link) error {
	routes, err := dump(func() ([]netlink.Route, error) { return ns.netlink.RouteList(podEnd, netlink.FAMILY_V4) })
	for _, route := range routes {
		if attrs := podEnd.Attrs(); route.MTU > attrs.MTU {
			return fmt.Errorf(`%s has the MTU %d, below the %d of its routes; to lower it, set "mtu"`, attrs.Name, attrs.MTU, route.MTU)
		}
	}
	return err
}

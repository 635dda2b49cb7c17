package link

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
)

// Configure brings a pod's link up with its addresses, and returns the routes
// that it added. A destination that the pod already has a route to is left to
// that route, so only a primary link of a pod without one gets the default.
func (ns *Namespace) Configure(ctx context.Context, name string, addresses []ipconfig.Address, primary bool) ([]ipconfig.Route, error) {
	link, err := ns.bringUp(name, slices.ContainsFunc(addresses, func(a ipconfig.Address) bool { return a.Prefix.Addr().Is6() }))
	if err != nil {
		return nil, fmt.Errorf("bring %s up in the pod: %w", name, err)
	}
	existing, err := ns.routes(&netlink.Route{Table: unix.RT_TABLE_MAIN})
	if err != nil {
		return nil, err
	}
	var added []ipconfig.Route
	for _, address := range addresses {
		if err := ns.addAddress(ctx, link, address.Prefix); err != nil {
			return nil, fmt.Errorf("add %s to %s: %w", address.Prefix, name, err)
		}
		for _, route := range address.Routes(primary) {
			if route.Via.IsValid() && slices.ContainsFunc(existing, func(r ipconfig.Route) bool { return r.To == route.To }) {
				continue
			}
			if err := ns.addRoute(link, route); err != nil {
				return nil, fmt.Errorf("add the %s to %s: %w", route, name, err)
			}
			added = append(added, route)
		}
	}
	return added, nil
}

func (ns *Namespace) bringUp(name string, withIPv6 bool) (netlink.Link, error) {
	link, err := ns.netlink.LinkByName(name)
	if err == nil && withIPv6 {
		// The addresses come from Contrail: they need no duplicate detection, and
		// vRouter's advertisements must not add addresses or default routes.
		err = ns.inside(func() error { return setIPv6(name, "0", "accept_dad", "accept_ra") })
	}
	if err != nil {
		return nil, err
	}
	return link, ns.netlink.LinkSetUp(link)
}

func (ns *Namespace) addAddress(ctx context.Context, link netlink.Link, prefix netip.Prefix) error {
	if prefix.Addr().Is4() {
		return ns.netlink.AddrAdd(link, &netlink.Addr{IPNet: IPNet(prefix)})
	}
	if link.Attrs().MTU < 1280 {
		return fault.New(fault.BadConfig, `IPv6 needs an "mtu" of at least 1280`)
	}
	err := ns.netlink.AddrAdd(link, &netlink.Addr{IPNet: IPNet(prefix), Flags: unix.IFA_F_NODAD})
	if errors.Is(err, unix.EACCES) {
		return errors.New("IPv6 is disabled in the pod's namespace")
	} else if err != nil {
		return err
	}
	// Even without duplicate detection, a kernel worker has yet to finish the
	// link's addresses, and until then they cannot be used.
	return poll.Until(ctx, poll.Local, func() error {
		all, err := dump(func() ([]netlink.Addr, error) { return ns.netlink.AddrList(link, netlink.FAMILY_V6) })
		tentative := slices.ContainsFunc(all, func(a netlink.Addr) bool { return a.Flags&unix.IFA_F_TENTATIVE != 0 })
		if err != nil {
			return err
		}
		if route, _ := ns.netlink.RouteGet(prefix.Addr().AsSlice()); tentative || len(route) == 0 || route[0].Type != unix.RTN_LOCAL {
			return fault.New(fault.TryLater, "the link's addresses are still tentative")
		}
		return nil
	})
}

func (ns *Namespace) addRoute(link netlink.Link, route ipconfig.Route) error {
	request := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: IPNet(route.To), Gw: route.Via.AsSlice()}
	if route.Via.IsValid() {
		return ns.netlink.RouteAdd(request)
	}
	// Two links on one network each need their own route to its gateway.
	request.Scope = netlink.SCOPE_LINK
	return ns.netlink.RouteAppend(request)
}

// routes lists the pod's routes in filter's table and on its link; zero means any.
func (ns *Namespace) routes(filter *netlink.Route) ([]ipconfig.Route, error) {
	mask := netlink.RT_FILTER_TABLE
	if filter.LinkIndex != 0 {
		mask |= netlink.RT_FILTER_OIF
	}
	all, err := dump(func() ([]netlink.Route, error) { return ns.netlink.RouteListFiltered(netlink.FAMILY_ALL, filter, mask) })
	if err != nil {
		return nil, fmt.Errorf("list the pod's routes: %w", err)
	}
	var routes []ipconfig.Route
	for _, route := range all {
		if route.Dst != nil {
			routes = append(routes, ipconfig.Route{To: Prefix(*route.Dst), Via: Addr(route.Gw)})
		}
	}
	return routes, nil
}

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

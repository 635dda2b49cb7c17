package link

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// PodLink is a link in a pod's namespace.
type PodLink struct {
	ns   *Namespace
	link netlink.Link
	// SendLimit, unless 0, is the MTU of the routes that are added. The link still receives up to its own.
	SendLimit int
}

// Link looks a link up once, for all that is then done to it.
func (ns *Namespace) Link(name string) (PodLink, error) {
	link, err := ns.netlink.LinkByName(name)
	if err != nil {
		return PodLink{}, fmt.Errorf("look up link %s: %w", name, err)
	}
	return PodLink{ns: ns, link: link}, nil
}

func (l PodLink) String() string { return l.link.Attrs().Name }

// AddAddress gives the link an address that is usable at once.
func (l PodLink) AddAddress(ctx context.Context, prefix netip.Prefix) (err error) {
	if prefix.Addr().Is4() {
		err = l.ns.netlink.AddrAdd(l.link, &netlink.Addr{IPNet: IPNet(prefix)})
	} else {
		err = l.ns.addAddress6(ctx, l.link, prefix)
	}
	if err != nil {
		return fmt.Errorf("add %s to %s: %w", prefix, l, err)
	}
	if err := l.limitSubnet(prefix); err != nil {
		return fmt.Errorf("limit the MTU of the route to %s on %s: %w", prefix.Masked(), l, err)
	}
	return nil
}

// AddRoutes returns the routes that it added. A destination that the pod already
// has a route to is left to that route, the default one included.
func (l PodLink) AddRoutes(routes []Route) ([]Route, error) {
	existing, err := l.ns.routes(unix.RT_TABLE_MAIN)
	if err != nil {
		return nil, err
	}
	var added []Route
	for _, route := range routes {
		if route.Via.IsValid() && slices.ContainsFunc(existing, func(r netlink.Route) bool { return Prefix(*r.Dst) == route.To }) {
			continue
		}
		if err := l.addRoute(route); err != nil {
			return nil, fmt.Errorf("add the %s to %s: %w", route, l, err)
		}
		added = append(added, route)
	}
	return added, nil
}

// yieldingMetric is what Linux gives an IPv6 route anyway. netavark's bridge uses 100.
const yieldingMetric = 1024

func (l PodLink) addRoute(route Route) error {
	request := &netlink.Route{
		LinkIndex: l.link.Attrs().Index, Dst: IPNet(route.To), Gw: route.Via.AsSlice(), MTU: RouteMTU(l.SendLimit, route.To),
	}
	if route.isDefault() && l.ns.YieldsDefault {
		request.Priority = yieldingMetric
	}
	if route.Via.IsValid() {
		return l.ns.netlink.RouteAdd(request)
	}
	// Two links on one network each need their own route to its gateway.
	request.Scope = netlink.SCOPE_LINK
	return l.ns.netlink.RouteAppend(request)
}

// routes lists the pod's routes in one table or, for RT_TABLE_UNSPEC, in all.
func (ns *Namespace) routes(table int) ([]netlink.Route, error) {
	all, err := dump(func() ([]netlink.Route, error) {
		return ns.netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: table}, netlink.RT_FILTER_TABLE)
	})
	if err != nil {
		return nil, fmt.Errorf("list the pod's routes: %w", err)
	}
	return slices.DeleteFunc(all, func(r netlink.Route) bool { return r.Dst == nil }), nil
}

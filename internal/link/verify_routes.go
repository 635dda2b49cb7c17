package link

import (
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// routing is a pod's routes that lead out of it, as seen from one of its links.
type routing struct {
	own []Route // through that link, in any table: sbr and vrf move them out of the main one
	// others go through other links. Only the main table counts, since another
	// table serves only the link or the address that it was made for.
	others []Route
}

func (ns *Namespace) routingOf(link netlink.Link) (routing, error) {
	all, err := ns.routes(unix.RT_TABLE_UNSPEC)
	var r routing
	for _, found := range all {
		route := Route{To: Prefix(*found.Dst), Via: Addr(found.Gw)}
		switch {
		case found.Type != unix.RTN_UNICAST:
		case found.LinkIndex == link.Attrs().Index:
			r.own = append(r.own, route)
		case found.Table == unix.RT_TABLE_MAIN:
			r.others = append(r.others, route)
		}
	}
	return r, err
}

// serves reports whether the pod has one of the routes that ADD gave the link, or another way
// to its destination. For final, see Expected.Final.
func (r routing) serves(wanted Route, given []Route, final bool) bool {
	// Another link's default route leads to another network, so it stands in only for a default route.
	others := slices.DeleteFunc(slices.Clone(r.others), func(other Route) bool { return other.isDefault() != wanted.isDefault() })
	hasMoved := func(route Route) bool { return route.isDefault() && covers(others, route.To) }
	switch {
	case slices.Contains(r.own, wanted), covers(others, wanted.To):
		return true
	case wanted.isDefault() && slices.ContainsFunc(given, hasMoved):
		return true // to move one family's default route, Multus removes those of both
	}
	return !final && covers(r.own, wanted.To)
}

// covers reports whether one of some routes leads to all of a destination.
func covers(routes []Route, to netip.Prefix) bool {
	return slices.ContainsFunc(routes, func(r Route) bool { return r.To.Bits() <= to.Bits() && r.To.Contains(to.Addr()) })
}

func (r Route) isDefault() bool { return r.To.Bits() == 0 }

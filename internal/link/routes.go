package link

import (
	"cmp"
	"net/netip"
	"slices"
)

// linkLocal6 is on every link without a route of ours.
var linkLocal6 = netip.MustParsePrefix("fe80::/64")

// Address is one address of an interface, with what its subnet offers.
type Address struct {
	Prefix     netip.Prefix `json:"address"`
	Gateway    netip.Addr   `json:"gateway,omitzero"`
	DNS        []netip.Addr `json:"dns,omitempty"`
	HostRoutes []Route      `json:"-"` // an unset Via means Gateway
}

// Route is a route through one interface.
type Route struct {
	To  netip.Prefix `json:"to"`
	Via netip.Addr   `json:"via,omitzero"` // unset for an on-link route
}

func (r Route) String() string {
	text := "route to " + r.To.String()
	if r.isDefault() {
		text = "default route"
	}
	if r.Via.IsValid() {
		text += " via " + r.Via.String()
	}
	return text
}

// Default is the destination of the default route in the address's family.
func (a Address) Default() netip.Prefix {
	return netip.PrefixFrom(a.Prefix.Addr(), 0).Masked()
}

// Routes lists what to add to the pod, in order. A next hop outside the
// address's prefix first gets an on-link route.
func (a Address) Routes(withDefault bool) []Route {
	var routes []Route
	reach := func(hop netip.Addr) {
		onLink := Route{To: netip.PrefixFrom(hop, hop.BitLen())}
		if hop.IsValid() && !a.Prefix.Contains(hop) && !linkLocal6.Contains(hop) && !slices.Contains(routes, onLink) {
			routes = append(routes, onLink)
		}
	}
	reach(a.Gateway)
	for _, route := range append(slices.Clone(a.HostRoutes), Route{To: a.Default()}) {
		route.Via = cmp.Or(route.Via, a.Gateway)
		known := slices.ContainsFunc(routes, func(r Route) bool { return r.To == route.To })
		// A network may hand the same routes to the member that is their next hop.
		pointless := !route.Via.IsValid() || route.Via == a.Prefix.Addr() || route.To == a.Prefix.Masked()
		if !known && !pointless && (withDefault || route.To.Bits() > 0) {
			reach(route.Via)
			routes = append(routes, route)
		}
	}
	return routes
}

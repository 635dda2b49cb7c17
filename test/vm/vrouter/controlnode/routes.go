package controlnode

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// underlay is the fabric's own routing instance. Every agent publishes the fabric's subnet there,
// and if it got that back with two next hops, it would no longer look for its peer on the link.
const underlay = "default-domain:default-project:ip-fabric:__default__"

// route names a destination in a routing instance.
type route struct {
	instance string
	family   family
	id       string
}

// path is one agent's way to a destination. It never changes, so equal pointers are equal paths.
type path struct {
	from  *session
	entry entry // with one next hop
}

// routes are the paths to use for each destination.
type routes map[route][]*path

// offer is the key of a path: an agent has at most one for a route.
type offer struct {
	from  *session
	route route
}

// routeTable holds what the agents have published.
type routeTable struct {
	paths map[string]map[offer]*path // by routing instance
	// floods numbers the instances that have a flood tree, since each needs a label of its own.
	floods map[string]int
}

func newRouteTable() routeTable {
	return routeTable{paths: map[string]map[offer]*path{}, floods: map[string]int{}}
}

func offerOf(from *session, instance string, e entry) offer {
	return offer{from, route{instance, e.NLRI.family(), e.NLRI.id()}}
}

// add names the route's network after its instance. Like the real control node, it does not ask the agent.
func (t routeTable) add(from *session, instance string, e entry) {
	if instance == underlay || !e.NLRI.reflected() || len(e.NextHops) == 0 {
		return
	}
	hop := e.NextHops[0]
	e.Network = instance[:max(0, strings.LastIndex(instance, ":"))]
	hop.Network = e.Network
	if e.NLRI.family() == flood {
		hop.Label = t.floodLabel(instance, hop.Label)
	}
	e.NextHops = []nextHop{hop}
	if t.paths[instance] == nil {
		t.paths[instance] = map[offer]*path{}
	}
	t.paths[instance][offerOf(from, instance, e)] = &path{from, e}
}

// floodLabel picks the instance's label from an agent's range, such as "4096-4607".
func (t routeTable) floodLabel(instance, labels string) string {
	if _, numbered := t.floods[instance]; !numbered {
		t.floods[instance] = len(t.floods)
	}
	var first int
	_, _ = fmt.Sscanf(labels, "%d-", &first) // an agent that has no labels offers 0-0
	return strconv.Itoa(first + t.floods[instance])
}

func (t routeTable) withdraw(from *session, instance string, e entry) {
	delete(t.paths[instance], offerOf(from, instance, e))
}

func (t routeTable) withdrawAll(from *session, instance string) {
	maps.DeleteFunc(t.paths[instance], func(o offer, _ *path) bool { return o.from == from })
}

// best returns an instance's routes, with the IP routes of the instances that it imports.
func (t routeTable) best(instance string, imported []string) routes {
	found := routes{}
	for o, p := range t.paths[instance] {
		found[o.route] = append(found[o.route], p)
	}
	for _, other := range imported {
		for o, p := range t.paths[other] {
			if o.route.family == ipv4 || o.route.family == ipv6 {
				r := route{instance, o.route.family, o.route.id}
				found[r] = append(found[r], p)
			}
		}
	}
	for r, paths := range found {
		found[r] = choose(paths)
	}
	return found
}

// choose keeps the paths of the highest preference, and among those, of the highest sequence number.
// Agents raise both when an address moves. Paths that tie share the traffic.
func choose(paths []*path) []*path {
	rank := func(a, b *path) int {
		return cmp.Or(cmp.Compare(a.entry.Preference, b.entry.Preference), cmp.Compare(a.entry.Sequence, b.entry.Sequence))
	}
	top := slices.MaxFunc(paths, rank)
	paths = slices.DeleteFunc(paths, func(p *path) bool { return rank(p, top) < 0 })
	slices.SortFunc(paths, func(a, b *path) int {
		return cmp.Or(cmp.Compare(a.from.agent, b.from.agent), cmp.Compare(a.entry.Network, b.entry.Network))
	})
	return paths
}

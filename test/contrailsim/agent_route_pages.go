package contrailsim

import (
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// This file is the agent's pages of routing instances and routes. A network has one
// instance, with a route for each active port and one that discards for each subnet.

func instanceOf(network *object) string { return network.fullName() + ":" + network.name() }

// numberOf needs sim.mu.
func (a *Agent) numberOf(key string) int {
	if a.numbers[key] == 0 {
		a.numbers[key] = len(a.numbers) + 1
	}
	return a.numbers[key]
}

// knownNetworks needs sim.mu.
func (a *Agent) knownNetworks() (networks []*object) {
	for _, id := range slices.Sorted(maps.Keys(a.sim.store.byID)) {
		if o := a.sim.store.byID[id]; o.kind == kindNetwork && a.knowsNetwork(o) {
			networks = append(networks, o)
		}
	}
	return networks
}

func (a *Agent) instanceEntries(part string) (entries []string) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	for _, network := range a.knownNetworks() {
		if name := instanceOf(network); strings.Contains(name, part) {
			entries = append(entries, text("name", name)+number("ucindex", "i32", a.numberOf(name)))
		}
	}
	return entries
}

// instance is what a routing instance's routes are made from.
type instance struct {
	name, network string
	subnets       []netip.Prefix
}

func (a *Agent) instanceAt(index int) (found instance) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	for _, network := range a.knownNetworks() {
		if a.numberOf(instanceOf(network)) == index {
			found = instance{name: instanceOf(network), network: network.fullName()}
			for _, p := range network.pools {
				found.subnets = append(found.subnets, p.Prefix)
			}
		}
	}
	return found
}

// portAt finds the active, routed port that has an address.
func (a *Agent) portAt(instance string, addr netip.Addr) (interfaceState, bool) {
	a.sim.mu.Lock()
	ids := slices.Collect(maps.Keys(a.interfaces))
	a.sim.mu.Unlock()
	for _, id := range ids {
		state, _ := a.configuredState(id)
		if state.instance == instance && state.routes && (state.v4 == addr || state.v6 == addr) {
			state, _ = a.interfaceState(id)
			return state, state.nextHop != 0
		}
	}
	return interfaceState{}, false
}

func (a *Agent) routeEntry(query url.Values) []string {
	addr, _ := netip.ParseAddr(query.Get("src_ip"))
	prefix := netip.PrefixFrom(addr, numberIn(query, "prefix_len"))
	in := a.instanceAt(numberIn(query, "vrf_index"))
	var hop string
	if slices.Contains(in.subnets, prefix) {
		hop = text("type", "discard") + text("valid", "true")
	} else if port, found := a.portAt(in.name, addr); found && prefix.IsSingleIP() {
		hop = text("type", "interface") + text("valid", "true") + text("itf", port.link)
	} else {
		return nil
	}
	path := record("nh", "NhSandeshData", hop) + list("dest_vn_list", "element", in.network)
	return []string{text("src_ip", addr.String()) + number("src_plen", "i32", prefix.Bits()) + list("path_list", "PathSandeshData", path)}
}

func numberIn(query url.Values, key string) int {
	value, _ := strconv.Atoi(query.Get(key))
	return value
}

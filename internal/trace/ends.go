package trace

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/flows"
)

// This file finds the ports and the addresses that a request means.

// portsOf lists the ports of the named pod, or the running ones that have the address. The pod's first interface comes first.
func (t *tracer) portsOf(end flows.End) (ports []*flows.Port) {
	for _, p := range t.node.Ports {
		if end.Name != "" && p.IsOf(end.Name) || end.Name == "" && p.Running && p.Has(end.Address) {
			ports = append(ports, p)
		}
	}
	return ports
}

// portAt picks the port of an end that has its address by now, or nil.
func (t *tracer) portAt(end flows.End) *flows.Port {
	for _, p := range t.portsOf(end) {
		if p.Has(end.Address) {
			return p
		}
	}
	return nil
}

// NotHere is the error for a name that no pod of this node has.
func NotHere(name string) error {
	return fault.Advise(fmt.Errorf("no pod or container %.200q is attached on this node", name),
		"write its name as opencontrail ports does, a pod's as namespace/name; for one on another node, use its address or kubectl opencontrail")
}

// resolve gives each end its address, and finds the source's port if that is on this node.
func (t *tracer) resolve() error {
	senders, receivers := t.portsOf(t.Source), t.portsOf(t.Destination)
	switch {
	case t.Source.Name != "" && senders == nil:
		return NotHere(t.Source.Name)
	case t.Destination.Name != "" && receivers == nil:
		return NotHere(t.Destination.Name)
	case t.Backend != "" && t.portsOf(flows.End{Name: t.Backend}) == nil:
		return NotHere(t.Backend)
	}
	if err := cmp.Or(checkOneContainer(t.Source, senders), checkOneContainer(t.Destination, receivers)); err != nil {
		return err
	}
	sources, destinations := addressesOf(t.Source, senders), addressesOf(t.Destination, receivers)
	for _, destination := range destinations {
		if t.choose(senders, sources, destination) {
			return nil
		}
	}
	if len(sources) > 0 && len(destinations) > 0 {
		return fmt.Errorf("%s has the addresses %s and %s has %s, so they share no address family", who(t.Source), sources, who(t.Destination), destinations)
	}
	t.unaddressed = senders
	if len(sources) > 0 {
		t.unaddressed = receivers
	}
	return nil
}

// checkOneContainer refuses a name that several containers share.
func checkOneContainer(end flows.End, ports []*flows.Port) error {
	var ids []string
	for _, p := range ports {
		ids = append(ids, p.ContainerID)
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if end.Name == "" || len(ids) == 1 {
		return nil
	}
	return fault.Advise(fmt.Errorf("%d containers on this node are called %.200q", len(ids), end.Name), "give the ID of one: %s", strings.Join(ids, ", "))
}

func addressesOf(end flows.End, ports []*flows.Port) (addresses []netip.Addr) {
	if end.Name == "" {
		return []netip.Addr{end.Address}
	}
	for _, p := range ports {
		for _, prefix := range p.Addresses {
			addresses = append(addresses, prefix.Addr())
		}
	}
	return addresses
}

// choose picks the source's address for a destination as the pod's kernel does, by the longest route.
func (t *tracer) choose(senders []*flows.Port, sources []netip.Addr, destination netip.Addr) (found bool) {
	longest := -2
	for _, source := range sources {
		if source.Is4() != destination.Is4() {
			continue
		}
		var sender *flows.Port
		bits := -1
		if at := slices.IndexFunc(senders, func(p *flows.Port) bool { return p.Has(source) }); at >= 0 {
			sender = senders[at]
			bits = longestMatch(slices.Concat(sender.Addresses, sender.Routes), destination)
		}
		if bits > longest {
			longest, t.sender = bits, sender
			t.Source.Address, t.Destination.Address = source, destination
			found = true
		}
	}
	return found
}

func longestMatch(prefixes []netip.Prefix, addr netip.Addr) int {
	longest := -1
	for _, prefix := range prefixes {
		if prefix.Contains(addr) {
			longest = max(longest, prefix.Bits())
		}
	}
	return longest
}

// arrival returns the port at which a packet from another node arrives, and the routing
// instance of its address. Of a Service's backends it prefers one that is active. The port is nil if no pod has the address.
func (t *tracer) arrival() (receiver *flows.Port, instance string) {
	if p := t.portAt(t.Destination); p != nil {
		return p, t.table.Entry(p).Instance
	}
	candidates := t.node.Ports
	if t.Backend != "" {
		candidates = t.portsOf(flows.End{Name: t.Backend})
		receiver, instance = candidates[0], t.table.Entry(candidates[0]).Instance
	}
	for _, p := range candidates {
		entry := t.table.Entry(p)
		for _, floating := range entry.FloatingIPs {
			if floating.Address == t.Destination.Address && (receiver == nil || entry.NextHop > 0) {
				receiver, instance = p, floating.Instance
			}
		}
	}
	return receiver, instance
}

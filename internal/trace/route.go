package trace

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// serviceNetwork ends the name that kube-manager gives a network of Services.
const serviceNetwork = "-service-network"

// lookUp finds the longest route that holds an address, since the agent only matches a prefix exactly.
// The route has no prefix if there is none, and no next hop if it discards.
func (t *tracer) lookUp(ctx context.Context, instance string, addr netip.Addr) (vrouter.Route, error) {
	index, err := t.table.Pages.InstanceIndex(ctx, instance)
	if err != nil {
		return vrouter.Route{}, err
	}
	for bits := addr.BitLen(); bits >= 0; bits-- {
		route, err := t.table.Pages.Route(ctx, index, netip.PrefixFrom(addr, bits).Masked())
		if !errors.Is(err, vrouter.ErrNotFound) {
			route.NextHops = slices.DeleteFunc(route.NextHops, func(hop vrouter.NextHop) bool { return hop.Kind == vrouter.HopDiscard })
			return route, err
		}
	}
	return vrouter.Route{}, nil
}

// endBridged is for a layer 2 network, which has neither routes nor flows.
func (t *tracer) endBridged(p *flows.Port) bool {
	receiver := t.table.Holder(t.Destination.Address, p)
	if t.sender != nil && receiver != nil && t.table.ShareNetwork(receiver, p) {
		t.step("route", OK, "none is needed: %s is layer 2, has both ports on this node, and applies no policy", p.Network)
		return t.endClear()
	}
	t.step("route", Unseen, "%s is layer 2, and forwards by MAC", p.Network)
	return t.end(Unknown, "The path is unknown, since a layer 2 network has no routes or flows to follow; see in %s whether its neighbours are resolved.", p.Pod)
}

// routeOut takes a longer route of a floating IP's network before the port's own, as the agent does.
func (t *tracer) routeOut(ctx context.Context) (vrouter.Route, error) {
	entry, to := t.table.Entry(t.sender), t.Destination.Address
	best, err := t.lookUp(ctx, entry.Instance, to)
	for _, floating := range entry.FloatingIPs {
		if err != nil || best.Prefix.IsSingleIP() || !floating.Outbound || floating.Instance == "" || floating.Address.Is4() != to.Is4() {
			continue
		}
		var route vrouter.Route
		route, err = t.lookUp(ctx, floating.Instance, to)
		if route.Prefix.Bits() > best.Prefix.Bits() { // -1 if there is none
			best = route
		}
	}
	return best, err
}

func (t *tracer) checkRouteOut(ctx context.Context) bool {
	if !t.table.Entry(t.sender).Routed {
		return t.endBridged(t.sender)
	}
	route, err := t.routeOut(ctx)
	if err != nil {
		return t.unseen("route", err)
	}
	// Each backend gives its Service a route of its own. Any wider one leads elsewhere.
	if !route.Prefix.IsSingleIP() || len(route.NextHops) == 0 {
		isService, err := t.isService(ctx)
		if err != nil {
			return t.unseen("route", err)
		} else if isService {
			return t.endWithoutBackends()
		}
	}
	if len(route.NextHops) == 0 {
		t.noteNoRoute("route", t.sender.Network, route, t.Destination.Address)
		return t.endWithoutRoute()
	}
	t.step("route", OK, "%s%s", route.Prefix, into(route))
	return t.checkNextHops(route)
}

func (t *tracer) checkRouteBack(ctx context.Context, receiver *flows.Port, instance string) bool {
	if !t.table.Entry(receiver).Routed {
		return t.endBridged(receiver)
	}
	route, err := t.lookUp(ctx, instance, t.Source.Address)
	switch {
	case err != nil:
		return t.unseen("route back", err)
	case len(route.NextHops) > 0:
		t.step("route back", OK, "%s%s", route.Prefix, into(route))
		return t.checkNextHops(route)
	}
	t.noteNoRoute("route back", receiver.Network, route, t.Source.Address)
	if t.noControl != nil {
		return t.endWithoutControlNode("it has no route back to " + who(t.Source))
	}
	return t.end(NoRoute, "The node of %s has no route back to %s; check that their networks are connected, and that the control nodes peer with each other.",
		receiver.Pod, who(t.Source))
}

func into(route vrouter.Route) string {
	if len(route.Networks) == 0 {
		return ""
	}
	return ", on " + strings.Join(route.Networks, " and ")
}

func (t *tracer) isService(ctx context.Context) (bool, error) {
	if t.Service {
		return true, nil
	}
	_, err := t.table.Pages.NetworkHolding(ctx, t.Destination.Address, serviceNetwork)
	if errors.Is(err, vrouter.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (t *tracer) noteNoRoute(step, network string, route vrouter.Route, addr netip.Addr) {
	if route.Prefix.IsValid() {
		t.step(step, Failed, "%s has none for %s; the packet matches only its route to %s, which discards", network, addr, route.Prefix)
	} else {
		t.step(step, Failed, "%s has none for %s", network, addr)
	}
	t.step("next hop", Failed, "none")
}

func (t *tracer) endWithoutRoute() bool {
	destination := who(t.Destination)
	switch {
	case t.noControl != nil:
		return t.endWithoutControlNode("it has no route to " + destination)
	case longestMatch(t.sender.Addresses, t.Destination.Address) >= 0:
		return t.end(NoRoute, "There is no route to %s, since no node announces that address; check that a pod has it, and run opencontrail doctor on that pod's node.",
			destination)
	case t.Destination.Name != "" && !t.Service:
		return t.end(NoRoute, "There is no route to %s; connect %s to its network, with a network policy or a logical router.", destination, t.sender.Network)
	}
	return t.end(NoRoute, "There is no route to %s; if it is a Service's, check its endpoints, and otherwise connect %s to its network.",
		destination, t.sender.Network)
}

func (t *tracer) endWithoutBackends() bool {
	t.step("route", Failed, "%s is a Service's address, and no backend announces it", t.Destination.Address)
	t.step("next hop", Failed, "none")
	if t.noControl != nil {
		return t.endWithoutControlNode("it has no route to the Service at " + who(t.Destination))
	}
	return t.end(NoBackends, "The Service at %s has no backends in Contrail; check that it has ready endpoints, and that kube-manager and svc-monitor run.",
		who(t.Destination))
}

func (t *tracer) checkNextHops(route vrouter.Route) bool {
	t.nextHops = route.NextHops
	first := route.NextHops[0]
	if len(route.NextHops) > 1 {
		var each []string
		for _, hop := range route.NextHops {
			each = append(each, t.inWords(hop))
		}
		t.step("next hop", OK, "one of %d: %s", len(each), strings.Join(each, "; "))
		return true
	}
	if first.Unresolved {
		t.step("next hop", Failed, "%s, which is not resolved", t.inWords(first))
		return t.end(NoRoute, "The next hop, %s, cannot be reached over the fabric; check that node's vhost0, and the fabric's ARP and routes.", t.inWords(first))
	}
	t.step("next hop", OK, "%s", t.inWords(first))
	if t.sender != nil {
		t.report.Tunnel = first.Peer
	}
	return true
}

func (t *tracer) inWords(hop vrouter.NextHop) string {
	switch hop.Kind {
	case vrouter.HopTunnel:
		return strings.TrimSuffix(fmt.Sprintf("a tunnel to node %s (%s)", hop.Peer, hop.Encapsulation), " ()")
	case vrouter.HopReceive:
		return "this node's own stack"
	case vrouter.HopInterface, vrouter.HopVLAN:
		for _, p := range t.node.Ports {
			if t.table.Entry(p).Link == hop.Link {
				return fmt.Sprintf("this node, %s through %s", p.Pod, hop.Link)
			}
		}
		return "this node, through " + hop.Link
	}
	return strings.TrimSuffix(fmt.Sprintf("out of the overlay (%s)", hop.Kind), " ()")
}

package podprobe

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

// A gateway is the next hop of a default route.
type gateway struct {
	address netip.Addr
	link    string
}

func (g gateway) String() string { return fmt.Sprintf("gateway %s on %s", g.address, g.link) }

// pingGateways pings the gateway of each default route, IPv4 and IPv6, for up to wait each.
// It passes only if all of them answer.
func pingGateways(ctx context.Context, wait time.Duration) protocol.Result {
	gateways, err := findGateways()
	if err != nil {
		return failed("read the pod's routes: %v", err)
	}
	if len(gateways) == 0 {
		return failed("the pod has no default route through a gateway; check that its subnet has a default gateway in Contrail")
	}
	var reached, failures []string
	for _, g := range gateways {
		err := ping(ctx, g, wait)
		if err == nil {
			err = checkIsVRouter(g)
		}
		if err != nil {
			failures = append(failures, err.Error())
		} else {
			reached = append(reached, g.String())
		}
	}
	if len(failures) > 0 {
		return failed("%s", strings.Join(failures, "; "))
	}
	return passed("the pod reaches its %s", strings.Join(reached, " and its "))
}

func findGateways() ([]gateway, error) {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, err
	}
	var gateways []gateway
	for _, route := range routes {
		address, hasGateway := netip.AddrFromSlice(route.Gw)
		if !hasGateway || prefixLength(route) > 0 {
			continue
		}
		link, err := netlink.LinkByIndex(route.LinkIndex)
		if err != nil {
			return nil, err
		}
		gateways = append(gateways, gateway{address.Unmap(), link.Attrs().Name})
	}
	return gateways, nil
}

func prefixLength(route netlink.Route) int {
	if route.Dst == nil {
		return 0
	}
	bits, _ := route.Dst.Mask.Size()
	return bits
}

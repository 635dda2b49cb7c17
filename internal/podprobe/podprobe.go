// Package podprobe checks a pod's network from inside the pod, with no privileges.
package podprobe

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/vishvananda/netlink"
)

// A gateway is the next hop of a default route.
type gateway struct {
	address netip.Addr
	link    string
}

func (g gateway) String() string { return fmt.Sprintf("gateway %s on %s", g.address, g.link) }

// PingGateways pings the gateway of each default route, IPv4 and IPv6, for up to wait each.
// It prints a line for each that answers, and returns an error that names each that does not.
func PingGateways(ctx context.Context, out io.Writer, wait time.Duration) error {
	gateways, err := findGateways()
	if err != nil {
		return fmt.Errorf("read the pod's routes: %w", err)
	}
	if len(gateways) == 0 {
		return errors.New("the pod has no default route through a gateway; check that its subnet has a default gateway in Contrail")
	}
	var failures []error
	for _, g := range gateways {
		err := ping(ctx, g, wait)
		if err == nil {
			err = checkIsVRouter(g)
		}
		if err != nil {
			failures = append(failures, err)
			continue
		}
		fmt.Fprintf(out, "ok: the pod reaches its %s\n", g)
	}
	return errors.Join(failures...)
}

func findGateways() ([]gateway, error) {
	routes, err := netlink.RouteList(nil, netlink.FAMILY_ALL)
	if err != nil {
		return nil, err
	}
	var gateways []gateway
	for _, route := range routes {
		address, hasGateway := netip.AddrFromSlice(route.Gw)
		if !hasGateway || !isDefault(route) {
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

func isDefault(route netlink.Route) bool {
	if route.Dst == nil {
		return true
	}
	bits, _ := route.Dst.Mask.Size()
	return bits == 0
}

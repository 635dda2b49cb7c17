package hostport

import (
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
)

const (
	forwarding4 = "/proc/sys/net/ipv4/ip_forward"
	forwarding6 = "/proc/sys/net/ipv6/conf/all/forwarding"
)

// Targets picks those of a container's addresses that the node can forward to, and refuses a mapping
// that is left with none. One that names no hostIP does without a family that the node lacks.
// vhost is the node's link to vRouter.
func (r *Request) Targets(addrs []netip.Addr, vhost string, log *slog.Logger) ([]netip.Addr, error) {
	var targets []netip.Addr
	unusable := map[netip.Addr]error{}
	for _, addr := range addrs {
		if !slices.ContainsFunc(r.Mappings, func(m store.Mapping) bool { return m.Serves(addr) }) {
			continue
		}
		if err := PrepareForwarding(addr, vhost, log); err != nil {
			unusable[addr] = err
		} else {
			targets = append(targets, addr)
		}
	}
	for _, m := range r.Mappings {
		if slices.ContainsFunc(targets, m.Serves) {
			continue
		}
		reason := errors.New("the pod has no address of that family")
		if i := slices.IndexFunc(addrs, m.Serves); i >= 0 {
			reason = unusable[addrs[i]]
		}
		return nil, fault.New(fault.Unsatisfied, "host port %s: %w", m, reason)
	}
	for addr, reason := range unusable {
		log.Warn("the host ports do not lead to one of the pod's addresses", "address", addr, "reason", fault.Message(reason))
	}
	return targets, nil
}

// PrepareForwarding fails unless the node routes an address to vRouter.
//
// It turns IPv4 forwarding on, as the CNI project's plugins do. That of IPv6 is
// left to the operator, since it makes a node drop the routes that it has learnt from routers.
func PrepareForwarding(addr netip.Addr, vhost string, log *slog.Logger) error {
	if err := checkRoute(addr, vhost); err != nil {
		return err
	}
	switch {
	case addr.Is6() && !isOn(forwarding6):
		return fault.Advise(errors.New("the node does not forward IPv6"), "set net.ipv6.conf.all.forwarding to 1")
	case addr.Is4() && !isOn(forwarding4):
		log.Info("turning on net.ipv4.ip_forward, for host ports")
		return os.WriteFile(forwarding4, []byte("1"), 0o644)
	}
	return nil
}

func isOn(sysctl string) bool {
	value, err := os.ReadFile(sysctl)
	return err == nil && strings.TrimSpace(string(value)) != "0"
}

// checkRoute asks for that link only where there is one. A nested node has none.
func checkRoute(addr netip.Addr, vhost string) error {
	advice := "route the pods' subnet through %s"
	if addr.IsLinkLocalUnicast() {
		advice = "the agent adds that route through %s itself, so read its log"
	}
	routes, err := netlink.RouteGet(addr.AsSlice())
	if err != nil {
		return fault.Advise(fmt.Errorf("the node has no route to %s: %w", addr, err), advice, vhost)
	}
	own, err := netlink.LinkByName(vhost)
	if err == nil && !slices.ContainsFunc(routes, func(r netlink.Route) bool { return r.LinkIndex == own.Attrs().Index }) {
		return fault.Advise(fmt.Errorf("the node's route to %s leads past vRouter", addr), advice, vhost)
	}
	return nil
}

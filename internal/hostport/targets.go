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
	"golang.org/x/sys/unix"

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
		if err := CheckForwarding(addr, vhost); err != nil {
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

// CheckForwarding fails unless the node routes an address to vRouter. It asks for
// that link only where there is one, and a nested node has none.
//
// IPv6 forwarding is left to the operator, since it makes a node drop the routes that it has learnt from routers.
func CheckForwarding(addr netip.Addr, vhost string) error {
	advice := "route the pods' subnet through %s"
	if addr.IsLinkLocalUnicast() {
		advice = "the agent adds that route through %s itself, so read its log"
	}
	link, err := linkTo(addr)
	if err != nil {
		return fault.Advise(err, advice, vhost)
	}
	if _, err := netlink.LinkByName(vhost); err == nil && link != vhost {
		return fault.Advise(fmt.Errorf("the node's route to %s leads past vRouter", addr), advice, vhost)
	}
	if addr.Is6() && !isOn(forwarding6) {
		return fault.Advise(errors.New("the node does not forward IPv6"), "set net.ipv6.conf.all.forwarding to 1")
	}
	return nil
}

// linkTo names the link through which the node reaches a container's address.
func linkTo(addr netip.Addr) (string, error) {
	routes, err := netlink.RouteGet(addr.AsSlice())
	if err != nil {
		return "", fmt.Errorf("the node has no route to %s: %w", addr, err)
	}
	if routes[0].Type == unix.RTN_LOCAL {
		return "", fmt.Errorf("%s is also an address of the node itself", addr)
	}
	link, err := netlink.LinkByIndex(routes[0].LinkIndex)
	if err != nil {
		return "", fmt.Errorf("find the node's link to %s: %w", addr, err)
	}
	return link.Attrs().Name, nil
}

// StartForwarding turns IPv4 forwarding on if a target needs it, as the CNI project's plugins do.
// It comes after the rules, so that the node never forwards without its guard.
func StartForwarding(log *slog.Logger, targets ...netip.Addr) error {
	if !slices.ContainsFunc(targets, netip.Addr.Is4) || isOn(forwarding4) {
		return nil
	}
	log.Info("turning on net.ipv4.ip_forward, for host ports")
	return os.WriteFile(forwarding4, []byte("1"), 0o644)
}

func isOn(sysctl string) bool {
	value, err := os.ReadFile(sysctl)
	return err == nil && strings.TrimSpace(string(value)) != "0"
}

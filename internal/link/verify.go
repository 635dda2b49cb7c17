package link

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
)

// Expected is what a pod's interface should look like. It may have more addresses
// and routes, and other routes in place of these, since others change a pod too.
type Expected struct {
	HostName, PodName string
	MAC               string // not compared if empty
	Addresses         []netip.Prefix
	Routes            []Route
	// Final means that Routes already reflects what later plugins of the chain have changed.
	// Then no other route on this link can stand in for one of them.
	Final bool
}

// withoutIPv6 is what is left to expect once IPv6 is turned off in the pod. A pod that
// has only IPv6 addresses cannot work that way, so its addresses stay expected.
func (e Expected) withoutIPv6() Expected {
	addresses := slices.DeleteFunc(slices.Clone(e.Addresses), isIPv6)
	if len(addresses) > 0 {
		e.Addresses = addresses
		e.Routes = slices.DeleteFunc(slices.Clone(e.Routes), func(r Route) bool { return isIPv6(r.To) })
	}
	return e
}

func isIPv6(prefix netip.Prefix) bool { return prefix.Addr().Is6() }

// Verify compares the kernel with want, and returns every difference.
func (ns *Namespace) Verify(want Expected) error {
	hostEnd, hostErr := endUp(host(), "host link "+want.HostName, want.HostName)
	podEnd, podErr := endUp(ns.netlink, "the pod's link "+want.PodName, ns.nameOfPodEnd(want.HostName, want.PodName))
	if hostErr != nil || podErr != nil {
		return fault.Join(hostErr, podErr)
	}
	var differences []error
	differ := func(format string, args ...any) {
		differences = append(differences, fmt.Errorf("%s %s", want.PodName, fmt.Sprintf(format, args...)))
	}
	if !connected(podEnd, hostEnd, want.PodName) {
		differ("is not connected to host link %s", want.HostName)
	}
	if mac := podEnd.Attrs().HardwareAddr.String(); want.MAC != "" && !strings.EqualFold(mac, want.MAC) {
		differ("has MAC %s instead of %s", mac, want.MAC)
	}
	if slices.ContainsFunc(want.Addresses, isIPv6) && ns.hasIPv6Off(podEnd) {
		want = want.withoutIPv6()
	}
	addresses, err := dump(func() ([]netlink.Addr, error) { return ns.netlink.AddrList(podEnd, netlink.FAMILY_ALL) })
	if err != nil {
		return fmt.Errorf("list the addresses of %s: %w", want.PodName, err)
	}
	for _, prefix := range want.Addresses {
		if !slices.ContainsFunc(addresses, func(a netlink.Addr) bool { return Prefix(*a.IPNet) == prefix }) {
			differ("lacks the address %s", prefix)
		}
	}
	routes, err := ns.routingOf(podEnd)
	if err != nil {
		return err
	}
	for _, route := range want.Routes {
		if !routes.serves(route, want.Routes, want.Final) {
			differ("lacks the %s", route)
		}
	}
	return fault.Join(append(differences, ns.checkRouteMTUs(podEnd))...)
}

func endUp(handle *netlink.Handle, title, name string) (netlink.Link, error) {
	found, err := byName(handle, name)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, fmt.Errorf("%s is gone", title)
	case found.Attrs().Flags&net.FlagUp == 0:
		return nil, fmt.Errorf("%s is down", title)
	}
	return found, nil
}

// VerifyHostEnd is as much of Verify as can be done from outside the pod.
func VerifyHostEnd(name string) error {
	hostEnd, err := endUp(host(), "host link "+name, name)
	if err == nil && hostEnd.Attrs().RawFlags&unix.IFF_LOWER_UP == 0 {
		return fmt.Errorf("host link %s has no carrier, so the link's other end is down", name)
	}
	return err
}

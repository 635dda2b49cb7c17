package link

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
)

// Expected is what a pod's interface should look like. It may have more
// addresses and routes, since later plugins can add some.
type Expected struct {
	HostName, PodName string
	MAC               string // not compared if empty
	Addresses         []netip.Prefix
	Routes            []ipconfig.Route
}

// Verify compares the kernel with want, and returns every difference.
func (ns *Namespace) Verify(want Expected) error {
	hostEnd, hostErr := endUp(host(), "host link "+want.HostName, want.HostName)
	podEnd, podErr := endUp(ns.netlink, "the pod's link "+want.PodName, want.PodName)
	if hostErr != nil || podErr != nil {
		return fault.Join(hostErr, podErr)
	}
	var differences []error
	differ := func(format string, args ...any) {
		differences = append(differences, fmt.Errorf("%s %s", want.PodName, fmt.Sprintf(format, args...)))
	}
	if podEnd.Attrs().ParentIndex != hostEnd.Attrs().Index {
		differ("is not connected to host link %s", want.HostName)
	}
	if mac := podEnd.Attrs().HardwareAddr.String(); want.MAC != "" && !strings.EqualFold(mac, want.MAC) {
		differ("has MAC %s instead of %s", mac, want.MAC)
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
	// In any table: a later plugin may route by source.
	routes, err := ns.routes(&netlink.Route{LinkIndex: podEnd.Attrs().Index})
	if err != nil {
		return err
	}
	for _, route := range want.Routes {
		if !slices.Contains(routes, route) {
			differ("lacks the %s", route)
		}
	}
	return fault.Join(differences...)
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

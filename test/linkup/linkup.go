// Package linkup waits for a link that a test or the simulator has set up by hand.
//
// The kernel acknowledges a change, and leaves the rest to workers that all
// namespaces share: one acts on a link's carrier, and another makes an IPv6
// address answer. Until they have run, packets are lost.
//
// Never use it on a link that the plugin has made. ADD has to wait by itself.
package linkup

import (
	"fmt"
	"slices"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const patience = 20 * time.Second

// Await returns once the named links are in the state "up", and each of their
// IPv6 addresses that skips duplicate detection answers.
func Await(handle *netlink.Handle, names ...string) error {
	deadline := time.Now().Add(patience)
	for _, name := range names {
		for {
			err := check(handle, name)
			if err == nil {
				break
			}
			if time.Now().After(deadline) {
				return fmt.Errorf("waited %s for link %s: %w", patience, name, err)
			}
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

func check(handle *netlink.Handle, name string) error {
	link, err := handle.LinkByName(name)
	if err != nil {
		return err
	}
	if state := link.Attrs().OperState; state != netlink.OperUp {
		return fmt.Errorf("its state is %s", state)
	}
	addresses, err := handle.AddrList(link, netlink.FAMILY_V6)
	if err != nil {
		return err
	}
	// The local route is the last thing that the worker gives an address.
	local := &netlink.Route{Table: unix.RT_TABLE_LOCAL, Type: unix.RTN_LOCAL}
	routes, err := handle.RouteListFiltered(netlink.FAMILY_V6, local, netlink.RT_FILTER_TABLE|netlink.RT_FILTER_TYPE)
	if err != nil {
		return err
	}
	for _, address := range addresses {
		answers := slices.ContainsFunc(routes, func(route netlink.Route) bool { return route.Dst.IP.Equal(address.IP) })
		if address.Flags&unix.IFA_F_NODAD != 0 && !answers {
			return fmt.Errorf("%s has no local route", address.IP)
		}
	}
	return nil
}

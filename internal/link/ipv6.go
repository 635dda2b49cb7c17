package link

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
)

// ipv6Settings has a folder for each link of the thread's namespace.
const ipv6Settings = "/proc/sys/net/ipv6/conf/"

// ErrNoIPv6 means that a link cannot be given IPv6 addresses.
var ErrNoIPv6 = errors.New("IPv6 is disabled in the pod's namespace, and cannot be enabled")

func (ns *Namespace) addAddress6(ctx context.Context, link netlink.Link, prefix netip.Prefix) error {
	if link.Attrs().MTU < leastIPv6MTU {
		return fault.New(fault.BadConfig, `IPv6 needs an "mtu" of at least 1280`)
	}
	if err := ns.stopAutoconf(link); err != nil {
		return err
	}
	address := &netlink.Addr{IPNet: IPNet(prefix), Flags: unix.IFA_F_NODAD}
	err := ns.netlink.AddrAdd(link, address)
	if errors.Is(err, unix.EACCES) { // Docker disables IPv6 in every sandbox
		if err := ns.enableIPv6(link); err != nil {
			return fmt.Errorf("%w: %w", ErrNoIPv6, err)
		}
		err = ns.netlink.AddrAdd(link, address)
	}
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EOPNOTSUPP) { // the second from a kernel without IPv6
		return ErrNoIPv6
	} else if err != nil {
		return err
	}
	// Even without duplicate detection, a kernel worker has yet to finish the
	// link's addresses, and until then they cannot be used.
	return poll.Until(ctx, poll.Soon, func() error {
		all, err := dump(func() ([]netlink.Addr, error) { return ns.netlink.AddrList(link, netlink.FAMILY_V6) })
		if err != nil {
			return err
		}
		tentative := slices.ContainsFunc(all, func(a netlink.Addr) bool { return a.Flags&unix.IFA_F_TENTATIVE != 0 })
		route, _ := ns.netlink.RouteGet(prefix.Addr().AsSlice())
		if tentative || len(route) == 0 || route[0].Type != unix.RTN_LOCAL {
			return fault.New(fault.TryLater, "the link's addresses are still tentative")
		}
		return nil
	})
}

// enableIPv6 includes lo, which carries what the pod sends to its own address.
func (ns *Namespace) enableIPv6(link netlink.Link) error {
	return ns.inside(func() error {
		ns.skip(setIPv6("lo", "0", "disable_ipv6"))
		return setIPv6(link.Attrs().Name, "0", "disable_ipv6")
	})
}

// hasIPv6Off reports whether a sysctl has turned a link's IPv6 off, which removes its addresses.
func (ns *Namespace) hasIPv6Off(link netlink.Link) bool {
	var value []byte
	err := ns.inside(func() (err error) {
		value, err = os.ReadFile(ipv6Settings + link.Attrs().Name + "/disable_ipv6")
		return err
	})
	return err == nil && string(value) != "0\n"
}

// stopAutoconf leaves a link's IPv6 to Contrail: its addresses need no duplicate
// detection, and vRouter's advertisements must not add addresses or routes. The
// link is up by now, so this also undoes what the kernel has begun. Doing it
// earlier, for every pod, would slow each ADD: see setIPv6.
func (ns *Namespace) stopAutoconf(link netlink.Link) error {
	ns.skip(ns.inside(func() error { return setIPv6(link.Attrs().Name, "0", "accept_dad", "accept_ra") }))
	addresses, err := dump(func() ([]netlink.Addr, error) { return ns.netlink.AddrList(link, netlink.FAMILY_V6) })
	for _, address := range addresses {
		err = errors.Join(err, ns.netlink.AddrDel(link, &address))
		if address.IP.IsLinkLocalUnicast() {
			err = errors.Join(err, ns.netlink.AddrReplace(link, &netlink.Addr{IPNet: address.IPNet, Flags: unix.IFA_F_NODAD}))
		}
	}
	routes, listErr := dump(func() ([]netlink.Route, error) { return ns.netlink.RouteList(link, netlink.FAMILY_V6) })
	for _, route := range routes {
		if route.Dst == nil || !route.Dst.IP.IsLinkLocalUnicast() {
			err = errors.Join(err, ns.netlink.RouteDel(&route))
		}
	}
	return errors.Join(err, listErr)
}

// keepHostStackOut denies the host a link-local address on the pod's network,
// and the pod a way to send it router advertisements. disable_ipv6 would do
// both, but that write spins while any other process changes a link.
func keepHostStackOut(link netlink.Link) error {
	const none = 1 // IN6_ADDR_GEN_MODE_NONE
	err := host().LinkSetIP6AddrGenMode(link, none)
	if errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EINVAL) { // the kernel has no IPv6, or is older than 3.17
		err = nil
	} else if err != nil {
		err = fmt.Errorf("turn off IPv6 addresses on %s: %w", link.Attrs().Name, err)
	}
	return fault.Join(err, setIPv6(link.Attrs().Name, "0", "accept_ra"))
}

// setIPv6 gives some of a link's IPv6 settings one value, in the thread's
// namespace. A link has none if the kernel lacks IPv6 or the MTU is too small.
func setIPv6(name, value string, settings ...string) error {
	// Opened once: the kernel's lookup of this path is linear in the number of
	// namespaces that have used it.
	dir, err := os.OpenRoot(ipv6Settings + name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	for _, setting := range settings {
		if err := dir.WriteFile(setting, []byte(value), 0); err != nil {
			return fmt.Errorf("configure IPv6 on %s: %w", name, err)
		}
	}
	return nil
}

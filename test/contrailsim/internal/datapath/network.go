package datapath

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/linkup"
)

const (
	gatewayLink = "gateway"
	gatewayMTU  = 65535 // so that only the pods' links limit a packet
)

var (
	gatewayMAC       = net.HardwareAddr{0x00, 0x00, 0x5e, 0x00, 0x01, 0x00}
	gatewayLinkLocal = netip.MustParseAddr("fe80::5e00:100")
)

// Mode is how a network forwards.
type Mode struct {
	Routed  bool // ports reach each other only through the gateway
	Gateway bool // the gateway answers
}

// network is a bridge with no address, and a router that is alone in its
// namespace with one link to that bridge. So it has nowhere else to forward to.
type network struct {
	bridge   *netlink.Bridge
	uplink   *netlink.Veth
	router   ns.NetNS
	subnets  []netip.Prefix
	gateways []netip.Addr
	hasIPv6  bool

	// The router's netlink socket, and the index of its link.
	routerNetlink *netlink.Handle
	routerLink    int
	nodeMAC       net.HardwareAddr // of its link to vhost0, if it has one

	routed bool // guarded by Datapath.mu
}

// AddNetwork makes a network whose gateway holds the given addresses and
// routes among the given subnets.
func (d *Datapath) AddNetwork(id string, subnets []netip.Prefix, gateways []netip.Addr, mode Mode) error {
	n := &network{subnets: subnets, gateways: gateways}
	n.hasIPv6 = slices.ContainsFunc(subnets, func(p netip.Prefix) bool { return p.Addr().Is6() })
	if n.hasIPv6 {
		n.gateways = append(n.gateways, gatewayLinkLocal)
	}
	err := n.create(id[:8])
	if err == nil && d.vhost != nil {
		err = n.connectNode(d.vhost, id[:8])
	}
	if err != nil {
		return errors.Join(err, n.remove())
	}
	d.mu.Lock()
	d.networks[id] = n
	d.networkOfBridge[n.bridge.Index] = n
	d.mu.Unlock()
	return d.SetMode(id, mode)
}

// SetMode changes how a network forwards. A gateway, if the mode has one, answers by the time it returns.
func (d *Datapath) SetMode(id string, mode Mode) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	n := d.networks[id]
	if n == nil {
		return fmt.Errorf("no network has the uuid %s", id)
	}
	if n.routed != mode.Routed {
		n.routed = mode.Routed
		d.markAll()
	}
	if !mode.Gateway {
		return netlink.LinkSetDown(n.uplink)
	}
	return n.connectGateway()
}

func (n *network) connectGateway() error {
	if err := netlink.LinkSetUp(n.uplink); err != nil {
		return err
	}
	if err := linkup.Await(&netlink.Handle{}, n.uplink.Name, n.bridge.Name); err != nil {
		return err
	}
	return linkup.Await(n.routerNetlink, gatewayLink)
}

// RemoveGateway cuts a network's gateway off, whatever its mode.
func (d *Datapath) RemoveGateway(id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return netlink.LinkSetDown(d.networks[id].uplink)
}

func (n *network) create(suffix string) (err error) {
	snooping := false
	bridge := &netlink.Bridge{LinkAttrs: netlink.NewLinkAttrs(), MulticastSnooping: &snooping}
	bridge.Name = "simbr" + suffix
	if err := netlink.LinkAdd(bridge); err != nil {
		return fmt.Errorf("add bridge: %w", err)
	}
	n.bridge = bridge
	if n.router, err = ns.TempNetNS(); err != nil {
		return fmt.Errorf("make the gateway's namespace: %w", err)
	}
	uplink := &netlink.Veth{
		LinkAttrs: netlink.NewLinkAttrs(),
		PeerName:  gatewayLink, PeerHardwareAddr: gatewayMAC, PeerNamespace: netlink.NsFd(n.router.Fd()),
	}
	uplink.Name, uplink.MTU, uplink.MasterIndex = "simgw"+suffix, gatewayMTU, bridge.Index
	if err := netlink.LinkAdd(uplink); err != nil {
		return fmt.Errorf("add the gateway's link: %w", err)
	}
	n.uplink = uplink
	// Without ARP and IPv6, the host's stack answers nothing on the bridge.
	for _, link := range []netlink.Link{bridge, uplink} {
		err := errors.Join(sysctl("ipv6/conf/"+link.Attrs().Name+"/disable_ipv6", "1"), netlink.LinkSetARPOff(link), netlink.LinkSetUp(link))
		if err != nil {
			return fmt.Errorf("set up %s: %w", link.Attrs().Name, err)
		}
	}
	// A promiscuous bridge shows the capture its unicast frames too.
	if err := netlink.SetPromiscOn(bridge); err != nil {
		return fmt.Errorf("set up %s: %w", bridge.Name, err)
	}
	return n.router.Do(func(ns.NetNS) error { return n.configureRouter() })
}

// configureRouter runs in the router's namespace.
func (n *network) configureRouter() error {
	link, err := netlink.LinkByName(gatewayLink)
	if err != nil {
		return err
	}
	n.routerLink = link.Attrs().Index
	n.routerNetlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	err = errors.Join(
		sysctl("ipv4/ip_forward", "1"),
		sysctl("ipv4/conf/all/send_redirects", "0"),
		sysctl("ipv4/conf/"+gatewayLink+"/send_redirects", "0"),
		sysctl("ipv6/conf/all/forwarding", "1"),
		sysctl("ipv6/conf/"+gatewayLink+"/accept_dad", "0"),
		netlink.LinkSetUp(link),
	)
	if err != nil {
		return fmt.Errorf("set up the gateway: %w", err)
	}
	// Addresses and routes are apart because a gateway may lie in no subnet.
	for _, addr := range n.gateways {
		prefix := netip.PrefixFrom(addr, addr.BitLen())
		if err := netlink.AddrReplace(link, &netlink.Addr{IPNet: ipNet(prefix), Flags: unix.IFA_F_NODAD}); err != nil {
			return fmt.Errorf("add gateway address %s: %w", addr, err)
		}
	}
	for _, subnet := range n.subnets {
		route := &netlink.Route{LinkIndex: link.Attrs().Index, Dst: ipNet(subnet), Scope: netlink.SCOPE_LINK}
		if err := netlink.RouteReplace(route); err != nil {
			return fmt.Errorf("add gateway route %s: %w", subnet, err)
		}
	}
	return nil
}

// route sends the addresses to a MAC. Like vRouter, the gateway knows that from
// config, so no announcement changes it.
func (n *network) route(addresses []netip.Addr, mac string) error {
	hardware, err := net.ParseMAC(mac)
	if err != nil {
		return err
	}
	for _, addr := range addresses {
		entry := &netlink.Neigh{LinkIndex: n.routerLink, State: netlink.NUD_PERMANENT, IP: addr.AsSlice(), HardwareAddr: hardware}
		if err := n.routerNetlink.NeighSet(entry); err != nil {
			return fmt.Errorf("route %s to %s: %w", addr, mac, err)
		}
	}
	return nil
}

func (n *network) holds(addr netip.Addr) bool {
	return slices.ContainsFunc(n.subnets, func(subnet netip.Prefix) bool { return subnet.Contains(addr) })
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}

func (n *network) remove() error {
	var errs []error
	if n.uplink != nil {
		errs = append(errs, netlink.LinkDel(n.uplink))
	}
	if n.routerNetlink != nil {
		n.routerNetlink.Close()
	}
	if n.router != nil {
		errs = append(errs, n.router.Close())
	}
	if n.bridge != nil {
		errs = append(errs, netlink.LinkDel(n.bridge))
	}
	return errors.Join(errs...)
}

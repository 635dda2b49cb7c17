package datapath

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os/exec"
	"strings"

	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/linkup"
)

// nodeLink is a gateway's link to the node's vhost0.
const nodeLink = "node"

var (
	vhostAddress = netip.MustParseAddr("100.64.0.10")
	vhostMAC     = net.HardwareAddr{0x02, 0x00, 0x64, 0x40, 0x00, 0x0a}
)

// LinkLocal is how the node reaches a port: what it sends to Address arrives at To, as from From.
type LinkLocal struct {
	Network           string
	Address, To, From netip.Addr
}

// CarryLinkLocal makes a bridge the node's way to the ports' link-local addresses, on the networks
// that are added from now on. Each network's gateway translates them, with the program nft.
func (d *Datapath) CarryLinkLocal(bridge string) error {
	vhost, err := netlink.LinkByName(bridge)
	if err != nil {
		return err
	}
	d.mu.Lock()
	d.vhost = vhost
	d.mu.Unlock()
	return errors.Join(netlink.LinkSetHardwareAddr(vhost, vhostMAC), netlink.AddrAdd(vhost, &netlink.Addr{IPNet: hostNet(vhostAddress)}), netlink.LinkSetUp(vhost))
}

// SetLinkLocal comes before the port's Plug. The zero value takes its address away.
func (d *Datapath) SetLinkLocal(id string, way LinkLocal) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.vhost == nil || d.linkLocals[id] == way {
		return
	}
	d.linkLocals[id] = way
	if !way.Address.IsValid() {
		delete(d.linkLocals, id)
	}
	d.mark("")
}

func hostNet(addr netip.Addr) *net.IPNet { return ipNet(netip.PrefixFrom(addr, addr.BitLen())) }

// connectNode links the gateway to vhost0.
func (n *network) connectNode(vhost netlink.Link, suffix string) error {
	cable := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: nodeLink, PeerNamespace: netlink.NsFd(n.router.Fd())}
	cable.Name, cable.MasterIndex, cable.Flags = "simll"+suffix, vhost.Attrs().Index, net.FlagUp
	if err := netlink.LinkAdd(cable); err != nil {
		return fmt.Errorf("link the gateway to %s: %w", vhost.Attrs().Name, err)
	}
	end, err := n.routerNetlink.LinkByName(nodeLink)
	if err != nil {
		return err
	}
	n.nodeMAC = end.Attrs().HardwareAddr
	return errors.Join(
		n.routerNetlink.LinkSetUp(end),
		routeTo(n.routerNetlink, end, vhostAddress, vhostMAC),
		linkup.Await(n.routerNetlink, nodeLink),
		linkup.Await(&netlink.Handle{}, cable.Name, vhost.Attrs().Name),
		n.translate(nil),
	)
}

func routeTo(handle *netlink.Handle, link netlink.Link, addr netip.Addr, mac net.HardwareAddr) error {
	index := link.Attrs().Index
	return errors.Join(
		handle.NeighSet(&netlink.Neigh{LinkIndex: index, State: netlink.NUD_PERMANENT, IP: addr.AsSlice(), HardwareAddr: mac}),
		handle.RouteReplace(&netlink.Route{LinkIndex: index, Dst: hostNet(addr), Scope: netlink.SCOPE_LINK}),
	)
}

// reconcileLinkLocals gives the node a route to each address, as the agent does, and each gateway its rules.
func (d *Datapath) reconcileLinkLocals() error {
	d.mu.Lock()
	vhost, networks, wanted := d.vhost, maps.Clone(d.networks), maps.Clone(d.linkLocals)
	d.mu.Unlock()
	if vhost == nil || maps.Equal(wanted, d.translated) {
		return nil
	}
	var errs []error
	for id, old := range d.translated {
		if wanted[id] != old {
			errs = append(errs, netlink.RouteDel(&netlink.Route{LinkIndex: vhost.Attrs().Index, Dst: hostNet(old.Address), Scope: netlink.SCOPE_LINK}))
			errs = append(errs, networks[old.Network].forgetFlows(old.Address))
		}
	}
	ways := map[string][]LinkLocal{}
	for _, way := range wanted {
		ways[way.Network] = append(ways[way.Network], way)
		errs = append(errs, routeTo(&netlink.Handle{}, vhost, way.Address, networks[way.Network].nodeMAC))
	}
	for id, n := range networks {
		errs = append(errs, n.translate(ways[id]))
	}
	d.translated = wanted
	return errors.Join(errs...)
}

func (n *network) forgetFlows(addr netip.Addr) error {
	var flows netlink.ConntrackFilter
	if err := flows.AddIP(netlink.ConntrackOrigDstIP, addr.AsSlice()); err != nil {
		return err
	}
	return n.router.Do(func(ns.NetNS) error {
		_, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, netlink.FAMILY_V4, &flows)
		return err
	})
}

// translate replaces the gateway's rules. No port can open a connection to the node.
func (n *network) translate(ways []LinkLocal) error {
	var to, from strings.Builder
	for _, way := range ways {
		fmt.Fprintf(&to, "iifname %s ip daddr %s dnat to %s; ", nodeLink, way.Address, way.To)
		fmt.Fprintf(&from, "iifname %s ip daddr %s snat to %s; ", nodeLink, way.To, way.From)
	}
	rules := fmt.Sprintf(`flush ruleset
table ip gateway {
	chain targets { type nat hook prerouting priority dstnat; %s}
	chain sources { type nat hook postrouting priority srcnat; %s}
	chain replies { type filter hook forward priority filter; oifname %s ct state new drop; }
}
`, &to, &from, nodeLink)
	return n.router.Do(func(ns.NetNS) error {
		nft := exec.Command("nft", "--file", "-")
		nft.Stdin = strings.NewReader(rules)
		if output, err := nft.CombinedOutput(); err != nil {
			return fmt.Errorf("nft: %w: %s", err, output)
		}
		return nil
	})
}

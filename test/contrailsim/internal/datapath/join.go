package datapath

import (
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// join puts a link on the bridge, which learns nothing from it and sends it
// only unicast frames for mac. So a pod with another MAC hears no answer.
//
// A bridge takes a port's settings only once it has the port, and by default
// bridges everything. So the link is dormant until all of them are in place.
func (n *network) join(link netlink.Link, mac string, routed bool) error {
	hardware, err := net.ParseMAC(mac)
	if err != nil {
		return err
	}
	if err := setDormant(link, true); err != nil {
		return fmt.Errorf("make the link dormant: %w", err)
	}
	if err := netlink.LinkSetMasterByIndex(link, n.bridge.Index); err != nil {
		return fmt.Errorf("join bridge %s: %w", n.bridge.Name, err)
	}
	err = netlink.NeighSet(&netlink.Neigh{
		LinkIndex: link.Attrs().Index, Family: unix.AF_BRIDGE, State: netlink.NUD_NOARP, Flags: netlink.NTF_MASTER, HardwareAddr: hardware,
	})
	if err != nil {
		return err
	}
	if err := setLink(link, unix.AF_BRIDGE, n.portFlags(routed)); err != nil {
		return fmt.Errorf("set bridge port flags: %w", err)
	}
	if err := setDormant(link, false); err != nil {
		return fmt.Errorf("wake the link: %w", err)
	}
	return nil
}

func (n *network) portFlags(routed bool) *nl.RtAttr {
	flags := nl.NewRtAttr(unix.IFLA_PROTINFO|unix.NLA_F_NESTED, nil)
	flags.AddRtAttr(unix.IFLA_BRPORT_LEARNING, []byte{0})
	flags.AddRtAttr(unix.IFLA_BRPORT_UNICAST_FLOOD, []byte{0})
	if routed {
		// The port hears no other port. What vRouter floods, Datapath.flood sends it.
		flags.AddRtAttr(unix.IFLA_BRPORT_ISOLATED, []byte{1})
		flags.AddRtAttr(unix.IFLA_BRPORT_BCAST_FLOOD, []byte{0})
	}
	if routed || !n.hasIPv6 {
		// Each new pod sends IPv6 multicast, and flooding it would make an
		// ADD cost more with every pod on the network.
		flags.AddRtAttr(unix.IFLA_BRPORT_MCAST_FLOOD, []byte{0})
	}
	return flags
}

// setDormant also sets the link's mode, which holds if the kernel has yet to act on the carrier.
func setDormant(link netlink.Link, dormant bool) error {
	const modeDefault, modeDormant = 0, 1
	mode, state := byte(modeDefault), byte(netlink.OperUp)
	if dormant {
		mode, state = modeDormant, netlink.OperDormant
	}
	return setLink(link, unix.AF_UNSPEC, nl.NewRtAttr(unix.IFLA_LINKMODE, []byte{mode}), nl.NewRtAttr(unix.IFLA_OPERSTATE, []byte{state}))
}

// setLink is for the attributes that the netlink package cannot set.
func setLink(link netlink.Link, family int, attributes ...*nl.RtAttr) error {
	header := nl.NewIfInfomsg(family)
	header.Index = int32(link.Attrs().Index)
	request := nl.NewNetlinkRequest(unix.RTM_SETLINK, unix.NLM_F_ACK)
	request.AddData(header)
	for _, attribute := range attributes {
		request.AddData(attribute)
	}
	_, err := request.Execute(unix.NETLINK_ROUTE, 0)
	return err
}

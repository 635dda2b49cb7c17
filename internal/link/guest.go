package link

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// HasGuest reports whether the pod has handed its end of a host link to a guest with a network
// stack of its own. The link's MAC and addresses are then the guest's, and cannot be seen.
func (ns *Namespace) HasGuest(hostName, podName, mac string) bool {
	podEnd, _ := ns.podEnd(hostName, podName)
	if podEnd == nil {
		return false
	}
	return ns.isBridged(podEnd) || ns.hasMacvtap(mac) || ns.isDrivenBySocket(podEnd)
}

// isBridged detects Virtlet and KubeVirt, which put the link on a bridge.
func (ns *Namespace) isBridged(link netlink.Link) bool {
	if link.Attrs().MasterIndex == 0 {
		return false
	}
	master, err := ns.netlink.LinkByIndex(link.Attrs().MasterIndex)
	return err == nil && master.Type() == "bridge"
}

// hasMacvtap detects Kata's macvtap model, which moves the link's MAC to a macvtap.
// Its default model, tcfilter, leaves the link as it is.
func (ns *Namespace) hasMacvtap(mac string) bool {
	links, _ := dump(ns.netlink.LinkList)
	return slices.ContainsFunc(links, func(l netlink.Link) bool {
		return l.Type() == "macvtap" && strings.EqualFold(l.Attrs().HardwareAddr.String(), mac)
	})
}

// isDrivenBySocket detects gVisor, which takes the link's addresses away
// and exchanges all frames through a packet socket.
func (ns *Namespace) isDrivenBySocket(link netlink.Link) bool {
	addresses, err := dump(func() ([]netlink.Addr, error) { return ns.netlink.AddrList(link, netlink.FAMILY_ALL) })
	if err != nil || slices.ContainsFunc(addresses, func(a netlink.Addr) bool { return a.IP.IsGlobalUnicast() }) {
		return false
	}
	var sockets []byte
	err = ns.inside(func() (err error) {
		sockets, err = os.ReadFile("/proc/thread-self/net/packet") // gVisor needs a kernel that has thread-self
		return err
	})
	if err != nil {
		return false
	}
	const protocolColumn, linkColumn = 3, 4
	allProtocols, index := fmt.Sprintf("%04x", unix.ETH_P_ALL), strconv.Itoa(link.Attrs().Index)
	for line := range strings.Lines(string(sockets)) {
		columns := strings.Fields(line)
		if len(columns) > linkColumn && columns[protocolColumn] == allProtocols && columns[linkColumn] == index {
			return true
		}
	}
	return false
}

package datapath

import (
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
)

// Announcement is a gratuitous ARP or an unsolicited neighbour advertisement.
type Announcement struct {
	Addr      netip.Addr
	Forwarded bool
}

// Announcements lists those that were sent from a MAC, oldest first.
func (d *Datapath) Announcements(mac string) []Announcement {
	d.capture.flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.announcements[mac])
}

// hear notes announcements, and does vRouter's part for a routed network.
func (d *Datapath) hear(linkIndex int, f neighbourFrame) {
	d.mu.Lock()
	n := d.networkOfBridge[linkIndex]
	routed := n != nil && n.routed
	d.mu.Unlock()

	if f.isAnnouncement() && (n != nil || d.facesPods(linkIndex)) {
		d.noteAnnouncement(f, n != nil)
	}
	switch {
	case !routed || slices.Equal(f.source, gatewayMAC):
	case f.isQuestion() && slices.Contains(n.gateways, f.target): // the gateway's kernel answers
	case f.isQuestion() && n.holds(f.target):
		d.capture.send(linkIndex, f.answer(gatewayMAC))
	case f.multicast && (f.target.Is4() || n.hasIPv6):
		d.flood(n, f)
	}
}

// facesPods reports whether a link is the first on which a pod's frame is
// heard: the trunk, or a veth into another namespace.
func (d *Datapath) facesPods(linkIndex int) bool {
	link, err := netlink.LinkByIndex(linkIndex)
	if err != nil {
		return true // only the pods' links come and go
	}
	return link.Attrs().Name == d.trunk || link.Type() == "veth" && link.Attrs().NetNsID >= 0
}

// noteAnnouncement counts a frame once, although a forwarded one is heard twice.
func (d *Datapath) noteAnnouncement(f neighbourFrame, onBridge bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	mac := f.source.String()
	list := d.announcements[mac]
	if last := len(list) - 1; onBridge && last >= 0 && list[last] == (Announcement{Addr: f.target}) {
		list = list[:last]
	}
	d.announcements[mac] = append(list, Announcement{Addr: f.target, Forwarded: onBridge})
}

// flood sends a frame to every port of the network but its sender.
func (d *Datapath) flood(n *network, f neighbourFrame) {
	sender := f.source.String()
	var linkIndexes []int
	d.mu.Lock()
	for _, m := range d.joined {
		if d.networks[m.Network] == n && m.MAC != sender {
			linkIndexes = append(linkIndexes, m.link.Attrs().Index)
		}
	}
	d.mu.Unlock()
	for _, index := range linkIndexes {
		d.capture.send(index, f.raw)
	}
}

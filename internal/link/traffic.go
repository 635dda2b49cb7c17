package link

import "github.com/vishvananda/netlink"

// Counts are the kernel's for one direction of a link.
type Counts struct {
	Packets, Bytes uint64
	Errors         uint64 // packets that the link has dropped or found faulty
}

// Traffic is what a pod has sent and received since its link was made.
type Traffic struct {
	Sent, Received Counts
}

// trafficOf goes by the host's end. The host's end of a veth receives what the pod
// sends. In nested mode it is a VLAN link, which sends that on.
func trafficOf(hostEnd netlink.Link) Traffic {
	s := hostEnd.Attrs().Statistics
	if s == nil {
		return Traffic{}
	}
	in := Counts{Packets: s.RxPackets, Bytes: s.RxBytes, Errors: s.RxErrors + s.RxDropped}
	out := Counts{Packets: s.TxPackets, Bytes: s.TxBytes, Errors: s.TxErrors + s.TxDropped}
	if hostEnd.Type() == "vlan" {
		return Traffic{Sent: out, Received: in}
	}
	return Traffic{Sent: in, Received: out}
}

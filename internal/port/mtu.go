package port

import (
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
)

// FabricLink is the node's way into the fabric. Its MTU is the fabric's.
const FabricLink = "vhost0"

// What Contrail's tunnels add to a packet. Which one carries it is up to the two nodes, for each route.
const (
	LeastOverhead = 28 // MPLS over GRE, of a routed packet
	MostOverhead  = 50 // VXLAN, or MPLS over UDP of a bridged frame with a control word
)

// Sizes are the largest packets of a pod.
type Sizes struct {
	MTU       int // of both ends of its link, and so what it can receive
	SendLimit int // 0, or less than MTU
}

// Sizes follow from the config's "mtu" or, without one, from the node's links.
func (n *Node) Sizes() (Sizes, error) {
	if n.Config.MTU != 0 {
		return Sizes{MTU: n.Config.MTU}, nil
	}
	return n.kind.sizes()
}

// sizes limit only what the pod sends. The link keeps the usual MTU, since older pods and
// VMs send packets of that size, and a veth drops what is larger than its MTU.
func (veth) sizes() (Sizes, error) {
	sizes := Sizes{MTU: netconf.UsualMTU}
	fabric, err := link.HostMTU(FabricLink)
	if fits := fabric - MostOverhead; fits > 0 && fits < sizes.MTU {
		sizes.SendLimit = fits
	}
	return sizes, err
}

// sizes follow the parent link, since the node cannot see the MTU of the hypervisor's fabric.
func (n nested) sizes() (Sizes, error) {
	parent, err := link.HostMTU(n.parent)
	return Sizes{MTU: min(parent, netconf.UsualMTU)}, err
}

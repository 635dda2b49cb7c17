package diagnose

import (
	"cmp"
	"fmt"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/port"
)

// checkMTU compares what a new pod would send with what the node's own link carries.
func (c *checkup) checkMTU(n *port.Node) {
	carrier, least, most := port.FabricLink, port.LeastOverhead, port.MostOverhead
	ifMissing := "check that vRouter has brought that link up"
	if n.Config.VIFType == netconf.Macvlan {
		carrier, least, most = n.Config.ParentInterface, 0, 0
		ifMissing = `correct "parent-interface"`
	}
	carries, linkErr := link.HostMTU(carrier)
	sizes, sizesErr := n.Sizes()
	sends := cmp.Or(sizes.SendLimit, sizes.MTU)
	set := fmt.Sprintf(`"mtu" is %d, and %s carries %d`, sends, carrier, carries)
	advice := fmt.Sprintf(`remove "mtu", also from a chained tuning, or set it to %d`, carries-most)
	switch err := cmp.Or(linkErr, sizesErr); {
	case err != nil:
		c.fail("mtu", err, "run this as root on the node")
	case carries == 0:
		c.warn("mtu", fmt.Sprintf("the node has no %s, so it is unknown what size of packet reaches other nodes", carrier), ifMissing)
	case sends > carries-least:
		c.fail("mtu", fmt.Errorf("%s, so a pod's full-size packets to other nodes are lost", set), advice)
	case sends > carries-most:
		c.warn("mtu", set+", which is too little for VXLAN and for bridged traffic", advice)
	default:
		c.pass("mtu", "pods send up to %d bytes, which fit the %d of %s", sends, carries, carrier)
	}
}

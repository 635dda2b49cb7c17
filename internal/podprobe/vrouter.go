package podprobe

import (
	"fmt"

	"github.com/vishvananda/netlink"
)

// vRouterMAC is what every vRouter answers ARP for a gateway with.
const vRouterMAC = "00:00:5e:00:01:00"

// checkIsVRouter tells a gateway that has just answered from that of another plugin,
// whose config the runtime has picked before ours.
func checkIsVRouter(g gateway) error {
	neighbours, err := netlink.NeighList(0, netlink.FAMILY_V4)
	if err != nil {
		return fmt.Errorf("read the pod's neighbours: %w", err)
	}
	for _, neighbour := range neighbours {
		if mac := neighbour.HardwareAddr.String(); neighbour.IP.Equal(g.address.AsSlice()) && mac != vRouterMAC {
			return fmt.Errorf("%s answers, but from %s, which is no vRouter's MAC: the pod has another plugin's network; "+
				"run opencontrail doctor on the pod's node to see which config the runtime picks", g, mac)
		}
	}
	return nil
}

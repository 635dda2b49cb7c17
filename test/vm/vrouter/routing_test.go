//go:build vrouter

package vrouter

import (
	"errors"
	"net"
	"os"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

// routeThroughVhost makes both nodes route as Kubernetes nodes do, until the test ends. They forward,
// and know a MAC for their default router, which does not exist here. They get no route for the pods.
func routeThroughVhost(t *testing.T) {
	t.Helper()
	for _, m := range bothNodes {
		_, err := setRouting(m, true)
		testbed.Must(t, err)
		t.Cleanup(func() {
			_, err := setRouting(m, false)
			testbed.Must(t, err)
		})
	}
}

var setRouting = onEitherNode("setRouting", func(on bool) (nothing, error) {
	vhost, err := netlink.LinkByName("vhost0")
	if err != nil {
		return nothing{}, err
	}
	router := &netlink.Neigh{
		LinkIndex: vhost.Attrs().Index, State: netlink.NUD_PERMANENT,
		IP: net.ParseIP(fabricRouter), HardwareAddr: net.HardwareAddr{2, 0, 0, 0, 0, 0xfe},
	}
	const forwarding = "/proc/sys/net/ipv4/ip_forward"
	if on {
		return nothing{}, errors.Join(netlink.NeighSet(router), os.WriteFile(forwarding, []byte("1"), 0))
	}
	return nothing{}, errors.Join(netlink.NeighDel(router), os.WriteFile(forwarding, []byte("0"), 0))
})

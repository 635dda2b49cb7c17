package testbed_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

// The network is back well before the kernel would repeat its ARP request.
func TestPingShowsALostARPRequest(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("gateway-wait", "off"))
		web := node.MustPod(t, "web")
		gateway := web.Gateways()[0]
		node.MustAdd(t, web)
		node.AwaitPorts(t)
		host, err := web.HostLink("eth0")
		testbed.Must(t, err)
		bridge, err := netlink.LinkByIndex(host.Attrs().MasterIndex)
		testbed.Must(t, err)
		testbed.Must(t, netlink.LinkSetDown(bridge))

		outcome := make(chan error, 1)
		go func() {
			_, err := web.Ping(gateway, 3*time.Second)
			outcome <- err
		}()
		testbed.Eventually(t, "the ARP request", func() bool {
			neighbours, _ := web.Netlink.NeighList(0, netlink.FAMILY_V4)
			return slices.ContainsFunc(neighbours, func(n netlink.Neigh) bool {
				return n.State != netlink.NUD_NONE && n.IP.Equal(gateway.AsSlice())
			})
		})
		testbed.Must(t, netlink.LinkSetUp(bridge))

		err = <-outcome
		if _, lost := errors.AsType[*testbed.NoReplyError](err); !lost {
			t.Errorf("want no reply, got the error %v", err)
		}
		web.AssertRecovers(t, gateway)
	})
}

package testbed_test

import (
	"errors"
	"os"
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

func TestAwaitFirstShowsALostFirstPing(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
		node.MustAdd(t, web)
		node.MustAdd(t, db)
		ignorePings := func(value string) {
			testbed.Must(t, db.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/icmp_echo_ignore_all", []byte(value), 0) }))
		}
		pinger, err := web.NewPinger(db.IPs()[0])
		testbed.Must(t, err)
		defer pinger.Close()

		ignorePings("1")
		_, errFirst := pinger.Ping(time.Second)
		ignorePings("0")
		_, err = pinger.Ping(10 * time.Second)
		testbed.Must(t, err)
		for _, err := range []error{errFirst, pinger.AwaitFirst(100 * time.Millisecond)} {
			if _, lost := errors.AsType[*testbed.NoReplyError](err); !lost {
				t.Errorf("want no reply to the first ping, got the error %v", err)
			}
		}
	})
}

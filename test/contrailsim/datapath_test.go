package contrailsim_test

import (
	"net"
	"net/netip"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestNetworksAreApart(t *testing.T) {
	t.Parallel()
	opts := testbed.Options{Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd01::/64"), DualStackPods: true},
		{Name: "red", Subnets: []contrailsim.Subnet{{Prefix: netip.MustParsePrefix("10.2.0.0/24"), Gateway: netip.MustParseAddr("10.9.9.9")}}},
	}}}
	testbed.Run(t, opts, func(node *testbed.Node) {
		a, b, red := node.MustPod(t, "a", "blue"), node.MustPod(t, "b", "blue"), node.MustPod(t, "c", "red")
		for _, pod := range []*testbed.Sandbox{a, b, red} {
			node.MustAdd(t, pod)
			pod.AssertReaches(t, pod.Gateways()...)
		}
		a.AssertReaches(t, b.IPs()...)
		a.AssertCannotReach(t, red.IPs()[0], red.Gateways()[0], netip.MustParseAddr(testbed.APIAddress))
	})
}

func TestTrafficNeedsMACPortAndConfig(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		for name, spoil := range map[string]func(*testbed.Sandbox){
			"mac": func(pod *testbed.Sandbox) {
				link, err := pod.Netlink.LinkByName("eth0")
				testbed.Must(t, err)
				testbed.Must(t, pod.Netlink.LinkSetHardwareAddr(link, net.HardwareAddr{2, 0, 0, 0, 0, 1}))
			},
			"port": func(pod *testbed.Sandbox) {
				newClient(t, node.Sim).agent("DELETE /port/"+pod.Pod.Interfaces[0].VMI, "", "200")
			},
			"config": func(pod *testbed.Sandbox) { node.Sim.RemovePod(pod.Pod.UID) },
		} {
			pod := node.MustPod(t, name)
			node.MustAdd(t, pod)
			pod.AssertReaches(t, pod.Gateways()...)
			spoil(pod)
			pod.AssertCannotReach(t, pod.Gateways()...)
		}
	})
}

func TestLinkJoinsWheneverItHasCarrier(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		c := startWithDatapath(t, contrailsim.Options{})
		pod, _ := c.pod(web)
		c.agent("POST /port", portBody(pod, "tap0", 1), "200")
		for range 2 {
			testbed.Must(t, c.Settle())
			veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "peer0"}
			veth.Name = "tap0"
			testbed.Must(t, netlink.LinkAdd(veth))
			joined := func() bool {
				link, err := netlink.LinkByName("tap0")
				return err == nil && link.Attrs().MasterIndex != 0
			}
			testbed.Must(t, netlink.LinkSetUp(veth))
			testbed.Must(t, c.Settle())
			if joined() {
				t.Fatal("a link without carrier is on a bridge")
			}
			testbed.Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "peer0"}}))
			testbed.Eventually(t, "the link is on a bridge", joined)
			testbed.Must(t, netlink.LinkDel(veth))
		}
	})
}

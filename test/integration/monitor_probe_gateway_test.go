package integration

import (
	"errors"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// pingGateway runs the monitor's command in the pod, as helm test does.
func pingGateway(t *testing.T, pod *testbed.Sandbox) (said string, status int) {
	t.Helper()
	out := runProbe(t, pod, "gateway")
	return out.Output(), out.Status
}

func allowPing(t *testing.T, pod *testbed.Sandbox) {
	t.Helper()
	testbed.Must(t, pod.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ping_group_range", []byte("0 0"), 0) }))
}

func TestProbeGatewayReachesBothFamilies(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods}, func(node *testbed.Node) {
		web := attach(t, node, "web")
		allowPing(t, web)
		said, status := pingGateway(t, web)
		const line = "ok: the pod reaches its gateway %s on eth0 and its gateway %s on eth0\n"
		testbed.AssertSame(t, "the output", fmt.Sprintf(line, web.Gateways()[0], web.Gateways()[1]), said)
		testbed.AssertSame(t, "the status", 0, status)
	})
}

func TestProbeGatewayNamesWhatIsWrong(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods}, func(node *testbed.Node) {
		fails := func(pod *testbed.Sandbox, texts ...string) {
			t.Helper()
			said, status := pingGateway(t, pod)
			testbed.AssertSays(t, said, texts...)
			testbed.AssertSame(t, "the status", 1, status)
		}
		fails(node.MustPod(t, "unattached"), "no default route")

		web := attach(t, node, "web")
		fails(web, "ping_group_range must include group 0")

		// One family's answer must not cover for the other's silence.
		allowPing(t, web)
		podEnd, _ := vethEnds(t, web)
		testbed.Must(t, web.Netlink.NeighSet(&netlink.Neigh{
			LinkIndex: podEnd.Attrs().Index, State: unix.NUD_PERMANENT,
			IP: web.Gateways()[1].AsSlice(), HardwareAddr: []byte{2, 0, 0, 0, 0, 1},
		}))
		fails(web, fmt.Sprintf("FAIL: gateway %s on eth0 did not answer", web.Gateways()[1]))
	})
}

func TestProbeGatewayFailsOnAnotherPluginsNetwork(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		pod := node.MustPod(t, "elsewhere")
		namespace, err := os.Open(pod.Netns)
		testbed.Must(t, err)
		defer namespace.Close()
		veth := netlink.NewVeth(netlink.LinkAttrs{Name: "other0", Flags: net.FlagUp, TxQLen: -1})
		veth.PeerName, veth.PeerNamespace = "eth0", netlink.NsFd(namespace.Fd())
		testbed.Must(t, netlink.LinkAdd(veth))
		podEnd, err := pod.Netlink.LinkByName("eth0")
		testbed.Must(t, err)
		address := func(last byte) *netlink.Addr {
			return &netlink.Addr{IPNet: &net.IPNet{IP: net.IPv4(10, 85, 0, last), Mask: net.CIDRMask(24, 32)}}
		}
		testbed.Must(t, errors.Join(
			netlink.AddrAdd(veth, address(1)),
			pod.Netlink.AddrAdd(podEnd, address(2)),
			pod.Netlink.LinkSetUp(podEnd),
			pod.Netlink.RouteAdd(&netlink.Route{Gw: address(1).IP}),
		))
		allowPing(t, pod)
		said, status := pingGateway(t, pod)
		testbed.AssertSays(t, said, "gateway 10.85.0.1 on eth0 answers", "another plugin's network")
		testbed.AssertSame(t, "the status", 1, status)
	})
}

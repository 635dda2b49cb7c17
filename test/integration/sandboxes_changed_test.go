package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// assertSound has each command for people look at a pod, and find nothing to mend.
func assertSound(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	byHand(t, 0, "ports")
	byHand(t, 0, "doctor", "demo/"+s.Pod.Name)
	byHand(t, 0, "repair")
}

func assertDamaged(t *testing.T, s *testbed.Sandbox, says string) {
	t.Helper()
	testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, says)
	testbed.AssertSays(t, byHand(t, 1, "doctor", "demo/"+s.Pod.Name).Stdout, says, "recreate the pod")
}

func removeDefaultRoute(t *testing.T, s *testbed.Sandbox, gateway int) {
	t.Helper()
	testbed.Must(t, s.Netlink.RouteDel(&netlink.Route{Gw: s.Gateways()[gateway].AsSlice()}))
}

// buildEarlierMultus builds a Multus that can move a default route. Releases 4.2.2 to 4.2.4
// look for the old route in a form that their netlink library does not return, and leave it.
var buildEarlierMultus = buildOnce(func() error {
	return goBuild("callers/multus-4.1.4", "-ldflags=-s -w", "-o", cached("multus-4.1.4")+"/", "tool")
})

func TestDefaultRouteThatMultusMovedIsNoDamage(t *testing.T) {
	buildEarlierMultus(t)
	onMultusNode(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node, multus *thinMultus) {
		multus.binary = cached("multus-4.1.4", "multus")
		blue := defineBlue(t, node)
		web := podOnBlue(t, node, "web")
		web.Pod.Networks = fmt.Sprintf(`[{"name": "blue", "default-route": [%q]}]`, web.Gateways()[1])
		multus.configure(t, serveKubernetes(t, blue, web.Pod), "delegates", inline(node.Config.Version("1.0.0")))
		mustRun(t, multus.call("ADD", web))
		testbed.AssertSame(t, "the pod's routes", []string{route("0.0.0.0/0", web.Gateways()[1])}, kernelRoutes(t, web))
		assertSound(t, web)
		mustRun(t, multus.call("CHECK", web))
		mustRun(t, node.Call("CHECK", web))

		removeDefaultRoute(t, web, 1)
		assertDamaged(t, web, "eth0 lacks the default route")
		mustRun(t, multus.call("DEL", web))
		node.AssertClean(t)
	})
}

// sbr gives net1 a default route in a table of its own, which nothing from eth0 can use.
func TestAnotherLinksTableDoesNotHideALostDefaultRoute(t *testing.T) {
	options := testbed.Options{Sim: threeNetworks, Instant: true, Tools: []string{testbed.SBR}}
	onMultusNode(t, options, func(node *testbed.Node, multus *thinMultus) {
		defineBlue(t, node)
		web := podOnBlue(t, node, "web")
		blue := definitionOfBlue(bareConfig.Version("1.0.0").Set("name", "blue").Chain(`{"type": "sbr"}`))
		multus.configure(t, serveKubernetes(t, blue, web.Pod), "delegates", inline(node.Config.Version("1.0.0")))
		mustRun(t, multus.call("ADD", web))
		assertSound(t, web)
		removeDefaultRoute(t, web, 0)
		assertDamaged(t, web, "eth0 lacks the default route")
	})
}

func TestWhatAChainedPluginChangesIsNoDamage(t *testing.T) {
	options := eachFamily
	options.Tools = []string{testbed.Tuning, testbed.SBR}
	onNodeWith(t, options, func(node *testbed.Node) {
		for name, plugin := range map[string]string{
			"own-table": `{"type": "sbr"}`,
			"mtu":       `{"type": "tuning", "mtu": 1300}`,
			"flags":     `{"type": "tuning", "promisc": true, "allmulti": true, "txQLen": 2000}`,
			"ipv6-off":  `{"type": "tuning", "sysctl": {"net.ipv6.conf.IFNAME.disable_ipv6": "1"}}`,
		} {
			t.Run(name, func(t *testing.T) {
				web := node.MustPod(t, name, dualStack)
				installed := node.Config.Version("1.0.0").Chain(plugin)
				node.ReplaceInstalled(t, installed)
				runtime, chain := node.LibCNI(), installed.List()
				_, err := runtime.AddNetworkList(t.Context(), chain, web.Runtime())
				testbed.Must(t, err)
				defer func() { testbed.Must(t, runtime.DelNetworkList(t.Context(), chain, web.Runtime())) }()

				byHand(t, 0, "ports")
				testbed.Must(t, runtime.CheckNetworkList(t.Context(), chain, web.Runtime()))
			})
		}
	})
}

// changedPod is a dual-stack pod whose eth0 another program is about to change.
type changedPod struct {
	*testbed.Sandbox
	t    *testing.T
	eth0 netlink.Link
}

func (p changedPod) removeAddresses() error {
	addresses, err := netlinksafe.Handle{Handle: p.Netlink}.AddrList(p.eth0, netlink.FAMILY_ALL)
	for _, address := range addresses {
		err = errors.Join(err, p.Netlink.AddrDel(p.eth0, &address))
	}
	return err
}

// bindPacketSocket has a socket receive one protocol's frames from eth0, until the test ends.
func (p changedPod) bindPacketSocket(protocol uint16) error {
	return p.Do(func() error {
		socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		p.t.Cleanup(func() { _ = unix.Close(socket) })
		inNetworkOrder := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, protocol))
		return unix.Bind(socket, &unix.SockaddrLinklayer{Protocol: inNetworkOrder, Ifindex: p.eth0.Attrs().Index})
	})
}

// routeThroughTunnel gives the IPv4 default route to another link, and removes the IPv6 one.
func (p changedPod) routeThroughTunnel() error {
	tunnel := netlink.NewVeth(netlink.LinkAttrs{Name: "tun0", Flags: net.FlagUp, TxQLen: -1})
	tunnel.PeerName = "tun1"
	if err := p.Netlink.LinkAdd(tunnel); err != nil {
		return err
	}
	removeDefaultRoute(p.t, p.Sandbox, 1)
	return p.Netlink.RouteReplace(&netlink.Route{LinkIndex: tunnel.Index, Dst: everywhere})
}

// giveMACToMacvtap is Kata's tapNetworkPair.
func (p changedPod) giveMACToMacvtap() error {
	tap := &netlink.Macvtap{Macvlan: netlink.Macvlan{LinkAttrs: netlink.LinkAttrs{Name: "tap0_kata", ParentIndex: p.eth0.Attrs().Index, TxQLen: -1}}}
	return errors.Join(p.Netlink.LinkAdd(tap), p.Netlink.LinkSetHardwareAddr(p.eth0, net.HardwareAddr{2, 0, 0, 0, 0, 7}),
		p.Netlink.LinkSetHardwareAddr(tap, p.eth0.Attrs().HardwareAddr), p.Netlink.LinkSetUp(tap), p.removeAddresses())
}

var everywhere = &net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}

// Each named program is imitated from its source.
func TestOnlyAChangeThatNothingExplainsIsDamage(t *testing.T) {
	onNodeWith(t, eachFamily, func(node *testbed.Node) {
		for name, tc := range map[string]struct {
			change func(changedPod) error
			damage string
		}{
			"route-override": {change: func(p changedPod) error {
				return p.Netlink.RouteReplace(&netlink.Route{LinkIndex: p.eth0.Attrs().Index, Gw: net.IPv4(10, 1, 0, 77)})
			}},
			"tunnel":       {change: changedPod.routeThroughTunnel},
			"kata-macvtap": {change: changedPod.giveMACToMacvtap},
			"gvisor":       {change: func(p changedPod) error { return errors.Join(p.bindPacketSocket(unix.ETH_P_ALL), p.removeAddresses()) }},
			"renamed":      {change: func(p changedPod) error { return p.Netlink.LinkSetName(p.eth0, "uplink") }},

			"no-ipv6-route": {func(p changedPod) error {
				return p.Netlink.RouteDel(&netlink.Route{Gw: p.Gateways()[1].AsSlice()})
			}, "lacks the default route"},
			"unreachable": {func(p changedPod) error {
				return p.Netlink.RouteReplace(&netlink.Route{Type: unix.RTN_UNREACHABLE, Dst: everywhere})
			}, "lacks the default route"},
			"no-addresses": {changedPod.removeAddresses, "lacks the address"},
			"no-addresses-and-an-arp-socket": {func(p changedPod) error {
				return errors.Join(p.bindPacketSocket(unix.ETH_P_ARP), p.removeAddresses())
			}, "lacks the address"},
			"another-mac-under-capture": {func(p changedPod) error {
				return errors.Join(p.bindPacketSocket(unix.ETH_P_ALL), p.Netlink.LinkSetHardwareAddr(p.eth0, net.HardwareAddr{2, 0, 0, 0, 0, 7}))
			}, "has MAC"},
			"guest-on-a-link-that-is-down": {func(p changedPod) error {
				return errors.Join(p.giveMACToMacvtap(), p.Netlink.LinkSetDown(p.eth0))
			}, "no carrier"},
		} {
			t.Run(name, func(t *testing.T) {
				web := node.MustPod(t, name, dualStack)
				node.MustAdd(t, web)
				defer func() { testbed.Must(t, node.Del(web)) }()
				eth0, _ := vethEnds(t, web)
				testbed.Must(t, tc.change(changedPod{web, t, eth0}))
				if tc.damage == "" {
					assertSound(t, web)
				} else {
					assertDamaged(t, web, tc.damage)
				}
			})
		}
	})
}

func TestAnotherLinksDefaultRouteExcusesOnlyItsLike(t *testing.T) {
	onNodeWith(t, eachFamily, func(node *testbed.Node) {
		addDefault := func(pod *testbed.Sandbox, to *net.IPNet) {
			other := netlink.NewVeth(netlink.LinkAttrs{Name: "net1", Flags: net.FlagUp, TxQLen: -1})
			other.PeerName = "peer"
			testbed.Must(t, pod.Netlink.LinkAdd(other))
			testbed.Must(t, pod.Netlink.RouteAdd(&netlink.Route{LinkIndex: other.Index, Dst: to, Priority: 2000}))
		}
		everywhereInIPv6 := &net.IPNet{IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)}

		// A router's advertisement gives another link an IPv6 default route.
		web := attach(t, node, "web")
		addDefault(web, everywhereInIPv6)
		removeDefaultRoute(t, web, 0)
		assertDamaged(t, web, "lacks the default route")
		testbed.Must(t, node.Del(web))

		db := node.MustPod(t, "db", dualStack)
		node.MustAdd(t, db)
		addDefault(db, everywhereInIPv6)
		eth0, _ := vethEnds(t, db)
		routes, err := db.Netlink.RouteList(eth0, netlink.FAMILY_V6)
		testbed.Must(t, err)
		for _, route := range routes {
			testbed.Must(t, db.Netlink.RouteDel(&route))
		}
		assertDamaged(t, db, "lacks the route")
	})
}

func TestPodWithOnlyIPv6IsDamagedOnceThatIsOff(t *testing.T) {
	onNodeWith(t, eachFamily, func(node *testbed.Node) {
		web := node.MustPod(t, "web", six)
		node.MustAdd(t, web)
		testbed.Must(t, web.Do(func() error { return os.WriteFile("/proc/sys/net/ipv6/conf/eth0/disable_ipv6", []byte("1"), 0) }))
		assertDamaged(t, web, "lacks the address")
	})
}

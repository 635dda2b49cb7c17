package integration

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func setFabricMTU(t *testing.T, mtu int) {
	t.Helper()
	vhost, err := netlink.LinkByName(contrailsim.VHost)
	testbed.Must(t, err)
	testbed.Must(t, netlink.LinkSetMTU(vhost, mtu))
}

// largestTo asks a pod's kernel for the largest packet that it would send to an address.
func largestTo(t *testing.T, s *testbed.Sandbox, to netip.Addr) (mtu int) {
	t.Helper()
	level, option := unix.IPPROTO_IP, unix.IP_MTU
	if to.Is6() {
		level, option = unix.IPPROTO_IPV6, unix.IPV6_MTU
	}
	conn := dialUDP(t, s, netip.AddrPortFrom(to, 9))
	raw, err := conn.SyscallConn()
	testbed.Must(t, err)
	testbed.Must(t, raw.Control(func(fd uintptr) { mtu, err = unix.GetsockoptInt(int(fd), level, option) }))
	testbed.Must(t, err)
	return mtu
}

func dialUDP(t *testing.T, s *testbed.Sandbox, to netip.AddrPort) (conn *net.UDPConn) {
	t.Helper()
	testbed.Must(t, s.Do(func() (err error) {
		conn, err = net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to))
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestAPodSendsWhatFitsTheFabric(t *testing.T) {
	onEachSource(t, func(t *testing.T, node *testbed.Node, from source) {
		for _, c := range []struct {
			name                    string
			fabric, set, ipv4, ipv6 int
		}{
			{"usual", 1500, 0, 1450, 1450},
			{"jumbo", 9000, 0, 1500, 1500},
			{"small", 1300, 0, 1250, 1280},
			{"set", 1500, 1468, 1468, 1468},
		} {
			setFabricMTU(t, c.fabric)
			s := from.container(t, node, c.name, "dual")
			call := node.Call("ADD", s)
			if c.set != 0 {
				with(call, "mtu", c.set)
			}
			added := mustRun(t, call)
			for _, ip := range added.IPs {
				own, _ := netip.AddrFromSlice(ip.Address.IP)
				own = own.Unmap()
				want, far := c.ipv4, netip.MustParseAddr("198.51.100.1")
				if own.Is6() {
					want, far = c.ipv6, netip.MustParseAddr("2001:db8::1")
				}
				testbed.AssertSame(t, c.name+": the largest packet to a neighbour of "+own.String(), want, largestTo(t, s, own.Next()))
				testbed.AssertSame(t, c.name+": the largest packet to "+far.String(), want, largestTo(t, s, far))
			}
			testbed.Must(t, node.Check(s, added))
		}
	})
}

func TestAPodStillReceivesAnOlderPodsFullSizePacket(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		older, web := node.MustPod(t, "older"), node.MustPod(t, "web")
		mustRun(t, with(node.Call("ADD", older), "mtu", 1500))
		added := node.MustAdd(t, web)
		testbed.AssertSame(t, "the result's MTUs", []int{1500, 1450}, []int{added.Interfaces[0].Mtu, added.Routes[0].MTU})

		at := netip.AddrPortFrom(web.IPs()[0], 7000)
		var listener *net.UDPConn
		testbed.Must(t, web.Do(func() (err error) {
			listener, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
			return err
		}))
		defer listener.Close()
		datagram := make([]byte, 1500-28)
		_, err := dialUDP(t, older, at).Write(datagram)
		testbed.Must(t, errors.Join(err, listener.SetDeadline(time.Now().Add(10*time.Second))))
		size, err := listener.Read(datagram)
		testbed.Must(t, err)
		testbed.AssertSame(t, "bytes received", len(datagram), size)
	})
}

func TestTwoLinksOnOneSubnetEachKeepTheirLimitedRoute(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks}, func(node *testbed.Node) {
		web := node.MustPod(t, "web", "pods", "blue", "blue")
		node.MustAdd(t, web)
		for i, name := range []string{"eth0", "eth1", "eth2"} {
			link, err := web.Netlink.LinkByName(name)
			testbed.Must(t, err)
			subnet := web.Pod.Interfaces[i].Addresses[0].Prefix.Masked().String()
			routes, err := web.Netlink.RouteList(link, netlink.FAMILY_V4)
			testbed.Must(t, err)
			if !slices.ContainsFunc(routes, func(r netlink.Route) bool { return r.Dst.String() == subnet && r.MTU == 1450 }) {
				t.Errorf("%s has no route to %s with the MTU 1450: %v", name, subnet, routes)
			}
		}
	})
}

func TestAChainedTuningsMTUCountsAsSet(t *testing.T) {
	t.Parallel()
	for _, from := range []source{"agent", "standalone"} {
		t.Run(string(from), func(t *testing.T) {
			opts := testbed.Options{Sim: ipv6Networks, Tools: []string{"github.com/containernetworking/plugins/plugins/meta/tuning"}}
			onNodeWith(t, opts, func(node *testbed.Node) {
				s := from.container(t, node, "web", "dual")
				chain := node.Config.Chain(`{"type": "tuning", "mtu": 1400}`)
				node.ReplaceInstalled(t, chain)
				_, err := node.LibCNI().AddNetworkList(context.Background(), chain.List(), s.Runtime())
				testbed.Must(t, err)
				testbed.AssertSame(t, "the largest packet", 1400, largestTo(t, s, netip.MustParseAddr("198.51.100.1")))
			})
		})
	}
}

func TestCheckFindsALinkThatIsSmallerThanItsRoutes(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web := node.MustPod(t, "web")
		added := node.MustAdd(t, web)
		podEnd, _ := vethEnds(t, web)
		testbed.Must(t, web.Netlink.LinkSetMTU(podEnd, 1400))
		testbed.AssertCNIError(t, node.Check(web, added), testbed.CodeDrifted, "1400", "1450", `"mtu"`)
	})
}

func TestDoctorComparesTheMTUWithTheFabric(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.AssertSays(t, doctor(t, node, 0).with("ok").of("mtu"), "1450", "1500", "vhost0")
		for _, c := range []struct {
			fabric, mtu, exit int
			status            string
		}{
			{1500, 1450, 0, "ok"}, {1500, 1451, 0, "warn"}, {1500, 1472, 0, "warn"}, {1500, 1473, 1, "fail"}, {9000, 8950, 0, "ok"},
		} {
			setFabricMTU(t, c.fabric)
			node.Configure(t, node.Config.With("mtu", c.mtu))
			testbed.AssertSays(t, doctor(t, node, c.exit).with(c.status).of("mtu"), strconv.Itoa(c.mtu), strconv.Itoa(c.fabric))
		}
		testbed.Must(t, netlink.LinkDel(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: contrailsim.VHost}}))
		testbed.AssertSays(t, doctor(t, node, 0).with("warn").of("mtu"), "no vhost0", "unknown")
	})
}

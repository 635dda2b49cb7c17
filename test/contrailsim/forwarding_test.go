package contrailsim_test

import (
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/linkup"
	"github.com/opencontrail/cni/test/testbed"
)

// These tests wire their pods by hand, so that what the plugin sends has no part in them.

const vRouterMAC = "00:00:5e:00:01:00"

func onNetwork(t *testing.T, mode contrailsim.Forwarding, body func(*testbed.Node)) {
	t.Parallel()
	network := contrailsim.Network{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd01::/64"), DualStackPods: true}
	sim := contrailsim.Options{Networks: []contrailsim.Network{network}, PodForwarding: mode}
	testbed.Run(t, testbed.Options{Sim: sim, Instant: true, NoInstall: true}, body)
}

type wiredPod struct {
	*testbed.Sandbox
	t     *testing.T
	sim   *contrailsim.Sim
	mac   string
	index int // of its eth0
}

// wire makes a pod whose link is up and has its addresses, but is not plugged.
func wire(t *testing.T, node *testbed.Node, name string) wiredPod {
	t.Helper()
	sandbox := node.MustPod(t, name)
	iface := sandbox.Pod.Interfaces[0]
	mac, err := net.ParseMAC(iface.MAC)
	testbed.Must(t, err)
	netns, err := unix.Open(sandbox.Netns, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	testbed.Must(t, err)
	defer unix.Close(netns)
	veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "eth0", PeerHardwareAddr: mac, PeerNamespace: netlink.NsFd(netns)}
	veth.Name, veth.Flags = "tap"+name, net.FlagUp
	testbed.Must(t, netlink.LinkAdd(veth))
	eth0, err := sandbox.Netlink.LinkByName("eth0")
	testbed.Must(t, err)
	testbed.Must(t, sandbox.Netlink.LinkSetUp(eth0))
	for _, address := range iface.Addresses {
		addr, err := netlink.ParseAddr(address.Prefix.String())
		testbed.Must(t, err)
		addr.Flags = unix.IFA_F_NODAD
		testbed.Must(t, sandbox.Netlink.AddrAdd(eth0, addr))
	}
	testbed.Must(t, linkup.Await(&netlink.Handle{}, veth.Name))
	testbed.Must(t, linkup.Await(sandbox.Netlink, "eth0"))
	return wiredPod{sandbox, t, node.Sim, iface.MAC, eth0.Attrs().Index}
}

func (p wiredPod) plug() wiredPod {
	p.t.Helper()
	newClient(p.t, p.sim).agent("POST /port", portBody(p.Pod, "tap"+p.Pod.Name, 1), "200")
	testbed.Must(p.t, p.sim.Settle())
	return p
}

// announce sends a gratuitous ARP and an unsolicited neighbour advertisement.
func (p wiredPod) announce() {
	p.t.Helper()
	ipv4, ipv6 := p.IPs()[0], p.IPs()[1]
	testbed.Must(p.t, p.Netlink.NeighSet(&netlink.Neigh{LinkIndex: p.index, IP: ipv4.AsSlice(), Flags: netlink.NTF_USE}))
	testbed.Must(p.t, p.Netlink.NeighDel(&netlink.Neigh{LinkIndex: p.index, IP: ipv4.AsSlice()}))

	mac, err := net.ParseMAC(p.mac)
	testbed.Must(p.t, err)
	const advertisement, override, targetMAC = 136, 0x20, 2
	message := slices.Concat([]byte{advertisement, 0, 0, 0, override, 0, 0, 0}, ipv6.AsSlice(), []byte{targetMAC, 1}, mac)
	testbed.Must(p.t, p.Do(func() error {
		fd, err := unix.Socket(unix.AF_INET6, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_ICMPV6)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		if err := unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_MULTICAST_HOPS, 255); err != nil {
			return err
		}
		source := unix.PktInfo6(&unix.Inet6Pktinfo{Addr: ipv6.As16(), Ifindex: uint32(p.index)})
		return unix.Sendmsg(fd, message, source, &unix.SockaddrInet6{Addr: netip.IPv6LinkLocalAllNodes().As16()}, 0)
	}))
	testbed.Must(p.t, p.sim.Settle())
}

// assertKnows checks the MAC at which the pod takes each address to be.
func (p wiredPod) assertKnows(addrs []netip.Addr, want string) {
	p.t.Helper()
	neighbours, err := p.Netlink.NeighList(p.index, netlink.FAMILY_ALL)
	testbed.Must(p.t, err)
	known := map[string]string{}
	for _, n := range neighbours {
		known[n.IP.String()] = n.HardwareAddr.String()
	}
	for _, addr := range addrs {
		testbed.AssertSame(p.t, "the MAC of "+addr.String(), want, known[addr.String()])
	}
}

func TestL3RoutesBetweenPodsUntilOneAnnouncesItself(t *testing.T) {
	onNetwork(t, contrailsim.L3, func(node *testbed.Node) {
		a, b := wire(t, node, "a").plug(), wire(t, node, "b").plug()
		a.AssertReaches(t, b.IPs()...)
		b.AssertReaches(t, b.Gateways()...) // asking for the gateway poisons nobody
		a.assertKnows(b.IPs(), vRouterMAC)
		b.assertKnows(a.IPs(), vRouterMAC)

		b.announce()
		a.assertKnows(b.IPs(), b.mac)
		a.AssertCannotReach(t, b.IPs()...)
		b.AssertReaches(t, b.Gateways()...)
	})
}

// ADD ends once the gateway answers. If pods were bridged for even a moment after that,
// a neighbour could learn the new pod's own MAC, and lose it.
func TestL3NeverBridgesAPortThatIsJoining(t *testing.T) {
	onNetwork(t, contrailsim.L3, func(node *testbed.Node) {
		pod := wire(t, node, "a")
		events := make(chan netlink.LinkUpdate, 100)
		testbed.Must(t, netlink.LinkSubscribe(events, t.Context().Done()))
		pod.plug()

		// The bridge reports each change of a port, and forwards for one that is up.
		var first *netlink.Protinfo
		testbed.Eventually(t, "the bridge to forward for the port", func() bool {
			for first == nil && len(events) > 0 {
				if link := (<-events).Attrs(); link.Name == "tapa" && link.OperState == netlink.OperUp {
					first = link.Protinfo
				}
			}
			return first != nil
		})
		testbed.AssertSame(t, "the port was isolated from the start", true, first.Isolated)
	})
}

// The real cluster lost 6.3 s and 7.2 s. Linux probes a doubtful entry after 5 s.
func TestL3AnswersTheProbeOfAPoisonedNeighbour(t *testing.T) {
	onNetwork(t, contrailsim.L3, func(node *testbed.Node) {
		a, b := wire(t, node, "a").plug(), wire(t, node, "b").plug()
		a.AssertReaches(t, b.IPs()[0])
		b.announce()
		a.assertKnows(b.IPs()[:1], b.mac)
		testbed.Must(t, a.PingUntilAnswered(b.IPs()[0], 7500*time.Millisecond))
	})
}

func TestL3NeedsNoAnnouncementOfAReusedAddress(t *testing.T) {
	onNetwork(t, contrailsim.L3, func(node *testbed.Node) {
		a, old := wire(t, node, "a").plug(), wire(t, node, "old").plug()
		a.AssertReaches(t, old.IPs()...)
		node.Sim.RemovePod(old.Pod.UID)
		wire(t, node, "new").plug()
		a.AssertReaches(t, old.IPs()...)
	})
}

func TestL2L3NeedsAnAnnouncementAfterThePortForwards(t *testing.T) {
	onNetwork(t, contrailsim.L2L3, func(node *testbed.Node) {
		a, old := wire(t, node, "a").plug(), wire(t, node, "old").plug()
		a.AssertReaches(t, slices.Concat(old.IPs(), a.Gateways())...)
		node.Sim.RemovePod(old.Pod.UID)

		heir := wire(t, node, "heir")
		heir.announce()
		heir.plug()
		a.assertKnows(heir.IPs(), old.mac)
		heir.announce()
		a.AssertReaches(t, heir.IPs()...)

		ipv4, ipv6 := heir.IPs()[0], heir.IPs()[1]
		want := []contrailsim.Announcement{{Addr: ipv4}, {Addr: ipv6}, {Addr: ipv4, Forwarded: true}, {Addr: ipv6, Forwarded: true}}
		if got := node.Sim.Announcements(heir.mac); !slices.Equal(got, want) {
			t.Errorf("got the announcements %v, want %v", got, want)
		}
		testbed.AssertSame(t, "the announcements of a pod that only asked", 0, len(node.Sim.Announcements(a.mac)))
	})
}

func TestL2HasNoGateway(t *testing.T) {
	onNetwork(t, contrailsim.L2, func(node *testbed.Node) {
		a, b := wire(t, node, "a").plug(), wire(t, node, "b").plug()
		a.AssertReaches(t, b.IPs()...)
		a.AssertCannotReach(t, a.Gateways()...)
	})
}

func TestAChangeOfModeReachesPluggedPorts(t *testing.T) {
	onNetwork(t, contrailsim.L3, func(node *testbed.Node) {
		a, b := wire(t, node, "a").plug(), wire(t, node, "b").plug()
		testbed.Must(t, node.Sim.SetForwarding(a.Pod.Interfaces[0].NetworkID, contrailsim.L2L3))
		testbed.Must(t, node.Sim.Settle())
		a.AssertReaches(t, b.IPs()...)
		a.assertKnows(b.IPs(), b.mac)
	})
}

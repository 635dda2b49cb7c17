package integration

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/linkup"
	"github.com/opencontrail/cni/test/testbed"
)

func TestPublishLeadsNoOtherMachineToALinkLocalAddress(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("blue", publishedWeb)
		web.setUp(t)
		linkLocal := netlink.NewIPNet(net.ParseIP("169.254.0.3"))
		testbed.Must(t, n.outside.Netlink.RouteAdd(&netlink.Route{Dst: linkLocal, Gw: net.ParseIP("198.51.100.1")}))
		reached := listenUDP(t, web.Do, 54)

		// The node's own datagram comes last, so the other machine's would have arrived before it.
		sendUDP(t, n.outside.Do, "169.254.0.3:54", "from outside")
		n.assertServes(web.Sandbox)
		sendUDP(t, onTheNode, "169.254.0.3:54", "from the node")
		testbed.AssertSame(t, "the first datagram to arrive", "from the node", reached())
	})
}

func TestAPortPublishedOnLoopbackServesOnlyTheNode(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("blue", `[{"container_port": 54, "host_ip": "127.0.0.1", "host_port": 5454, "protocol": "udp", "range": 1},
			{"container_port": 54, "host_ip": "", "host_port": 5455, "protocol": "udp", "range": 1}]`)
		web.setUp(t)
		reached := listenUDP(t, web.Do, 54)
		routeLoopback(t, n.outside, "wire", "198.51.100.1")

		sendUDP(t, n.outside.Do, "127.0.0.1:5454", "for the node's loopback")
		sendUDP(t, n.outside.Do, "198.51.100.1:5455", "for the node's address")
		testbed.AssertSame(t, "the first datagram to arrive", "for the node's address", reached())
		sendUDP(t, onTheNode, "127.0.0.1:5454", "from the node")
		testbed.AssertSame(t, "the next datagram", "from the node", reached())
	})
}

// The simulator passes on every frame, as vRouter does while its agent is stopped. A nested node's link has another name.
func TestAHostPortKeepsNeighboursOffTheNodesLoopback(t *testing.T) {
	t.Parallel()
	for _, link := range []string{"vhost0", "ens3"} {
		t.Run(link, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, n *hostPortNode) {
				web, neighbour := n.MustPod(t, "web"), attach(t, n.Node, "neighbour")
				if link != "vhost0" {
					renameLink(t, "vhost0", link)
				}
				setSysctl(t, "ipv4/conf/all/rp_filter", "0") // that would drop a forged source too
				setSysctl(t, "ipv4/conf/"+link+"/rp_filter", "0")
				mustRun(t, n.mapping("ADD", web, webPorts))
				reached := listenUDP(t, onTheNode, 54)
				routeLoopback(t, neighbour, "eth0", "10.1.0.100")

				sendUDP(t, neighbour.Do, "127.0.0.1:54", "to loopback")
				raise(t, neighbour.Netlink, "eth0", "127.0.0.2/32")
				testbed.Must(t, neighbour.Do(func() error {
					return writeUDP(&net.UDPAddr{IP: net.ParseIP("127.0.0.2")}, "10.1.0.100:54", "from loopback")
				}))
				sendUDP(t, neighbour.Do, "10.1.0.100:54", "ordinary")
				testbed.AssertSame(t, "the first datagram to arrive", "ordinary", reached())
			})
		})
	}
}

// A nested node has no vhost0 to compare the route with. Rules for the link lo would cut the node off from itself.
func TestAHostPortThatLeadsToTheNodeItselfChangesNothing(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		web := n.MustPod(t, "web")
		renameLink(t, "vhost0", "ens3")
		raise(t, &netlink.Handle{}, "fabric", web.IPs()[0].String()+"/32")
		testbed.AssertCNIError(t, run(n.mapping("ADD", web, webPorts)), testbed.CodeUnsatisfied, "is also an address of the node itself")
		n.assertNothingLeft()
	})
}

func TestTheNodeDoesNotForwardForAHostPortThatFailed(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		replacePortmap(t, `[ $CNI_COMMAND = ADD ] && exit 1; exec $real`)
		testbed.AssertSays(t, fmt.Sprint(run(n.mapping("ADD", n.MustPod(t, "web"), webPorts))), "map the host ports")
		testbed.AssertSame(t, "ip_forward", "0\n", readFile(t, "/proc/sys/net/ipv4/ip_forward"))
	})
}

func renameLink(t *testing.T, from, to string) {
	t.Helper()
	link, err := netlinksafe.LinkByName(from)
	testbed.Must(t, err)
	testbed.Must(t, netlink.LinkSetDown(link))
	testbed.Must(t, netlink.LinkSetName(link, to))
	testbed.Must(t, netlink.LinkSetUp(link))
	testbed.Must(t, linkup.Await(&netlink.Handle{}, to))
}

// routeLoopback has a sandbox send its packets for 127.0.0.1 to a gateway.
func routeLoopback(t *testing.T, s *testbed.Sandbox, link, gateway string) {
	t.Helper()
	loopback := raise(t, s.Netlink, "lo")
	address, err := netlink.ParseAddr("127.0.0.1/8")
	testbed.Must(t, err)
	testbed.Must(t, s.Netlink.AddrDel(loopback, address))
	testbed.Must(t, s.Do(func() error {
		return os.WriteFile("/proc/sys/net/ipv4/conf/"+link+"/route_localnet", []byte("1"), 0o644)
	}))
	testbed.Must(t, s.Netlink.RouteAdd(&netlink.Route{Dst: netlink.NewIPNet(address.IP), Gw: net.ParseIP(gateway)}))
}

func onTheNode(do func() error) error { return do() }

// listenUDP returns a function that waits for the next datagram.
func listenUDP(t *testing.T, in func(func() error) error, port int) func() string {
	t.Helper()
	var socket *net.UDPConn
	testbed.Must(t, in(func() (err error) {
		socket, err = net.ListenUDP("udp4", &net.UDPAddr{Port: port})
		return err
	}))
	t.Cleanup(func() { socket.Close() })
	return func() string {
		text := make([]byte, 64)
		testbed.Must(t, socket.SetDeadline(time.Now().Add(10*time.Second)))
		n, err := socket.Read(text)
		testbed.Must(t, err)
		return string(text[:n])
	}
}

func sendUDP(t *testing.T, in func(func() error) error, address, text string) {
	t.Helper()
	testbed.Must(t, in(func() error { return writeUDP(nil, address, text) }))
}

func writeUDP(from *net.UDPAddr, address, text string) error {
	conn, err := net.DialUDP("udp", from, net.UDPAddrFromAddrPort(netip.MustParseAddrPort(address)))
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte(text))
	return err
}

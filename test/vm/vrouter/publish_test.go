//go:build vrouter

package vrouter

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const unpublishedPort = servedPort + 1

// publisher is a standalone container on node1 that publishes servedPort, and also serves unpublishedPort.
type publisher struct {
	placedPod
	config   testbed.Config
	hostPort netip.AddrPort
}

func newPublisher(t *testing.T, name, network string, hostPort uint16) publisher {
	t.Helper()
	mappings := fmt.Sprintf(`[{"hostPort": %d, "containerPort": %d}, {"hostPort": %[1]d, "containerPort": %d, "protocol": "udp"}]`, hostPort, servedPort)
	p := publisher{
		placedPod: node1.newSandbox(t, contrailsim.Pod{Name: name}),
		config:    standaloneOn(network).With("project", "default-domain:publishers").Set("runtimeConfig.portMappings", json.RawMessage(mappings)),
		hostPort:  netip.AddrPortFrom(node1.vhost.Addr(), hostPort),
	}
	p.serve(t, servedPort)
	p.serve(t, unpublishedPort)
	t.Cleanup(func() { p.call(t, "DEL") })
	return p
}

func (p publisher) call(t *testing.T, verb string) (addrs []netip.Addr) {
	t.Helper()
	result, err := p.run(verb, p.config)
	testbed.Must(t, err)
	if verb == "ADD" {
		addrs = testbed.AddressesIn(result)
	}
	return addrs
}

func (p publisher) assertServes(t *testing.T) {
	t.Helper()
	for _, from := range []*machine{node2, node1} {
		got, err := echoTCP(from, probe{To: p.hostPort, Bytes: megabyte, Within: replyWithin})
		testbed.Must(t, err)
		testbed.AssertSame(t, "who answers "+from.name, p.Name, got.Server)
		testbed.AssertSame(t, "the SYNs that "+from.name+" sent again", 0, got.SYNsResent)
		size, err := sendDatagram(from, probe{To: p.hostPort, Bytes: 1000, Within: replyWithin})
		testbed.Must(t, err)
		testbed.AssertSame(t, "the size of the datagram from "+from.name, 1000, size)
	}
}

// routeLinkLocalThroughNode1 gives node2 a route, over the management link, to the link-local address of node1's only port.
func routeLinkLocalThroughNode1(t *testing.T) netip.Addr {
	t.Helper()
	files, err := os.ReadDir(testbed.PortsDir)
	testbed.Must(t, err)
	activity, err := wire.NewIntrospect("127.0.0.1:8085").Activity(t.Context(), files[0].Name())
	testbed.Must(t, err)
	_, err = changeRouteToNode1(node2, routeChange{To: activity.LinkLocal})
	testbed.Must(t, err)
	t.Cleanup(func() {
		_, err := changeRouteToNode1(node2, routeChange{To: activity.LinkLocal, Remove: true})
		testbed.Must(t, err)
	})
	return activity.LinkLocal
}

type routeChange struct {
	To     netip.Addr
	Remove bool
}

var changeRouteToNode1 = onEitherNode("changeRouteToNode1", func(c routeChange) (nothing, error) {
	route := &netlink.Route{Dst: netlink.NewIPNet(c.To.AsSlice()), Gw: node1.management.Addr().AsSlice()}
	if c.Remove {
		return nothing{}, netlink.RouteDel(route)
	}
	return nothing{}, netlink.RouteAdd(route)
})

func TestPublishedPorts(t *testing.T) {
	node.Sim.AddProject("publishers") // its default group lets in only its members

	for _, mode := range []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3} {
		t.Run("only the published port is open in "+string(mode), func(t *testing.T) {
			beginOnBoth(t)
			network := networksIn(mode).dualStack
			web := newPublisher(t, "web", network, hostPort)
			own := web.call(t, "ADD")[0]
			web.assertServes(t)
			localhost := netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), hostPort)
			testbed.AssertSame(t, "who answers at 127.0.0.1", "web", node1.asClient().whoAnswers(t, localhost))

			for _, port := range []uint16{servedPort, unpublishedPort, 65535} {
				node2.asClient().assertFails(t, netip.AddrPortFrom(node1.vhost.Addr(), port), "refused")
			}
			// A machine on another of the node's links routes the link-local addresses through the node.
			unpublished := netip.AddrPortFrom(routeLinkLocalThroughNode1(t), unpublishedPort)
			testbed.AssertSame(t, "who answers the node at the link-local address", "web", node1.asClient().whoAnswers(t, unpublished))
			node2.asClient().assertFails(t, unpublished, "timeout")

			neighbour := node1.runningPod(t, on(network)).asClient()
			for _, port := range []uint16{servedPort, unpublishedPort, 65535} {
				neighbour.assertFails(t, netip.AddrPortFrom(own, port), "timeout") // the security group holds
			}

			web.call(t, "DEL")
			node2.asClient().assertFails(t, web.hostPort, "refused")
		})
	}
	t.Run("are refused on a layer 2 network", func(t *testing.T) {
		begin(t)
		web := newPublisher(t, "web", networksIn(contrailsim.L2).dualStack, hostPort)
		_, err := web.run("ADD", web.config)
		testbed.AssertSays(t, fmt.Sprint(err), "host port 30080/tcp", "forwards only at layer 2")
	})
	t.Run("lead to no other container after the agent's restart, and are mended", func(t *testing.T) {
		beginOnBoth(t)
		first, second := newPublisher(t, "first", routed.dualStack, hostPort), newPublisher(t, "second", routed.dualStack, hostPort+1)
		// The agent numbers the ports in the order of their files. One of two orders of ADD differs from that.
		for _, order := range [][]publisher{{first, second}, {second, first}} {
			for _, p := range order {
				p.call(t, "ADD")
			}
			node1.restartAgent(t)
			await(t, "both ports to be active", func() bool {
				ports := node1.byHand(t, "ports")
				return !strings.Contains(ports, "inactive") && !strings.Contains(ports, "does not have")
			})
			if strings.Count(node1.byHand(t, "ports"), "its host ports are closed") == 2 {
				break
			}
			for _, p := range order {
				p.call(t, "DEL")
			}
			node1.awaitNoPods(t)
		}
		node2.asClient().assertFails(t, first.hostPort, "refused")
		node2.asClient().assertFails(t, second.hostPort, "refused")

		testbed.AssertSame(t, "the repairs", 2, strings.Count(node1.byHand(t, "repair"), "map the host ports again"))
		first.assertServes(t)
		second.assertServes(t)
	})
}

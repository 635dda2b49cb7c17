package integration

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestFirstPacketIsAnswered(t *testing.T) {
	onEachSource(t, func(t *testing.T, node *testbed.Node, from source) {
		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: 200 * time.Millisecond})
		node.Configure(t, node.Config.With("gateway-wait", "20s"))
		networks := ipv6Networks.Networks[:2]
		if node.Sim.Release == contrailsim.R41 {
			networks = networks[:1] // its agent resolves no port without IPv4
		}
		for _, network := range networks {
			s := from.container(t, node, "web", network.Name)
			node.MustAdd(t, s)
			gateway := network.Subnets[0].Prefix.Addr().Next()
			// Without that entry, the kernel would hold a packet back, and not lose it.
			neighbours, err := s.Netlink.NeighList(0, netlink.FAMILY_ALL)
			testbed.Must(t, err)
			if !slices.ContainsFunc(neighbours, func(n netlink.Neigh) bool { return n.IP.Equal(gateway.AsSlice()) && n.HardwareAddr != nil }) {
				t.Errorf("gateway %s had not answered when ADD returned: %v", gateway, neighbours)
			}
			s.AssertReaches(t, gateway)
		}
	})
}

func TestBothEndsAreUpBeforeThePost(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("POST", "/port") {
				pod, podErr := s.Netlink.LinkByName("eth0")
				host, hostErr := s.HostLink("eth0")
				if err := errors.Join(podErr, hostErr); err != nil || pod.Attrs().Flags&host.Attrs().Flags&net.FlagUp == 0 {
					t.Errorf("at the POST, an end is down or missing: %v", err)
				}
			}
			return contrailsim.Fault{}
		})
		node.MustAdd(t, s)
	})
}

func TestSecondInterfaceReachesItsIPv6Peers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ introspect, api bool }{
		"prefix from introspect": {introspect: true}, "prefix from the config API": {api: true}, "prefix unknown": {},
	} {
		t.Run(name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: ipv6Networks}, func(node *testbed.Node) {
				if !c.introspect {
					node.Sim.Agent.Introspect.Stop()
				}
				if !c.api {
					node.Configure(t, node.Config.With("apiserver", nil))
				}
				web, peer := node.MustPod(t, "web", "dual", "six"), node.MustPod(t, "peer", "six")
				node.MustAdd(t, peer)
				added := node.MustAdd(t, web)
				testbed.Must(t, node.Check(web, added))
				if c.introspect || c.api {
					web.AssertReaches(t, peer.IPs()...)
					return
				}
				web.AssertCannotReach(t, peer.IPs()...)
				if !strings.Contains(node.Log(), "reaches only its gateway") {
					t.Error("the log has no warning")
				}
			})
		})
	}
}

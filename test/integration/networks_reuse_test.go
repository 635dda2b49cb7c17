package integration

import (
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// inEachMode runs body on nodes whose networks "dual" and "six" have each forwarding mode.
func inEachMode(t *testing.T, body func(*testing.T, *testbed.Node, contrailsim.Forwarding)) {
	t.Helper()
	t.Parallel()
	for _, mode := range []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3, contrailsim.L2} {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			sim := contrailsim.Options{Networks: []contrailsim.Network{
				{Name: "dual", Forwarding: mode, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd01::/64"), DualStackPods: true},
				{Name: "six", Forwarding: mode, Subnets: contrailsim.Subnets("fd02::/80")},
			}}
			testbed.Run(t, testbed.Options{Sim: sim}, func(node *testbed.Node) {
				// This source knows the IPv6 prefix, so the pods are on-link neighbours in both families.
				node.Configure(t, node.Config.With("lookup", "apiserver"))
				if mode == contrailsim.L2 {
					node.Configure(t, node.Config.With("gateway-wait", "off"))
				}
				body(t, node, mode)
			})
		})
	}
}

// acquainted starts two pods, of which the first has the second's addresses in its cache.
func acquainted(t *testing.T, node *testbed.Node, network string) (neighbour, pod *testbed.Sandbox) {
	t.Helper()
	neighbour, pod = node.MustPod(t, "neighbour-"+network, network), node.MustPod(t, "old-"+network, network)
	node.MustAdd(t, neighbour)
	node.MustAdd(t, pod)
	neighbour.AssertReaches(t, pod.IPs()...)
	return neighbour, pod
}

func TestNeighbourReachesAReusedAddress(t *testing.T) {
	inEachMode(t, func(t *testing.T, node *testbed.Node, _ contrailsim.Forwarding) {
		for _, network := range []string{"dual", "six"} {
			neighbour, old := acquainted(t, node, network)
			testbed.Must(t, node.Del(old))
			node.Sim.RemovePod(old.Pod.UID)

			next := node.MustPod(t, "next-"+network, network)
			testbed.AssertSame(t, "the next pod's addresses", old.IPs(), next.IPs())
			node.MustAdd(t, next)
			neighbour.AssertReaches(t, next.IPs()...)
		}
	})
}

func TestNeighbourReachesARestartedSandbox(t *testing.T) {
	inEachMode(t, func(t *testing.T, node *testbed.Node, _ contrailsim.Forwarding) {
		node.Configure(t, node.Config.With("lookup", "agent"))
		neighbour, old := acquainted(t, node, "dual")
		testbed.Must(t, node.Del(old))
		next := node.MustSandbox(t, old.Pod)
		added := node.MustAdd(t, next)
		neighbour.AssertReaches(t, next.IPs()...)
		testbed.Must(t, node.Check(next, added))
	})
}

func TestAddressesAreAnnouncedOnlyWhereTheNetworkBridgesAndOnceThePortForwards(t *testing.T) {
	inEachMode(t, func(t *testing.T, node *testbed.Node, mode contrailsim.Forwarding) {
		assertAnnounces := func(t *testing.T, name string, wanted bool) {
			t.Helper()
			pod := node.MustPod(t, name, "dual")
			node.MustAdd(t, pod)
			var want []contrailsim.Announcement
			if wanted {
				for _, addr := range pod.IPs() {
					want = append(want, contrailsim.Announcement{Addr: addr, Forwarded: true})
				}
			}
			testbed.AssertSame(t, "the announcements", want, node.Sim.Announcements(pod.Pod.Interfaces[0].MAC))
		}
		bridges, usual := mode != contrailsim.L3, node.Config

		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: 500 * time.Millisecond})
		for name, wait := range map[string]string{"no-wait": "off", "wait-too-short": "10ms"} {
			t.Run(name, func(t *testing.T) {
				node.Configure(t, usual.With("gateway-wait", wait))
				assertAnnounces(t, name, bridges)
			})
		}

		node.Sim.Agent.Introspect.Stop()
		t.Run("mode from the config API", func(t *testing.T) {
			node.Configure(t, usual.With("gateway-wait", "off"))
			assertAnnounces(t, "no-introspect", bridges)
		})
		t.Run("mode unknown", func(t *testing.T) {
			node.Configure(t, usual.With("lookup", "agent").With("apiserver", nil))
			assertAnnounces(t, "unknown", false)
		})
	})
}

func TestAddressesAreAnnouncedAlsoIfABusyAgentIsSlowToTellTheMode(t *testing.T) {
	onNodeWith(t, inMode(contrailsim.L2L3), func(node *testbed.Node) {
		node.Configure(t, leastConfig)
		node.Sim.Agent.Introspect.SetHook(answering("GET", "/Snh_VnListReq", contrailsim.Fault{Delay: 2 * time.Second}))
		web := attach(t, node, "web")
		want := []contrailsim.Announcement{{Addr: web.IPs()[0], Forwarded: true}}
		testbed.AssertSame(t, "the announcements", want, node.Sim.Announcements(web.Pod.Interfaces[0].MAC))
	})
}

//go:build vrouter

package vrouter

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// Where it can, each case also makes the connection, so that the trace is held to what really happens.

func served(pod string) netip.AddrPort { return netip.AddrPortFrom(addressOf(pod), servedPort) }

func TestTraceNamesTheCause(t *testing.T) {
	cluster := useRecordedCluster(t)
	server := func(t *testing.T, name string, port uint16) placedPod {
		p := cluster.runningPod(t, name)
		p.serve(t, port)
		return p
	}

	t.Run("a clear path", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		for _, name := range []string{"web-1", "web-2"} {
			server(t, name, servedPort)
			testbed.AssertSame(t, "who answers", name, client.whoAnswers(t, served(name)))
		}
		local := node1.assertTrace(t, trace.Clear, "demo/client-1", fmt.Sprint("demo/web-1:", servedPort))
		testbed.AssertSays(t, printed(local), "this node, demo/web-1", "the probe")

		near := node1.assertTrace(t, trace.Clear, "demo/client-1", served("web-2").String())
		testbed.AssertSame(t, "the tunnel's end", node2.vhost.Addr().String(), near.Tunnel.String())
		far := node2.assertTrace(t, trace.Clear, near.OnwardArgs(false)...)
		testbed.AssertSays(t, printed(far), "the probe", "to demo/web-2")
	})
	t.Run("a Service, with no backend, then one on the other node, then one on each", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		client.assertFails(t, webService, "")
		node1.assertTrace(t, trace.NoBackends, "demo/client-1", webService.String())

		server(t, "web-2", backendPort)
		testbed.AssertSame(t, "who answers", "web-2", client.whoAnswers(t, webService))
		near := node1.assertTrace(t, trace.Clear, "demo/client-1", webService.String())
		far := node2.assertTrace(t, trace.Clear, near.OnwardArgs(false)...)
		testbed.AssertSays(t, printed(far), "10.96.0.80:80 becomes demo/web-2:8080")

		server(t, "web-1", backendPort)
		letFlowsSettle() // a connection that is open while the route gains a backend can be reset
		await(t, "both backends answer", func() bool { return len(backendsSeenBy(t, client)) == 2 })
		seen := map[bool]bool{}
		for port := 61000; port < 61030 && len(seen) < 2; port++ {
			near := node1.assertTrace(t, trace.Clear, fmt.Sprint("demo/client-1:", port), webService.String())
			seen[near.Tunnel.IsValid()] = true
			if near.Tunnel.IsValid() {
				near = node2.assertTrace(t, trace.Clear, near.OnwardArgs(false)...)
				testbed.AssertSays(t, printed(near), "becomes demo/web-2:8080")
			} else {
				testbed.AssertSays(t, printed(near), "one of 2", "becomes demo/web-1:8080")
			}
		}
		testbed.AssertSame(t, "the number of backends that probes reached", 2, len(seen))
	})
	t.Run("a port that the Service does not have", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		server(t, "web-1", backendPort)
		client.whoAnswers(t, webService)
		other := netip.AddrPortFrom(webService.Addr(), backendPort)
		client.assertFails(t, other, "")
		testbed.AssertSays(t, node1.assertTrace(t, trace.Dropped, "demo/client-1", other.String()).Summary, "has no such port")
	})
	t.Run("a NetworkPolicy", func(t *testing.T) {
		beginOnBoth(t)
		server(t, "db-2", servedPort)
		testbed.AssertSame(t, "who answers", "db-2", cluster.runningPod(t, "web-1").asClient().whoAnswers(t, served("db-2")))
		node2.assertTrace(t, trace.Clear, node1.assertTrace(t, trace.Clear, "demo/web-1", served("db-2").String()).OnwardArgs(false)...)
		for _, name := range []string{"other-1", "client-2"} {
			outsider := cluster.runningPod(t, name)
			report := outsider.node.assertTrace(t, trace.Denied, "demo/"+name, served("db-2").String())
			testbed.AssertSays(t, report.Summary, "firewall policy k8s-denyall", "NetworkPolicy")
			outsider.asClient().assertFails(t, served("db-2"), "timeout")
		}
	})
	t.Run("with no port, an earlier packet's flow, but not its way back", func(t *testing.T) {
		beginOnBoth(t)
		cluster.runningPod(t, "other-1")
		db := cluster.runningPod(t, "db-2")
		node1.assertTrace(t, trace.Unknown, "demo/other-1", addressOf("db-2").String())
		letFlowsSettle()
		db.assertReaches(t, addressOf("other-1"))
		testbed.AssertSame(t, "db-2's flow is seen", true, node2.assertTrace(t, trace.Unknown, "demo/db-2", addressOf("other-1").String()).SawFlow)
		testbed.AssertSame(t, "its way back is taken", false, node1.assertTrace(t, trace.Unknown, "demo/other-1", addressOf("db-2").String()).SawFlow)
	})
	t.Run("what is no pod: the nodes, the agent's DNS, and Kubernetes' own Service", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1")
		client.assertReaches(t, node2.vhost.Addr())
		for _, m := range bothNodes {
			closed := netip.AddrPortFrom(m.vhost.Addr(), 22)
			node1.assertTrace(t, trace.Clear, "demo/client-1", closed.String()) // although node2 resets it
			assertBothEnds(t, trace.Clear, client, m, closed, "--udp")
		}
		node1.assertTrace(t, trace.Clear, "demo/client-1", "10.47.255.253:53", "--udp")
		api := node1.assertTrace(t, trace.Clear, "demo/client-1", "10.96.0.1:443")
		testbed.AssertSays(t, printed(api), "10.96.0.1:443 becomes 203.0.113.2:6443")
	})
	t.Run("no route", func(t *testing.T) {
		beginOnBoth(t)
		cluster.runningPod(t, "client-1").asClient().assertFails(t, served("web-2"), "")
		testbed.AssertSays(t, node1.assertTrace(t, trace.NoRoute, "demo/client-1", served("web-2").String()).Summary, "no node announces")
		node1.assertTrace(t, trace.NoRoute, "demo/client-1", "198.51.100.7:443")
	})
	t.Run("an inactive port", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		web := server(t, "web-2", servedPort)
		client.whoAnswers(t, served("web-2"))
		_, err := takePodsLinkDown(node2, web.containerID)
		testbed.Must(t, err)
		await(t, "node1 loses the route", func() bool {
			return strings.Contains(node1.byHand(t, "trace", "demo/client-1", served("web-2").String()), "no route")
		})
		client.assertFails(t, served("web-2"), "")
		node2.assertTrace(t, trace.InactivePort, "demo/web-2", served("client-1").String())

		near := node1.assertTrace(t, trace.NoRoute, "demo/client-1", served("web-2").String())
		far := node2.assertTrace(t, trace.InactivePort, near.OnwardArgs(false)...)
		testbed.AssertSame(t, "the cause of both ends together", trace.InactivePort, trace.Join(near, far).Cause)
	})
	t.Run("a fabric that loses the tunnel's packets", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		server(t, "web-2", servedPort)
		client.whoAnswers(t, served("web-2"))
		node2.assertTrace(t, trace.Clear, node1.assertTrace(t, trace.Clear, "demo/client-1", served("web-2").String()).OnwardArgs(false)...)
		loseFabricPackets(t) // that probe's flow stays, and must not be taken for the next one's
		client.assertFails(t, served("web-2"), "timeout")
		near := node1.assertTrace(t, trace.Clear, "demo/client-1", served("web-2").String())
		testbed.AssertSays(t, node2.assertTrace(t, trace.Dropped, near.OnwardArgs(false)...).Summary, "no flow of a probe", "fabric")
	})
	t.Run("no control node", func(t *testing.T) {
		beginOnBoth(t)
		client := cluster.runningPod(t, "client-1").asClient()
		web := cluster.newPod(t, "web-2")
		control.Stop()
		t.Cleanup(func() {
			testbed.Must(t, control.Start())
			for _, m := range bothNodes {
				await(t, m.name+" connects again", func() bool { return control.Serves(m.name) })
			}
		})
		await(t, "the agent misses its control node", func() bool { return !connected() })
		cluster.add(t, web, nil) // its agent still has the config
		web.serve(t, servedPort)
		client.assertFails(t, served("web-2"), "")
		node1.assertTrace(t, trace.NoControlNode, "demo/client-1", served("web-2").String())
	})
}

// kube-manager's ip_fabric_snat sets this property, and the pod's own routing instance gets no route from it.
func TestTraceThroughFabricSNAT(t *testing.T) {
	cluster := useRecordedCluster(t, func(d contrailsim.Document) {
		if d.Type == "routing-instance" && strings.HasSuffix(d.Name, "-pod-network") {
			d.Properties["routing_instance_fabric_snat"] = json.RawMessage("true")
		}
		if d.Type == "global-vrouter-config" {
			d.Properties["port_translation_pools"] = json.RawMessage(
				`{"port_translation_pool": [{"protocol": "udp", "port_range": {"start_port": 56000, "end_port": 56010}, "port_count": "0"}]}`)
		}
	})
	beginOnBoth(t)
	cluster.runningPod(t, "client-1")
	letFlowsSettle()
	outside := netip.AddrPortFrom(netip.MustParseAddr("198.51.100.7"), 53)
	report := node1.assertTrace(t, trace.Clear, "demo/client-1", outside.String(), "--udp")
	testbed.AssertSays(t, printed(report), "becomes "+node1.vhost.Addr().String(), "as far as the fabric")
}

var takePodsLinkDown = onEitherNode("takePodsLinkDown", func(containerID string) (nothing, error) {
	return nothing{}, sandboxOf(containerID).Do(func() error {
		return netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "eth0"}})
	})
})

// loseFabricPackets has node1 send no frame on the fabric that is longer than ARP's, until the test ends.
func loseFabricPackets(t *testing.T) {
	t.Helper()
	link, err := netlink.LinkByName(fabricLink)
	testbed.Must(t, err)
	const rate, longest = 1e6, 64
	filter := &netlink.Tbf{
		QdiscAttrs: netlink.QdiscAttrs{LinkIndex: link.Attrs().Index, Parent: netlink.HANDLE_ROOT},
		Rate:       rate, Limit: longest, Buffer: netlink.Xmittime(rate, longest),
	}
	testbed.Must(t, netlink.QdiscAdd(filter))
	t.Cleanup(func() { testbed.Must(t, netlink.QdiscDel(filter)) })
}

// The sender's node does not know the receiver's groups, so only the other end sees this deny.
func TestTraceNamesTheReceiversSecurityGroup(t *testing.T) {
	beginOnBoth(t)
	node.Sim.AddProject("guarded")
	byDefault := standaloneOn(routed.dualStack).With("project", "default-domain:guarded")
	start := func(m *machine, config testbed.Config) (placedPod, []netip.Addr) {
		p := m.newSandbox(t, contrailsim.Pod{})
		added, err := p.run("ADD", config)
		testbed.Must(t, err)
		return p, testbed.AddressesIn(added)
	}
	outsider, _ := start(node1, byDefault.With("security-groups", "none"))
	member, _ := start(node1, byDefault)
	for _, m := range bothNodes {
		guarded, addresses := start(m, byDefault)
		guarded.serve(t, servedPort)
		for _, address := range addresses {
			to := netip.AddrPortFrom(address, servedPort)
			member.asClient().whoAnswers(t, to)
			assertBothEnds(t, trace.Clear, member, m, to)
			report := assertBothEnds(t, trace.Denied, outsider, m, to)
			testbed.AssertSays(t, report.Summary, "security group default-domain:guarded:default;")
			outsider.asClient().assertFails(t, to, "timeout")
		}
		testbed.AssertSays(t, m.flowRows(t, "--dropped", guarded.containerID), "drop: security group default-domain:guarded:default")
	}
}

// assertBothEnds traces from a container of node1, and wants this cause from the node where the packet ends.
func assertBothEnds(t *testing.T, want trace.Cause, from placedPod, receiver *machine, to netip.AddrPort, flags ...string) trace.Report {
	t.Helper()
	args := append([]string{from.containerID, to.String()}, flags...)
	if receiver == node1 {
		return node1.assertTrace(t, want, args...)
	}
	near := node1.assertTrace(t, trace.Clear, args...)
	return node2.assertTrace(t, want, append([]string{near.Source, near.Destination}, flags...)...)
}

func TestTraceInEachMode(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		beginOnBoth(t)
		client := node1.runningPod(t, on(in.dualStack))
		for _, m := range bothNodes {
			web := m.runningPod(t, on(in.dualStack))
			client.assertReaches(t, web.ips()...)
			for _, address := range web.ips() {
				to := netip.AddrPortFrom(address, servedPort)
				if in.mode == contrailsim.L2 && m == node2 {
					node1.assertTrace(t, trace.Unknown, client.containerID, to.String())
				} else {
					assertBothEnds(t, trace.Clear, client, m, to)
				}
			}
		}
	})
}

func TestAProbeReachesNoPodAndHarmsNoAgent(t *testing.T) {
	beginOnBoth(t)
	client := node1.runningPod(t, on(likeKubeManagers))
	for _, m := range bothNodes {
		t.Run("on "+m.name, func(t *testing.T) {
			listener := m.runningPod(t, on(likeKubeManagers))
			client.assertReaches(t, listener.ips()...)
			senders := listener.noteSenders(t, servedPort)
			to := netip.AddrPortFrom(listener.ips()[0], servedPort)
			for range 5 {
				assertBothEnds(t, trace.Clear, client, m, to, "--udp")
			}
			testbed.AssertSame(t, "whose datagrams the pod got", nil, senders())
			client.keepSending(t, to)
			await(t, "the pod gets a real datagram", func() bool { return len(senders()) > 0 })
		})
	}
	web := node2.runningPod(t, on(likeKubeManagers))
	client.assertReaches(t, web.ips()...)
	near := node1.assertTrace(t, trace.Clear, client.containerID, netip.AddrPortFrom(web.ips()[0], servedPort).String())
	time.Sleep(70 * time.Second) // the agent's own wait for an answer ends only now, long after trace has hung up
	node2.assertTrace(t, trace.Clear, near.OnwardArgs(false)...)
	client.assertReaches(t, node2.runningPod(t, on(likeKubeManagers)).ips()...)
}

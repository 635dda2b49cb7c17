package integration

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// swapLinkLocals starts two containers, and has the agent's restart give each the other's link-local address.
func (n *hostPortNode) swapLinkLocals(a, b podmanContainer) {
	t := n.t
	t.Helper()
	createPodmanNetwork(t, "blue", podmanNetwork("blue"))
	a.setUp(t)
	first := n.Sim.Agent.Ports()[0].VMI
	b.setUp(t)
	if n.Sim.Agent.Ports()[0].VMI == first { // which is the order in which the agent reads their files
		a.tearDown(t)
		b.tearDown(t)
		testbed.Must(t, n.Sim.Agent.Restart())
		b.setUp(t)
		a.setUp(t)
	}
	testbed.Must(t, n.Sim.Agent.Restart())
	testbed.Must(t, n.Sim.Settle())
}

func TestPublishedPortsAfterTheAgentsRestart(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		a, b := n.publisher("blue", tcpRange("", 8080, 80, 1)), n.publisher("red", "null")
		// Relay ports have to differ even where the records are in different folders.
		elsewhere := createPodmanNetwork(t, "other", withOption(podmanNetwork("blue"), "state-dir", "/var/lib/contrail/other").Set("name", "other"))
		b = b.on(elsewhere, "eth0").publishing(tcpRange("", 8081, 80, 1))
		n.swapLinkLocals(a, b)
		n.assertClosed("tcp", "198.51.100.1:8080")
		n.assertClosed("tcp", "198.51.100.1:8081")
		testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, "its host ports are closed, since they lead to 169.254.0.3 and the agent has moved the port to 169.254.0.4")
		testbed.AssertSays(t, byHand(t, 0, "repair", "--dry-run").Stdout, "would repair", "map the host ports again")
		n.assertClosed("tcp", "198.51.100.1:8080")

		testbed.AssertSame(t, "the repairs", 2, strings.Count(byHand(t, 0, "repair").Stdout, "map the host ports again"))
		assertAnswers(t, a.Sandbox, n.outside, "tcp", "198.51.100.1:8080")
		assertAnswers(t, b.Sandbox, n.outside, "tcp", "198.51.100.1:8081")
		byHand(t, 0, "ports")
		a.tearDown(t)
		b.tearDown(t)
		n.assertNothingLeft()
	})
}

// movedWeb is a container whose host port 8080 the agent's restart has closed.
func (n *hostPortNode) movedWeb() podmanContainer {
	n.t.Helper()
	web := n.publisher("blue", tcpRange("", 8080, 80, 1))
	n.swapLinkLocals(web, n.publisher("red", "null"))
	_, err := n.Install() // for a plugin whose portmap can be replaced
	testbed.Must(n.t, err)
	return web
}

func TestNoCheckPassesWhileARepairIsStillOpeningThePorts(t *testing.T) {
	onNodeWithBackend(t, "iptables", publishOptions, func(n *hostPortNode) {
		web := n.movedWeb()
		waiting := t.TempDir() + "/waiting"
		replacePortmap(t, `[ $CNI_COMMAND = ADD ] || exec $real; touch `+waiting+`; while [ -e `+waiting+` ]; do sleep .05; done; exec $real`)
		repair := testbed.Command(installedPlugin, "repair")
		testbed.Must(t, repair.Start())
		t.Cleanup(func() { _ = repair.Process.Kill() })
		testbed.Eventually(t, "the repair to reach portmap's ADD", func() bool { return exists(waiting) })

		n.assertClosed("tcp", webPort4)
		testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, "its host ports are closed")
		testbed.AssertSays(t, byHand(t, 1, "doctor").Stdout, "its host ports are closed")
		testbed.AssertSays(t, byHand(t, 1, "status").Stdout, "1 of 2 ports differ")

		testbed.Must(t, os.Remove(waiting))
		testbed.Must(t, repair.Wait())
		byHand(t, 0, "ports")
		assertAnswers(t, web.Sandbox, n.outside, "tcp", webPort4)
	})
}

// As when someone runs repair while the monitor is at work. Mapping the ports again would close them for a moment.
func TestARepairThatComesSecondLeavesTheRulesAlone(t *testing.T) {
	onNodeWithBackend(t, "iptables", publishOptions, func(n *hostPortNode) {
		web := n.movedWeb()
		record := recordsDir + "/blue:" + web.ContainerID + ":eth0"
		before := readFile(t, record)
		byHand(t, 0, "repair")
		after := readFile(t, record)

		// The second repair reads the record just before the first one writes it.
		writeFile(t, record, before)
		vmi := byHandJSON[struct{ Ports []portRow }](t, 0, "repair", "--dry-run").Ports[0].VMI
		firstEnds := sync.OnceFunc(func() { writeFile(t, record, after) })
		n.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/port/"+vmi) {
				firstEnds()
			}
			return contrailsim.Fault{}
		})
		called := t.TempDir() + "/called"
		replacePortmap(t, "touch "+called+"; exec $real")
		testbed.AssertSays(t, output(t, installedPlugin, "repair"), "repaired web")
		testbed.AssertSame(t, "portmap was called", false, exists(called))
		assertAnswers(t, web.Sandbox, n.outside, "tcp", webPort4)
	})
}

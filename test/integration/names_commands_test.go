package integration

import (
	"fmt"
	"math"
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// startNamed starts a container on red, with a flow to port 80 of 10.2.0.80.
func startNamed(t *testing.T, node *testbed.Node, name, address string) podmanContainer {
	t.Helper()
	c := newPodmanContainer(t, node, createPodmanNetwork(t, "red", podmanNetwork("red"))).named(name)
	c.with(`{"network_options": {"static_ips": ["` + address + `"]}}`).setUp(t)
	for _, row := range byHandJSON[portList](t, 0, "ports").Ports {
		if row.ContainerID == c.ContainerID && address != "10.2.0.80" {
			node.Sim.Agent.AddFlows(row.VMI, contrailsim.Flow{
				Protocol: 6, Packets: 3, Source: netip.MustParseAddrPort(address + ":40000"), Destination: netip.MustParseAddrPort("10.2.0.80:80"),
			})
		}
	}
	return c
}

func TestCommandsKnowAContainerByNameAndByID(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		startNamed(t, node, "web", "10.2.0.80")
		client := startNamed(t, node, "brave_turing", "10.2.0.5")
		startNamed(t, node, "other", "10.2.0.6")

		testbed.AssertSays(t, byHand(t, 0, "ports").Stdout, "\nbrave_turing ", "\nweb ")
		row := byHandJSON[portList](t, 0, "ports").Ports[0]
		testbed.AssertSame(t, "the first row", "brave_turing "+client.ContainerID, row.Pod+" "+row.ContainerID)
		names := []string{"brave_turing", client.ContainerID, client.ContainerID[:12], client.ContainerID[:8]}
		for _, name := range names {
			testbed.AssertSame(t, "its flows", []string{"brave_turing:40000 web:80 tcp 3 pass"}, flowRows(t, name))
		}
		for _, name := range names { // each trace leaves a flow
			testbed.AssertSays(t, assertTrace(t, "clear", name, "web:80").Summary, "from brave_turing to web:80 is clear")
			doctor, err := tryByHand("doctor", name)
			testbed.Must(t, err)
			testbed.AssertSays(t, doctor.Stdout, "eth0 has 10.2.0.5/24")
		}
	})
}

// That happens after podman rename, and to the allocations of a Nomad group.
func TestContainersThatShareANameAreAllSeen(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		startNamed(t, node, "web", "10.2.0.80")
		first, second := startNamed(t, node, "client", "10.2.0.5"), startNamed(t, node, "client", "10.2.0.6")

		testbed.AssertSame(t, "their flows", 2, len(flowRows(t, "client")))
		testbed.AssertSays(t, byHand(t, 1, "trace", "client", "web:80").Stderr, `2 containers on this node are called "client"`, first.ContainerID, second.ContainerID)
		testbed.AssertSays(t, assertTrace(t, "clear", first.ContainerID, "web:80").Source, "10.2.0.5")

		podEnd, _ := vethEnds(t, second.Sandbox)
		testbed.Must(t, second.Netlink.LinkDel(podEnd)) // its record stays
		testbed.AssertSays(t, assertTrace(t, "clear", "client", "web:80").Source, "10.2.0.5")
	})
}

func TestDoctorFindsAContainerBesideAKubelet(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: podmanOptions.Sim}, func(node *testbed.Node) {
		newPodmanContainer(t, node, podmanNetwork("red")).setUp(t)
		testbed.AssertSays(t, byHand(t, 0, "doctor", "web").Stdout, "eth0 has 10.2.0.")
	})
}

func TestContainersThatShareANameHaveASeriesEach(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: podmanOptions.Sim}, func(node *testbed.Node) {
		containers := []podmanContainer{startNamed(t, node, "client", "10.2.0.5"), startNamed(t, node, "client", "10.2.0.6")}
		m := startMonitor(t, perPod)
		for _, c := range containers {
			series := fmt.Sprintf(`opencontrail_pod_packets_total{direction="sent",interface="eth0",pod_name=%q,pod_namespace=""}`, c.ContainerID)
			testbed.Eventually(t, series, func() bool { return !math.IsNaN(m.Metric(series)) })
		}
	})
}

package main

import (
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// clusterWithFlows has one node, which runs the real program and has so many flows that pass.
func clusterWithFlows(t *testing.T, node *testbed.Node, count int, onlySPDY bool) *fixture {
	t.Helper()
	client := node.MustPod(t, "client")
	node.MustAdd(t, client)
	for i := range count {
		node.Sim.Agent.AddFlows(client.VMI(), contrailsim.Flow{
			Protocol: 6, Packets: 1,
			Source:      netip.AddrPortFrom(client.IPs()[0], uint16(1+i)),
			Destination: netip.MustParseAddrPort("192.0.2.1:80"),
		})
	}
	return newCluster(t, 1, standin.Options{OnlySPDY: onlySPDY, Run: (&realNode{program: node.Plugin()}).run})
}

// The list is too long for the pipe and the client's socket. It is short enough for the
// node to have written all of it while the reader pauses.
func TestAListIsWholeAfterItsReaderHasPausedForOverAMinute(t *testing.T) {
	eachProtocol(t, func(t *testing.T, onlySPDY bool) {
		testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
			const count = 6000
			listing := clusterWithFlows(t, node, count, onlySPDY).start("flows --limit 0 --timeout 30s")
			testbed.AssertSays(t, listing.nextLine(), "SOURCE")
			time.Sleep(65 * time.Second) // client-go gives a WebSocket 61 seconds to answer a ping
			for range count {
				listing.nextLine()
			}
			listing.assertEnds(0)
		})
	})
}

func TestALongSearchThatFindsNothingIsNotASilentNode(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		f := clusterWithFlows(t, node, 1200, false) // a dozen pages
		node.Sim.Agent.Introspect.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/Snh_NextKFlowReq") {
				return contrailsim.Fault{Delay: time.Second}
			}
			return contrailsim.Fault{}
		})
		f.says(0, "flows --dropped --timeout 10s", "there is no such flow")
	})
}

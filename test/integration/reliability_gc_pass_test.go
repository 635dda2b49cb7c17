package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestGCTakesANullListForNone(t *testing.T) {
	type lists struct {
		keys string // with LISTED for the listed pod's entry
		kept int
	}
	eachCase(t, map[string]lists{
		"the spec's key":    {`"cni.dev/valid-attachments": null`, 2},
		"the library's key": {`"cni.dev/attachments": null`, 2},
		"both keys":         {`"cni.dev/valid-attachments": null, "cni.dev/attachments": null`, 2},
		"beside a list":     {`"cni.dev/valid-attachments": null, "cni.dev/attachments": [LISTED]`, 1},
	}, func(t *testing.T, node *testbed.Node, c lists) {
		pods := attachMany(t, node, "web", 3)
		testbed.Must(t, pods[2].Destroy())
		keys := strings.ReplaceAll(c.keys, "LISTED", fmt.Sprintf(`{"containerID": %q, "ifname": "eth0"}`, pods[0].ContainerID))
		// A merge patch would drop the nulls.
		config := strings.Replace(node.Config.String(), "{", "{"+keys+",", 1)
		testbed.Must(t, run(caller{node, testbed.Config(config)}.call("GC", nil)))
		assertOnly(t, node, pods[:c.kept]...)
	})
}

func TestAddAndDelRunTheGCPassOnceAMinute(t *testing.T) {
	eachCase(t, crossed(map[string]string{"ADD": "ADD", "DEL": "DEL"}, map[string]bool{"an old mark": false, "no mark": true}),
		func(t *testing.T, node *testbed.Node, c rowPair[string, bool]) {
			pods := attachMany(t, node, "web", 10)
			live, stale, pending := pods[3:], pods[:2], pods[2]
			later := func() {
				if c.first == "ADD" {
					live = append(live, attach(t, node, fmt.Sprint("later-", len(live))))
				} else {
					testbed.Must(t, delUnknown(node))
				}
			}
			caller{node, node.Config}.leavePending(t, pending)
			testbed.Must(t, stale[0].Destroy())
			testbed.SetAge(t, testbed.PassMarks, 50*time.Second)
			later()
			if !exists(filepath.Join(pendingDir, pending.VMI())) || !exists(portFile(stale[0])) {
				t.Fatalf("so soon after a pass, want the pending delete and the stale port kept: %q", inventory(t, node))
			}

			node.AgeLastPass(t)
			if c.second {
				testbed.Must(t, os.RemoveAll(testbed.RunDir))
			}
			later()
			assertOnly(t, node, append([]*testbed.Sandbox{stale[1]}, live...)...)

			testbed.Must(t, stale[1].Destroy())
			later()
			if !exists(portFile(stale[1])) {
				t.Error("the call after a pass has run another")
			}
		})
}

func TestSandboxesThatReplaceEachOtherLeaveOneRecord(t *testing.T) {
	kinds := podKindsAndTwoInterfaces()
	delete(kinds, "standalone") // each of its containers has a port of its own
	eachCase(t, crossed(kinds, map[string]bool{"namespaces kept": false, "namespaces destroyed": true}),
		func(t *testing.T, node *testbed.Node, c rowPair[podKind, bool]) {
			first := c.first(t, node)
			node.MustAdd(t, first)
			last := first
			for range 8 {
				if c.second {
					testbed.Must(t, last.Destroy())
				}
				last = node.MustSandbox(t, first.Pod)
				node.MustAdd(t, last)
			}
			if c.second { // with its link gone, nothing says whose the port was
				housekeep(t, node)
			}
			if records := entries(t, recordsDir); len(records) != 1 || !strings.Contains(records[0], last.ContainerID) {
				t.Errorf("want only the record of %s, got %q", last, records)
			}
			testbed.Must(t, node.Del(first))
			assertConnected(t, node, last)
			testbed.Must(t, node.Del(last))
			node.AssertClean(t)
		})
}

// With the state folder lost, only the agent can show that GC sees the host's links.
func TestGCWithNoStateFolderAndNoAgentSaysToTryLater(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.Must(t, attach(t, node, "web").Destroy())
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		node.Sim.Agent.Stop()
		testbed.AssertCNIError(t, gcWithoutList(node), testbed.CodeTryLater, "agent")
		testbed.Must(t, node.Sim.Agent.Start())
		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

func TestASilentConfigAPIKeepsNoStalePodOnTheNode(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		kubernetes := node.Config
		web := attach(t, node, "web")
		node.Configure(t, kubernetes.With("network", podNetwork))
		c := attachContainer(t, node)
		node.Sim.API.SetHook(always(contrailsim.Fault{Hang: true}))
		testbed.Must(t, run(with(node.Call("DEL", c), "timeout", "500ms")))
		node.Configure(t, kubernetes)

		testbed.Must(t, web.Destroy())
		housekeep(t, node)
		testbed.AssertSame(t, "the records and the port files", 0, len(entries(t, recordsDir, testbed.PortsDir)))
	})
}

func TestGCClearsTheNodeWhileTheAgentIsSilent(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("timeout", "2s"))
		pods := attachMany(t, node, "web", 4)
		node.Sim.Agent.SetHook(always(contrailsim.Fault{Hang: true}))
		testbed.AssertCNIError(t, node.GC(pods[0]), testbed.CodeTryLater)
		testbed.AssertSame(t, "the port files", 1, len(entries(t, testbed.PortsDir)))
		testbed.AssertSame(t, "the pending deletes", 3, len(entries(t, pendingDir)))
	})
}

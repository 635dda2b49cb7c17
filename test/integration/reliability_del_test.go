package integration

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// bareDel has only the container ID and the interface name.
func bareDel(node *testbed.Node, s *testbed.Sandbox) *testbed.Call {
	call := node.Call("DEL", s)
	call.Netns, call.Args = "", ""
	return call
}

func TestDelNeedsNoNetnsArgsOrConfig(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		alive, gone, stale := attach(t, node, "alive"), attach(t, node, "gone"), attach(t, node, "stale")
		for s, call := range map[*testbed.Sandbox]*testbed.Call{
			alive: bareDel(node, alive), gone: bareDel(node, gone), stale: node.Call("DEL", stale),
		} {
			node.Sim.RemovePod(s.Pod.UID)
			if s != alive {
				testbed.Must(t, s.Destroy())
			}
			testbed.Must(t, errors.Join(run(call), run(call)))
		}
		node.AssertClean(t)
	})
}

var corruptions = map[string]string{
	"empty":         "",
	"garbage":       "\x00\xff\xfe not JSON",
	"cut short":     `{"format":1,"ports":[{"vmi":"b4e2`,
	"another shape": `{"format":1,"ports":[{"vmi":"../../lock"}],"id":7}`,
}

func TestDelWithEveryFileCorrupt(t *testing.T) {
	eachCase(t, corruptions, func(t *testing.T, node *testbed.Node, content string) {
		bystander := attach(t, node, "bystander")
		before := inventory(t, node)
		s := attach(t, node, "web")
		overwrite(t, content, entries(t, recordsDir, testbed.PortsDir)...)

		testbed.Must(t, run(bareDel(node, s)))
		assertInventory(t, node, before)
		if !strings.Contains(node.Log(), "corrupt") {
			t.Error("the log does not mention the corrupt record")
		}
		testbed.Must(t, errors.Join(gcWithoutList(node), node.GC(bystander)))
		bystander.AssertReaches(t, bystander.Gateways()...)

		// The record's name is all that GC has.
		testbed.Must(t, node.GC())
		node.AssertClean(t)
	})
}

func TestDelWithEmptiedFiles(t *testing.T) {
	eachCase(t, crossed(emptiedFiles, delForms), func(t *testing.T, node *testbed.Node, c rowPair[[]string, delForm]) {
		s := attach(t, node, "web")
		overwrite(t, "", entries(t, c.first...)...)
		testbed.Must(t, run(c.second(t, node, s)))
		node.AssertClean(t)
	})
}

// assertOnlyPending demands that nothing of the sandbox is left on the node but a pending delete.
func assertOnlyPending(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	assertInventory(t, node, []string{"agent port " + s.VMI(), "file " + pendingDir + "/" + s.VMI()})
}

func TestDelSucceedsWithAPendingDeleteWhenTheAgentFails(t *testing.T) {
	eachCase(t, map[string]contrailsim.Fault{
		"hangs":                     {Hang: true},
		"refuses":                   {Status: http.StatusInternalServerError, Body: `{"error": "busy"}`},
		"hangs up":                  {Drop: true},
		"says 200 and does nothing": emptyOK,
	}, func(t *testing.T, node *testbed.Node, fault contrailsim.Fault) {
		s := attach(t, node, "web")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if fault == emptyOK && r.Method != "DELETE" {
				return contrailsim.Fault{}
			}
			return fault
		})
		del := start(t, with(node.Call("DEL", s), "timeout", "1h"))
		select {
		case <-del.Done():
		case <-time.After(30 * time.Second):
			t.Fatal("DEL waits for the config's timeout instead of its own short deadline")
		}
		testbed.Must(t, wait(del))
		assertOnlyPending(t, node, s)

		node.Sim.Agent.SetHook(nil)
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

func TestDelWhileTheAgentIsDown(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		s := attach(t, node, "web")
		node.Sim.Agent.Stop()
		testbed.Must(t, node.Del(s))
		assertOnlyPending(t, node, s)

		testbed.Must(t, node.Sim.Agent.Start())
		if ports := node.Sim.Agent.Ports(); len(ports) > 0 {
			t.Errorf("the port came back: %+v", ports)
		}
		housekeep(t, node)
		node.AssertClean(t)
	}, oldestAndNewest...)
}

func TestDelOfAManagedPodNeedsNoConfigAPI(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		s := attach(t, node, "web")
		node.Sim.API.Stop()
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	}, contrailsim.R32)
}

// laterCall is a call that does housekeeping. An ADD returns the pod that it attached.
type laterCall func(*testing.T, *testbed.Node) []*testbed.Sandbox

var laterCalls = map[string]laterCall{
	"ADD": func(t *testing.T, node *testbed.Node) []*testbed.Sandbox { return attachMany(t, node, "later", 1) },
	"DEL": func(t *testing.T, node *testbed.Node) []*testbed.Sandbox {
		testbed.Must(t, delUnknown(node))
		return nil
	},
	"GC": func(t *testing.T, node *testbed.Node) []*testbed.Sandbox {
		testbed.Must(t, gcWithoutList(node))
		return nil
	},
}

// assertOnly demands that the node holds what these pods need, and no more.
func assertOnly(t *testing.T, node *testbed.Node, live ...*testbed.Sandbox) {
	t.Helper()
	assertConnected(t, node, live...)
	// Two ends of a link, a port file, a record and the agent's port.
	want := 5 * len(live)
	for _, s := range live {
		if s.Pod.Name == "" {
			want += 3 // a standalone container's VM, VMI and instance-ip
		}
	}
	if found := inventory(t, node); len(found) != want {
		t.Fatalf("for %d live pods the node holds:\n  %s", len(live), strings.Join(found, "\n  "))
	}
}

func TestPendingDeletesAreFinishedByALaterCall(t *testing.T) {
	eachCase(t, laterCalls, func(t *testing.T, node *testbed.Node, later laterCall) {
		leavePendingDeletes(t, node, attachMany(t, node, "web", 3)...)
		node.AgeLastPass(t)
		assertOnly(t, node, later(t, node)...)
	})
}

func TestPendingDeleteNeverCutsOffTheNextSandbox(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		first := attach(t, node, "web")
		leavePendingDeletes(t, node, first)
		second := node.MustSandbox(t, first.Pod)
		node.MustAdd(t, second)
		assertConnected(t, node, second)
		testbed.Must(t, errors.Join(node.Del(first), node.GC(second)))
		assertOnly(t, node, second)
	}, oldestAndNewest...)
}

func TestDeleteStaysPendingWhenTheLockIsHeld(t *testing.T) {
	eachCase(t, map[string]bool{"by an ADD that dies": true, "by an ADD that goes on": false}, func(t *testing.T, node *testbed.Node, kill bool) {
		s := node.MustPod(t, "web")
		stuck := holdFirst(node, "GET", "/port")
		add := stuck.stall(t, node.Call("ADD", s))

		testbed.Must(t, run(with(node.Call("DEL", s), "timeout", "300ms")))
		if !running(add) || len(entries(t, pendingDir)) != 1 {
			t.Fatalf("want a pending delete, and the ADD still running: %q", inventory(t, node))
		}
		if kill {
			add.Kill()
		}
		stuck.open()
		<-add.Done()
		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

func TestDelThatCannotLockSparesTheNextSandbox(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		stuck := holdFirst(node, "POST", "/port")
		add := stuck.stall(t, node.Call("ADD", second))

		testbed.Must(t, run(with(node.Call("DEL", first), "timeout", "300ms")))
		stuck.open()
		testbed.Must(t, errors.Join(wait(add), gcWithoutList(node)))
		assertOnly(t, node, second)
	})
}

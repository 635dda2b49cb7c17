package integration

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// cost is what one call asked of Contrail and of the disk.
type cost struct {
	requests int // different ones, since a slow moment makes a poll repeat itself
	opens    int
	listed   []string // folders
}

func costOf(t *testing.T, node *testbed.Node, call *testbed.Call) cost {
	t.Helper()
	servers := []*contrailsim.Server{node.Sim.Agent.Server, node.Sim.Agent.Introspect, node.Sim.API}
	for _, server := range servers {
		server.ClearRequests()
	}
	testbed.SetAge(t, testbed.PassMarks, 0) // the gc pass does read everything

	// These have an entry for each pod.
	folders := []string{recordsDir, testbed.PortsDir}
	var opened []string
	// Watching for the close too keeps inotify from merging two opens of one file.
	read := fileEvents(t, unix.IN_ACCESS, func() {
		opened = fileEvents(t, unix.IN_OPEN|unix.IN_CLOSE, func() { testbed.Must(t, run(call)) }, folders...)
	}, folders...)

	requests := map[string]bool{}
	for _, server := range servers {
		for _, r := range server.Requests() {
			requests[fmt.Sprint(r.Method, r.Path, r.Query, string(r.Body))] = true
		}
	}
	listed := slices.DeleteFunc(folders, func(folder string) bool { return !slices.Contains(read, folder) })
	return cost{len(requests), len(opened) / 2, listed}
}

func costsOfOnePod(t *testing.T, node *testbed.Node, name string) map[string]cost {
	t.Helper()
	managed, standalone := node.MustPod(t, name), newContainer(t, node)
	heir := node.MustSandbox(t, managed.Pod)
	return map[string]cost{
		"ADD":                    costOf(t, node, node.Call("ADD", managed)),
		"an ADD that takes over": costOf(t, node, node.Call("ADD", heir)),
		"a late DEL":             costOf(t, node, node.Call("DEL", managed)),
		"DEL":                    costOf(t, node, node.Call("DEL", heir)),
		"a repeated DEL":         costOf(t, node, node.Call("DEL", heir)),
		"a standalone ADD":       costOf(t, node, with(node.Call("ADD", standalone), "network", podNetwork)),
		"a standalone DEL":       costOf(t, node, with(node.Call("DEL", standalone), "network", podNetwork)),
	}
}

func TestCostDoesNotGrowWithThePods(t *testing.T) {
	const few, many = 8, 300
	onNodeWith(t, testbed.Options{Instant: true}, func(node *testbed.Node) {
		attachMany(t, node, "early", few)
		amongFew := costsOfOnePod(t, node, "first")
		attachMany(t, node, "late", many-few)
		for name, got := range costsOfOnePod(t, node, "second") {
			if limit := amongFew[name]; got.requests > limit.requests || got.opens > limit.opens {
				t.Errorf("%s costs %+v among %d pods, and %+v among %d", name, limit, few, got, many)
			}
			if len(got.listed) > 0 {
				t.Errorf("%s lists %q, which grow with the pods", name, got.listed)
			}
		}
		if add := amongFew["ADD"]; add.requests == 0 || add.opens == 0 {
			t.Errorf("the test counts nothing: ADD costs %+v", add)
		}
	})
}

func TestASlowAgentIsLeftTimeBetweenPolls(t *testing.T) {
	const slow = 100 * time.Millisecond
	onNode(t, func(node *testbed.Node) {
		node.Sim.Agent.SetTiming(contrailsim.Timing{Resolve: time.Second})
		node.Sim.Agent.SetHook(answering("GET", "/port/", contrailsim.Fault{Delay: slow}))
		attach(t, node, "web")
		polls := slices.DeleteFunc(node.Sim.Agent.Requests(), func(r contrailsim.Request) bool { return !r.Is("GET", "/port/") })
		if len(polls) < 2 {
			t.Fatalf("ADD polled %d times", len(polls))
		}
		if gap := polls[1].Time.Sub(polls[0].Time); gap < 2*slow {
			t.Errorf("the second poll came %v after the first, which took %v", gap, slow)
		}
	})
}

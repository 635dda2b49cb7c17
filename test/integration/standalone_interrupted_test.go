package integration

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// killAt kills the call while it waits for its nth request to Contrail, which
// takes no effect. It returns false if the call succeeds with fewer requests.
func killAt(t *testing.T, node *testbed.Node, call *testbed.Call, n int64) bool {
	t.Helper()
	var seen atomic.Int64
	reached := make(chan contrailsim.Request, 1)
	for _, server := range []*contrailsim.Server{node.Sim.API, node.Sim.Agent.Server} {
		server.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if seen.Add(1) != n {
				return contrailsim.Fault{}
			}
			reached <- r
			return contrailsim.Fault{Hang: true}
		})
		defer server.SetHook(nil)
	}
	process, err := call.Start()
	testbed.Must(t, err)
	select {
	case r := <-reached:
		process.Kill()
		t.Logf("killed %s at request %d, %s %s", call.Verb, n, r.Method, r.Path)
		return true
	case <-process.Done():
		_, err := process.Wait()
		testbed.Must(t, err)
		return false
	}
}

func TestAKillAtEachRequestLeaksNothing(t *testing.T) {
	t.Parallel()
	del := func(t *testing.T, node *testbed.Node, c *testbed.Sandbox) { testbed.Must(t, node.Del(c)) }
	// A runtime that starts a container again gives it a new namespace.
	retry := func(t *testing.T, node *testbed.Node, c *testbed.Sandbox) {
		testbed.Must(t, c.Destroy())
		again := newContainer(t, node)
		again.ContainerID = c.ContainerID
		addAloneAndDel(t, node, again)
	}
	for _, tc := range []struct {
		name, killed string
		then         func(*testing.T, *testbed.Node, *testbed.Sandbox)
	}{{"ADD then DEL", "ADD", del}, {"ADD then ADD", "ADD", retry}, {"DEL then DEL", "DEL", del}} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
				for n := int64(1); !t.Failed(); n++ {
					c := newContainer(t, node)
					if tc.killed == "DEL" {
						node.MustAdd(t, c)
					}
					call := node.Call(tc.killed, c)
					call.Args = "IP=10.1.0.9"
					if !killAt(t, node, call, n) {
						if n <= 5 { // one for each of the four objects, and one for the port
							t.Errorf("%s made only %d requests", tc.killed, n-1)
						}
						return
					}
					tc.then(t, node, c)
					if tc.killed == "ADD" {
						outlastLateCreates(t, node)
					}
					node.AssertClean(t)
				}
			})
		})
	}
}

func TestACreateWhoseReplyIsLostIsNotDoubled(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for name, fault := range map[string]contrailsim.Fault{
			"connection closed": {Drop: true, Apply: true}, "gateway timeout": {Status: 504, Apply: true}, "never made": {Drop: true},
		} {
			t.Run(name, func(t *testing.T) {
				var seen sync.Map
				var lost atomic.Int64
				node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
					isCreate := r.Method == "POST" && strings.HasSuffix(r.Path, "s")
					if _, repeated := seen.LoadOrStore(string(r.Body), true); repeated || !isCreate {
						return contrailsim.Fault{}
					}
					lost.Add(1)
					return fault
				})
				addAloneAndDel(t, node, newContainer(t, node))
				testbed.AssertSame(t, "lost replies", 4, lost.Load())
				outlastLateCreates(t, node)
				node.AssertClean(t)
			})
		}
	})
}

func TestACreateThatLandsAfterItsADDAndItsDELIsRemoved(t *testing.T) {
	t.Parallel()
	for name, killed := range map[string]bool{"the ADD is killed": true, "the ADD gives up": false} {
		onBlueNode(t, name, func(t *testing.T, node *testbed.Node) {
			release := make(chan struct{})
			node.Sim.API.SetHook(answering("POST", "/virtual-machines", contrailsim.Fault{Until: release}))
			c := newContainer(t, node)
			add := start(t, with(node.Call("ADD", c), "timeout", "3s"))
			testbed.Eventually(t, "the create", func() bool { return node.Sim.API.Count("POST", "/virtual-machines") > 0 })
			if killed {
				add.Kill()
			} else {
				testbed.AssertCNIError(t, wait(add), testbed.CodeTryLater, "create the VM")
			}
			testbed.Must(t, node.Del(c))

			close(release)
			testbed.Eventually(t, "the late VM", func() bool { return len(created(node, "virtual-machine")) == 1 })
			testbed.SetAge(t, pendingDir+"/*", 4*time.Minute)
			housekeep(t, node)
			testbed.AssertSame(t, "the objects", 0, len(created(node, "")))
			testbed.AssertSays(t, byHand(t, 1, "gc").Stdout, "may yet create an object", "repeated for another")
			outlastLateCreates(t, node)
			node.AssertClean(t)
		})
	}
}

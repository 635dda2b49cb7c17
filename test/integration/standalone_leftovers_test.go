package integration

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The deletes are so slow that one call's housekeeping cannot finish them all.
func TestAnAddressHeldByAStaleAttachmentIsFreedForTheNext(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		first := newContainer(t, node)
		testbed.Must(t, addAtFixedAddress(node, first))
		for range 3 {
			attachContainer(t, node)
		}
		testbed.Must(t, node.Reboot())
		node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("DELETE", "/") {
				fault.Delay = 150 * time.Millisecond
			}
			return fault
		})
		next := newContainer(t, node)
		testbed.Must(t, addAtFixedAddress(node, next))
		testbed.Must(t, node.Del(next))
		node.AssertClean(t)
	})
}

func TestARepeatedDELCannotDeleteTheRestartedContainersObjects(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		var held atomic.Bool
		resume := make(chan struct{})
		node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("DELETE", "/") && held.CompareAndSwap(false, true) {
				fault.Until = resume
			}
			return fault
		})
		c := newContainer(t, node)
		del, err := node.Call("DEL", c).Start()
		testbed.Must(t, err)
		testbed.Eventually(t, "the DEL's first delete", held.Load)
		add, err := node.Call("ADD", c).Start()
		testbed.Must(t, err)
		select { // the ADD has to wait; give it the chance not to
		case <-add.Done():
		case <-time.After(500 * time.Millisecond):
		}
		close(resume)
		_, err = del.Wait()
		testbed.Must(t, err)
		added, err := add.Wait()
		testbed.Must(t, err)
		testbed.Must(t, node.Check(c, added))
	})
}

func TestAHungAgentDoesNotKeepTheAddressTaken(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		node.Sim.Agent.SetHook(always(contrailsim.Fault{Hang: true}))
		testbed.Must(t, node.Del(c))
		assertCreated(t, node, 0, 0)
	})
}

func TestGCByHandNamesAPendingDeleteThatItsConfigCannotFinish(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		node.Sim.API.Stop()
		testbed.Must(t, node.Del(c))
		overwrite(t, "", entries(t, pendingDir)...)
		node.ReplaceInstalled(t, testbed.FlatConfig)
		testbed.AssertSays(t, byHand(t, 1, "gc").Stdout, "--config")
	})
}

func TestAProxysAnswerToADeleteProvesNothing(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{"a page": "<html><body>Please sign in</body></html>", "nothing": ""} {
		onBlueNode(t, name, func(t *testing.T, node *testbed.Node) {
			c := attachContainer(t, node)
			node.Sim.API.SetHook(answering("DELETE", "/", contrailsim.Fault{Status: http.StatusOK, Body: body}))
			testbed.Must(t, node.Del(c))
			testbed.AssertSame(t, "pending deletes", 1, len(entries(t, pendingDir)))

			node.Sim.API.SetHook(nil)
			housekeep(t, node)
			node.AssertClean(t)
		})
	}
}

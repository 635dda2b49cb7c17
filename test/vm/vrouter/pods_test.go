//go:build vrouter

package vrouter

import (
	"fmt"
	"os"
	"testing"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	// Each look at an emulated agent takes time from the work that is being waited for.
	pollEvery = 100 * time.Millisecond
	patience  = time.Minute
)

// eventually reports whether the condition came true within our patience.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !eventually(condition) {
		t.Fatalf("waited %s in vain for: %s", patience, what)
	}
}

// begin starts a test with an empty log. When its pods are deleted, the node
// must be clean and the agent must have dropped their interfaces.
func begin(t testing.TB) {
	t.Helper()
	if !agent.running() {
		t.Fatal("the agent ended in an earlier test")
	}
	testbed.Must(t, os.RemoveAll(testbed.LogFile))
	config := node.Config
	t.Cleanup(func() {
		node.Configure(t, config)
		if !agent.running() {
			t.Fatalf("the agent ended; the end of its log:\n%s", tail(agentLog))
		}
		node.AssertClean(t)
		if t.Failed() {
			t.Logf("the end of the plugin's log:\n%s", tail(testbed.LogFile))
		}
		node1.awaitNoPods(t)
	})
}

var podCount int

func nextPodName() string {
	podCount++
	return fmt.Sprint("pod-", podCount)
}

// newPod has the manager make a pod with these interfaces, or with one on the
// default network, and gives it a sandbox.
func newPod(t testing.TB, interfaces ...contrailsim.Interface) *testbed.Sandbox {
	t.Helper()
	pod, err := node.Sim.AddPod(contrailsim.Pod{Namespace: "demo", Name: nextPodName(), Interfaces: interfaces})
	testbed.Must(t, err)
	t.Cleanup(func() { node.Sim.RemovePod(pod.UID) })
	return newSandbox(t, pod)
}

func newPods(t testing.TB, count int, network string) []*testbed.Sandbox {
	t.Helper()
	sandboxes := make([]*testbed.Sandbox, count)
	for i := range sandboxes {
		sandboxes[i] = newPod(t, on(network))
	}
	return sandboxes
}

func on(network string) contrailsim.Interface { return contrailsim.Interface{Network: network} }

// newSandbox makes a sandbox that gets a DEL, and is destroyed, when the test ends.
func newSandbox(t testing.TB, pod contrailsim.Pod) *testbed.Sandbox {
	t.Helper()
	s := node.MustSandbox(t, pod)
	del := node.Call("DEL", s)
	t.Cleanup(func() {
		if _, err := del.Run(); err != nil {
			t.Errorf("DEL %s: %v", s, err)
		}
		testbed.Must(t, s.Destroy())
	})
	return s
}

// runningPod is newPod followed by ADD.
func runningPod(t testing.TB, interfaces ...contrailsim.Interface) (*testbed.Sandbox, *types100.Result) {
	t.Helper()
	s := newPod(t, interfaces...)
	return s, node.MustAdd(t, s)
}

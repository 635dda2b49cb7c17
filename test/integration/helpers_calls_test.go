package integration

import (
	"fmt"
	"testing"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// shortTimeout is for an ADD that is to run out of time. On a busy machine it still gets
// as far as the fault, and finishes its undo, for which it keeps a third of the time.
const shortTimeout = "3s"

func attach(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	s := node.MustPod(t, name)
	node.MustAdd(t, s)
	return s
}

func attachMany(t *testing.T, node *testbed.Node, prefix string, count int) []*testbed.Sandbox {
	t.Helper()
	var all []*testbed.Sandbox
	for i := range count {
		all = append(all, attach(t, node, fmt.Sprint(prefix, "-", i)))
	}
	return all
}

// planned makes a sandbox for a pod that Contrail gets only with PublishPod.
func planned(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	pod, err := node.Sim.PlanPod(contrailsim.Pod{Namespace: "demo", Name: name})
	testbed.Must(t, err)
	return node.MustSandbox(t, pod)
}

func start(t *testing.T, call *testbed.Call) *testbed.Process {
	t.Helper()
	p, err := call.Start()
	testbed.Must(t, err)
	t.Cleanup(func() { p.Kill() })
	return p
}

func run(call *testbed.Call) error {
	_, err := call.Run()
	return err
}

func wait(p *testbed.Process) error {
	_, err := p.Wait()
	return err
}

func running(p *testbed.Process) bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// with changes one key of a call's "contrail" object.
func with(call *testbed.Call, key string, value any) *testbed.Call {
	call.Config = call.Config.With(key, value)
	return call
}

// gcWithoutList is a GC that may take only what is stale.
func gcWithoutList(node *testbed.Node) error { return run(node.Call("GC", nil)) }

// delUnknown is a DEL that has nothing of its own to do.
func delUnknown(node *testbed.Node) error {
	call := node.Call("DEL", nil)
	call.ContainerID, call.IfName = "never-added", "eth0"
	return run(call)
}

// housekeep is a DEL of an unknown container, a minute after the last gc pass.
func housekeep(t *testing.T, node *testbed.Node) {
	t.Helper()
	node.AgeLastPass(t)
	testbed.Must(t, delUnknown(node))
}

// lateCreateOver is more than a delete waits for a create that got no answer.
const lateCreateOver = 5*time.Minute + time.Second

// outlastLateCreates makes the pending deletes older than lateCreateOver, and sends GC.
func outlastLateCreates(t *testing.T, node *testbed.Node) {
	t.Helper()
	testbed.SetAge(t, pendingDir+"/*", lateCreateOver)
	testbed.Must(t, gcWithoutList(node))
}

func addPod(t *testing.T, node *testbed.Node, pod contrailsim.Pod) *testbed.Sandbox {
	t.Helper()
	s, err := node.AddPod(pod)
	testbed.Must(t, err)
	return s
}

func mustRun(t *testing.T, call *testbed.Call) *types100.Result {
	t.Helper()
	result, err := call.Run()
	if err != nil {
		t.Fatalf("%s %s: %v", call.Verb, call.IfName, err)
	}
	return result
}

// newContainer makes a sandbox for which the runtime sends no CNI_ARGS.
func newContainer(t *testing.T, node *testbed.Node) *testbed.Sandbox {
	t.Helper()
	return node.MustSandbox(t, contrailsim.Pod{})
}

// attachContainer makes a container and adds it.
func attachContainer(t *testing.T, node *testbed.Node) *testbed.Sandbox {
	t.Helper()
	c := newContainer(t, node)
	node.MustAdd(t, c)
	return c
}

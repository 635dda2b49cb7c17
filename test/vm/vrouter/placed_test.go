//go:build vrouter

package vrouter

import (
	"fmt"
	"net/netip"
	"sync"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// placedPod is a pod with a sandbox on either node.
type placedPod struct {
	contrailsim.Pod
	node        *machine
	containerID string
}

func (p placedPod) String() string { return p.Name + " on " + p.node.name }

func (p placedPod) ips() []netip.Addr {
	return (&testbed.Sandbox{Pod: p.Pod}).IPs()
}

// newPod has the manager make a pod on this node, and gives it a sandbox.
func (m *machine) newPod(t testing.TB, interfaces ...contrailsim.Interface) placedPod {
	t.Helper()
	pod, err := node.Sim.AddPod(contrailsim.Pod{Namespace: "demo", Name: nextPodName(), Interfaces: interfaces, Unlinked: m == node2})
	testbed.Must(t, err)
	t.Cleanup(func() { node.Sim.RemovePod(pod.UID) })
	if m == node2 {
		testbed.Must(t, node.Sim.SetRef(secondRouter, pod.UID))
	}
	return m.newSandbox(t, pod)
}

// runningPod is newPod followed by ADD.
func (m *machine) runningPod(t testing.TB, interfaces ...contrailsim.Interface) placedPod {
	t.Helper()
	p := m.newPod(t, interfaces...)
	p.mustRun(t, "ADD")
	return p
}

// newSandbox makes a sandbox that gets a DEL, and is destroyed, when the test ends.
func (m *machine) newSandbox(t testing.TB, pod contrailsim.Pod) placedPod {
	t.Helper()
	id, err := makeSandbox(m, pod)
	testbed.Must(t, err)
	p := placedPod{pod, m, id}
	t.Cleanup(func() {
		if _, err := p.run("DEL", nil); err != nil {
			t.Errorf("DEL %s: %v", p, err)
		}
		_, err := destroySandbox(m, id)
		testbed.Must(t, err)
	})
	return p
}

// run calls the plugin for the sandbox, with this config or else with its node's.
func (p placedPod) run(verb string, config testbed.Config) (*types100.Result, error) {
	return callPlugin(p.node, pluginCall{verb, p.containerID, config})
}

func (p placedPod) mustRun(t testing.TB, verb string) {
	t.Helper()
	if _, err := p.run(verb, nil); err != nil {
		t.Fatalf("%s %s: %v", verb, p, err)
	}
}

// The rest runs on the pod's node.

// placed holds this node's sandboxes of placed pods, by container ID.
var placed sync.Map

func sandboxOf(containerID string) *testbed.Sandbox {
	s, found := placed.Load(containerID)
	if !found {
		panic(fmt.Sprintf("%s has no sandbox %q", here, containerID))
	}
	return s.(*testbed.Sandbox)
}

var makeSandbox = onEitherNode("makeSandbox", func(pod contrailsim.Pod) (string, error) {
	s, err := node.NewSandbox(pod)
	if err != nil {
		return "", err
	}
	placed.Store(s.ContainerID, s)
	return s.ContainerID, nil
})

var destroySandbox = onEitherNode("destroySandbox", func(containerID string) (nothing, error) {
	defer placed.Delete(containerID)
	return nothing{}, sandboxOf(containerID).Destroy()
})

type pluginCall struct {
	Verb, ContainerID string
	Config            testbed.Config
}

var callPlugin = onEitherNode("callPlugin", func(c pluginCall) (*types100.Result, error) {
	call := node.Call(c.Verb, sandboxOf(c.ContainerID))
	if c.Config != nil {
		call.Config = c.Config
	}
	return call.Run()
})

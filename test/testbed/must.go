package testbed

import (
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
)

// MustPod is AddPod for a pod in the namespace "demo", with an interface on
// each of the networks, or on the default one.
func (n *Node) MustPod(t testing.TB, name string, networks ...string) *Sandbox {
	t.Helper()
	pod := contrailsim.Pod{Namespace: "demo", Name: name}
	for _, network := range networks {
		pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{Network: network})
	}
	s, err := n.AddPod(pod)
	Must(t, err)
	return s
}

// MustSandbox is NewSandbox for a test.
func (n *Node) MustSandbox(t testing.TB, pod contrailsim.Pod) *Sandbox {
	t.Helper()
	s, err := n.NewSandbox(pod)
	Must(t, err)
	return s
}

// MustAdd is Add for a test.
func (n *Node) MustAdd(t testing.TB, s *Sandbox) *types100.Result {
	t.Helper()
	result, err := n.Add(s)
	if err != nil {
		t.Fatalf("ADD %s: %v", s, err)
	}
	return result
}

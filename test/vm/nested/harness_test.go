//go:build nested

// Package nested tests nested mode, which needs a kernel with VLANs. The tests
// run only in the guest that run.sh boots.
package nested

import (
	"errors"
	"net/http"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	guestBinaries = "/bin"
	parent        = "eth0"
)

var dualStack = contrailsim.Options{
	Networks: []contrailsim.Network{{Name: "pod-network", Subnets: contrailsim.Subnets("10.32.0.0/24", "fd00:32::/64"), DualStackPods: true}},
}

// eachRelease calls body on a nested node of each release that has nested mode.
// Whatever body does, the hypervisor's agent may only be read.
func eachRelease(t *testing.T, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	opts := testbed.Options{Nested: true, Prebuilt: guestBinaries, Sim: dualStack}
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("vif-type", "macvlan"))
		body(t, node)
		for _, request := range node.Sim.Agent.Requests() {
			if request.Method != http.MethodGet {
				t.Errorf("the hypervisor's agent was sent %s %s", request.Method, request.Path)
			}
		}
	}, contrailsim.R41, contrailsim.R51, contrailsim.R2008)
}

// taggedPod makes a pod whose VMI is a sub-interface, and its sandbox.
func taggedPod(t *testing.T, node *testbed.Node, name string, tag int) *testbed.Sandbox {
	t.Helper()
	sandbox, err := node.AddPod(contrailsim.Pod{Namespace: "demo", Name: name, Interfaces: []contrailsim.Interface{{VLAN: tag}}})
	testbed.Must(t, err)
	return sandbox
}

// links returns the sandbox's eth0 and the host's link under it.
func links(t *testing.T, sandbox *testbed.Sandbox) (pod, host netlink.Link) {
	t.Helper()
	pod, errPod := sandbox.Netlink.LinkByName("eth0")
	host, errHost := sandbox.HostLink("eth0")
	testbed.Must(t, errors.Join(errPod, errHost))
	return pod, host
}

func hostLink(t *testing.T, name string) netlink.Link {
	t.Helper()
	link, err := netlink.LinkByName(name)
	if err != nil {
		t.Fatalf("the host's link %s: %v", name, err)
	}
	return link
}

func assertGone(t *testing.T, link netlink.Link) {
	t.Helper()
	_, err := netlink.LinkByIndex(link.Attrs().Index)
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); !gone {
		t.Errorf("the host's link %s should be gone; looking it up gave the error %v", link.Attrs().Name, err)
	}
}

// addVLAN makes a VLAN link as some other program would.
func addVLAN(t *testing.T, name, on string, tag int, protocol netlink.VlanProtocol) netlink.Link {
	t.Helper()
	vlan := &netlink.Vlan{LinkAttrs: netlink.NewLinkAttrs(), VlanId: tag, VlanProtocol: protocol}
	vlan.Name, vlan.ParentIndex = name, hostLink(t, on).Attrs().Index
	testbed.Must(t, netlink.LinkAdd(vlan))
	return vlan
}

// delAll deletes the sandboxes, which must leave the node clean.
func delAll(t *testing.T, node *testbed.Node, sandboxes ...*testbed.Sandbox) {
	t.Helper()
	for _, sandbox := range sandboxes {
		testbed.Must(t, node.Del(sandbox))
	}
	node.AssertClean(t)
}

//go:build vrouter

package vrouter

import (
	"errors"
	"net"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// hypervisorIP is where a nested node reaches the agent.
const hypervisorIP = "198.51.100.1"

// nestedNode is a namespace that plays a virtual machine on the real vRouter.
// Its eth0 is the parent VMI, and the plugin runs inside it.
type nestedNode struct {
	*testbed.Sandbox
	config testbed.Config
}

func TestNestedMode(t *testing.T) {
	begin(t)
	neighbour, _ := runningPod(t)
	vm := newNestedNode(t)
	web, db := vm.newPod(t, 10), vm.newPod(t, 4094)
	added := vm.run(t, node.Call("ADD", web), nil)
	vm.run(t, node.Call("ADD", db), nil)

	web.AssertReaches(t, web.Gateways()...)
	for _, peer := range []*testbed.Sandbox{db, neighbour} {
		for _, addr := range peer.IPs() {
			transfer(t, web, peer, addr)
		}
	}
	vm.run(t, node.Call("CHECK", web), added)

	vm.run(t, node.Call("DEL", db), nil)
	web.AssertCannotReach(t, db.IPs()...)
	web.AssertReaches(t, neighbour.IPs()...)
	testbed.AssertSame(t, "the deleted pod's sub-interface, which is the hypervisor's", "Active", stateOf(t, db.VMI()))
	vm.run(t, node.Call("DEL", web), nil)
	links, err := vm.Netlink.LinkList()
	testbed.Must(t, err)
	for _, link := range links {
		if link.Type() == "vlan" {
			t.Errorf("the node still has the VLAN link %s", link.Attrs().Name)
		}
	}
}

func newNestedNode(t *testing.T) nestedNode {
	t.Helper()
	vm, _ := runningPod(t, on(routed.second))
	namespace, err := netns.GetFromPath(vm.Netns)
	testbed.Must(t, err)
	defer namespace.Close()
	outer := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "agent0", PeerNamespace: netlink.NsFd(namespace)}
	outer.Name, outer.Flags = "nested0", net.FlagUp
	testbed.Must(t, netlink.LinkAdd(outer))
	inner, err := vm.Netlink.LinkByName(outer.PeerName)
	testbed.Must(t, err)
	testbed.Must(t, errors.Join(addAddress(&netlink.Handle{}, outer, hypervisorIP+"/30"),
		addAddress(vm.Netlink, inner, "198.51.100.2/30"), vm.Netlink.LinkSetUp(inner)))
	return nestedNode{vm, node.Config.With("vif-type", "macvlan").With("vrouter.ip", hypervisorIP).
		With("dir", t.TempDir()).With("state-dir", t.TempDir())}
}

// newPod makes a pod whose VMI is a sub-interface of the node's.
func (n nestedNode) newPod(t *testing.T, tag int) *testbed.Sandbox {
	t.Helper()
	s := newPod(t, contrailsim.Interface{VLAN: tag})
	testbed.Must(t, node.Sim.SetRef(s.VMI(), n.VMI()))
	// kube-manager writes the VMI and its parent at once. Here they are two writes, and ADD must not come between.
	await(t, "the agent has the sub-interface", func() bool { return stateOf(t, s.VMI()) != "" })
	return s
}

// run makes a call on the nested node, with any earlier result as prevResult.
func (n nestedNode) run(t *testing.T, call *testbed.Call, earlier *types100.Result) (result *types100.Result) {
	t.Helper()
	defer node.Configure(t, node.Config)
	node.Configure(t, n.config)
	call.Config = n.config
	if earlier != nil {
		call.After(earlier)
	}
	testbed.Must(t, n.Do(func() (err error) {
		result, err = call.Run()
		return err
	}))
	return result
}

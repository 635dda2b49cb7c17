//go:build nested

package nested

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestPodsTalkInTaggedFrames(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		trunk := captureTrunk(t)
		web, db := taggedPod(t, node, "web", 1), taggedPod(t, node, "db", 4094)
		node.MustAdd(t, web)
		node.MustAdd(t, db)
		web.AssertReaches(t, append(db.IPs(), web.Gateways()...)...)
		db.AssertReaches(t, append(web.IPs(), db.Gateways()...)...)

		frames := trunk.frames(t)
		for _, sandbox := range []*testbed.Sandbox{web, db} {
			assertSubInterface(t, sandbox)
			assertTagged(t, frames, sandbox)
		}
		held, err := node.Leftovers()
		testbed.Must(t, err)
		if slices.ContainsFunc(held, func(item string) bool { return strings.Contains(item, testbed.PortsDir) }) {
			t.Errorf("nested mode has no port files, but the node holds %q", held)
		}

		testbed.Must(t, node.Del(db))
		web.AssertCannotReach(t, db.IPs()...)
		web.AssertReaches(t, web.Gateways()...)
		delAll(t, node, web, db)
	})
}

// assertSubInterface looks for a macvlan that is called eth0, as its parent is.
func assertSubInterface(t *testing.T, sandbox *testbed.Sandbox) {
	t.Helper()
	pod, host := links(t, sandbox)
	// In any other mode, traffic could bypass the hypervisor and its policies.
	if macvlan, ok := pod.(*netlink.Macvlan); !ok || macvlan.Mode != netlink.MACVLAN_MODE_VEPA {
		t.Errorf("%s: eth0 is not a macvlan in VEPA mode: %+v", sandbox, pod)
	}
	if host.Type() != "vlan" || host.Attrs().ParentIndex != hostLink(t, parent).Attrs().Index {
		t.Errorf("%s: the host's link is not a VLAN on %s: %+v", sandbox, parent, host)
	}
	// With an address, the node itself would be on the pod's network.
	if addresses, err := netlink.AddrList(host, netlink.FAMILY_ALL); err != nil || len(addresses) > 0 {
		t.Errorf("%s: the host's link has the addresses %v (error %v), want none", sandbox, addresses, err)
	}
}

// assertTagged wants the VMI's tag and MAC only ever together, and on packets
// from each of the pod's addresses.
func assertTagged(t *testing.T, frames []frame, sandbox *testbed.Sandbox) {
	t.Helper()
	vmi, count := sandbox.Pod.Interfaces[0], 0
	for _, f := range frames {
		if f.tag == vmi.VLAN && f.mac == vmi.MAC {
			count++
		} else if f.tag == vmi.VLAN || f.mac == vmi.MAC {
			t.Errorf("%s has tag %d and MAC %s, but the trunk carried tag %d from %s", sandbox, vmi.VLAN, vmi.MAC, f.tag, f.mac)
		}
	}
	for _, ip := range sandbox.IPs() {
		if !slices.Contains(frames, frame{vmi.VLAN, vmi.MAC, ip}) {
			t.Errorf("none of %d frames on the trunk came from %s with tag %d and MAC %s", len(frames), ip, vmi.VLAN, vmi.MAC)
		}
	}
	t.Logf("the trunk carried %d frames with 802.1Q tag %d from %s", count, vmi.VLAN, vmi.MAC)
}

func TestMTUReachesBothLinks(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		testbed.Must(t, netlink.LinkSetMTU(hostLink(t, parent), 9000))
		for i, mtu := range []int{1400, 9000} {
			node.Configure(t, node.Config.With("mtu", mtu))
			sandbox := taggedPod(t, node, fmt.Sprint("mtu-", mtu), 10+i)
			node.MustAdd(t, sandbox)
			if pod, host := links(t, sandbox); pod.Attrs().MTU != mtu || host.Attrs().MTU != mtu {
				t.Errorf("the macvlan has MTU %d and the VLAN %d, want %d", pod.Attrs().MTU, host.Attrs().MTU, mtu)
			}
			delAll(t, node, sandbox)
		}
	})
}

func TestParentOfAnotherName(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		link := hostLink(t, parent)
		testbed.Must(t, netlink.LinkSetDown(link))
		testbed.Must(t, netlink.LinkSetName(link, "ens3"))
		testbed.Must(t, netlink.LinkSetUp(link))
		node.Configure(t, node.Config.With("parent-interface", "ens3"))

		web := taggedPod(t, node, "web", 10)
		node.MustAdd(t, web)
		web.AssertReaches(t, web.Gateways()...)
		delAll(t, node, web)
	})
}

func TestRefusedAddLeavesNothing(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		refused := func(sandbox *testbed.Sandbox, config testbed.Config, code uint, texts ...string) {
			t.Helper()
			err := node.RunConfigured(t, node.Call("ADD", sandbox), config)
			testbed.AssertCNIError(t, err, code, texts...)
			node.AssertClean(t)
		}
		web, untagged := taggedPod(t, node, "web", 10), node.MustPod(t, "untagged")

		refused(web, node.Config.With("parent-interface", "eth9"), testbed.CodeBadConfig, "parent-interface", "eth9", "no such link")
		refused(web, node.Config.With("mtu", 1501), testbed.CodeBadConfig, "mtu", "1501", "1500", parent)
		refused(untagged, node.Config, testbed.CodeBadConfig, untagged.VMI(), "no vlan-id", "nested mode")
		// This one fails only after both links exist.
		refused(web, node.Config.With("mtu", 1000), testbed.CodeBadConfig, "IPv6", "1280")
		testbed.Must(t, netlink.LinkSetDown(hostLink(t, parent)))
		refused(web, node.Config, testbed.CodeTryLater, "eth0 is down")

		testbed.Must(t, netlink.LinkSetUp(hostLink(t, parent)))
		node.MustAdd(t, web)
		web.AssertReaches(t, web.Gateways()...)
	})
}

// The guest's kernel is also likely to be older than the one "make test" ran on.
func TestOrdinaryVeth(t *testing.T) {
	testbed.Run(t, testbed.Options{Release: contrailsim.R2008, Prebuilt: guestBinaries, Sim: dualStack}, func(node *testbed.Node) {
		web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
		added := node.MustAdd(t, web)
		node.MustAdd(t, db)
		if pod, _ := links(t, web); pod.Type() != "veth" || len(added.IPs) != 2 {
			t.Errorf("got a %s with the addresses %v, want a veth with one of each family", pod.Type(), added.IPs)
		}
		web.AssertReaches(t, append(db.IPs(), web.Gateways()...)...)
		testbed.Must(t, node.Check(web, added))
		delAll(t, node, web, db)
	})
}

func TestWithoutAnMTUAPodTakesTheNodesUpTo1500(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		for i, c := range []struct{ node, pod int }{{1400, 1400}, {9000, 1500}} {
			testbed.Must(t, netlink.LinkSetMTU(hostLink(t, parent), c.node))
			sandbox := taggedPod(t, node, fmt.Sprint("mtu-", c.node), 10+i)
			node.MustAdd(t, sandbox)
			pod, _ := links(t, sandbox)
			testbed.AssertSame(t, "the pod's MTU", c.pod, pod.Attrs().MTU)
		}
	})
}

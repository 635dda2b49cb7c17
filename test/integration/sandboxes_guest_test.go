package integration

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/opencontrail/cni/test/testbed"
)

// virtletCall is a call as Virtlet's pkg/cni/client.go makes it, in the newest version that its libcni has.
func virtletCall(node *testbed.Node, verb string, s *testbed.Sandbox) *testbed.Call {
	s.ContainerID, s.OmitUID = s.Pod.UID, true
	call := node.Call(verb, s)
	call.IfName, call.Config = "virtlet-eth0", call.Config.Version("0.3.1")
	if verb == "ADD" {
		call.Args += `;K8S_ANNOT={"cni": "calico"}`
	}
	return call
}

func TestVirtletPodsAreFoundWithoutDocker(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, eachFamily, func(t *testing.T, node *testbed.Node) {
		direct, delegated := node.MustPod(t, "direct"), node.MustPod(t, "delegated")
		mustRun(t, virtletCall(node, "ADD", direct))
		add, del := virtletCall(node, "ADD", delegated), virtletCall(node, "DEL", delegated)
		add.IfName, del.IfName = "eth0", "eth0" // as Genie passes it on
		mustRun(t, add)
		direct.AssertReaches(t, delegated.IPs()...)
		mustRun(t, del)
		mustRun(t, virtletCall(node, "DEL", direct))
		node.AssertClean(t)
	})
}

func TestVirtletPodIsNotGivenItsPredecessorsPort(t *testing.T) {
	onNodeWith(t, eachFamily, func(node *testbed.Node) {
		vm := node.MustPod(t, "vm-0")
		vm.Pod.UID = "0b5a7f0e-51c1-4c5e-9d0a-3f1f6a3c2b7d" // the manager has yet to see that it was recreated
		node.Configure(t, node.Config.With("timeout", shortTimeout))
		_, err := virtletCall(node, "ADD", vm).Run()
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, "another pod of this name")
	})
}

// bridgeToGuest does to a pod's eth0 what Virtlet and KubeVirt do. The guest is a namespace.
func bridgeToGuest(t *testing.T, node *testbed.Node, pod *testbed.Sandbox, rename string) *testbed.Sandbox {
	t.Helper()
	guest := newContainer(t, node)
	guestNetns, err := netns.GetFromPath(guest.Netns)
	testbed.Must(t, err)
	defer guestNetns.Close()
	in := pod.Netlink
	link, err := in.LinkByName("eth0")
	testbed.Must(t, err)
	addresses, err := netlinksafe.Handle{Handle: in}.AddrList(link, netlink.FAMILY_V4)
	testbed.Must(t, err)
	address := &netlink.Addr{IPNet: addresses[0].IPNet}

	bridge := &netlink.Bridge{LinkAttrs: netlink.LinkAttrs{Name: "br0", Flags: net.FlagUp, TxQLen: -1}}
	testbed.Must(t, in.LinkAdd(bridge))
	tap := netlink.NewVeth(netlink.LinkAttrs{Name: "tap0", Flags: net.FlagUp, MasterIndex: bridge.Index, TxQLen: -1})
	tap.PeerName, tap.PeerHardwareAddr, tap.PeerNamespace = "nic", link.Attrs().HardwareAddr, netlink.NsFd(guestNetns)
	testbed.Must(t, errors.Join(in.AddrDel(link, address), in.LinkSetDown(link), in.LinkSetName(link, rename),
		in.LinkSetHardwareAddr(link, net.HardwareAddr{2, 0, 0, 0, 0, 7}), in.LinkSetMaster(link, bridge), in.LinkSetUp(link), in.LinkAdd(tap)))
	nic, err := guest.Netlink.LinkByName("nic")
	testbed.Must(t, err)
	testbed.Must(t, errors.Join(guest.Netlink.LinkSetUp(nic), guest.Netlink.AddrAdd(nic, address)))
	return guest
}

// linksOf describes each link by what its owner has set.
func linksOf(t *testing.T, s *testbed.Sandbox) (described []string) {
	t.Helper()
	handle := netlinksafe.Handle{Handle: s.Netlink}
	links, err := handle.LinkList()
	testbed.Must(t, err)
	for _, link := range links {
		addresses, err := handle.AddrList(link, netlink.FAMILY_V4)
		testbed.Must(t, err)
		described = append(described, link.Attrs().Name, link.Attrs().HardwareAddr.String())
		for _, address := range addresses {
			described = append(described, address.String())
		}
	}
	return described
}

func TestAPodThatBridgesItsLinkToAGuestIsSoundAndLookedAfter(t *testing.T) {
	t.Parallel()
	for program, name := range map[string]string{"Virtlet": "eth0", "KubeVirt": "eth0-nic"} {
		t.Run(program, func(t *testing.T) {
			onNodeWith(t, eachFamily, func(node *testbed.Node) {
				db, vm := node.MustPod(t, "db"), node.MustPod(t, "vm")
				node.MustAdd(t, db)
				added := node.MustAdd(t, vm)
				guest := bridgeToGuest(t, node, vm, name)
				guest.AssertRecovers(t, db.IPs()...)
				links := linksOf(t, vm)

				testbed.Must(t, node.Check(vm, added))
				testbed.AssertSays(t, output(t, node.Plugin(), "ports"), "bridged")
				testbed.AssertSays(t, output(t, node.Plugin(), "doctor", "demo/vm"), "bridged to a guest")
				output(t, node.Plugin(), "gc")
				_, err := node.Add(vm)
				testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, "already has")

				testbed.Must(t, os.Remove(filepath.Join(testbed.PortsDir, vm.VMI())))
				node.RestartAgent(t)
				guest.AssertCannotReach(t, db.IPs()...)
				monitor, err := testbed.StartMonitor(100 * time.Millisecond)
				testbed.Must(t, err)
				guest.AssertRecovers(t, db.IPs()...)
				monitor.Kill()
				testbed.AssertSame(t, "the pod's links", links, linksOf(t, vm))

				testbed.Must(t, vm.Netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}))
				if out, err := exec.Command(node.Plugin(), "ports").Output(); err == nil || !strings.Contains(string(out), "no carrier") {
					t.Errorf("ports passed a bridged link that is down:\n%s", out)
				}
				testbed.Must(t, errors.Join(node.Del(vm), node.Del(db), guest.Destroy()))
				node.AssertClean(t)
			})
		})
	}
}

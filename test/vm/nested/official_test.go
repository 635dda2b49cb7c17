//go:build nested

package nested

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// officialFile is what the official plugin keeps for a port.
type officialFile struct {
	ContainerID string `json:"vm-id"`
	VM          string `json:"vm-uuid"`
	VMName      string `json:"vm-name"`
	VMI         string `json:"vmi-uuid,omitempty"`
	HostIfName  string `json:"host-ifname"`
	IfName      string `json:"vm-ifname"`
	Netns       string `json:"vm-namespace"`
}

// attachAsOfficial leaves the links and the file that the official plugin of
// the node's release would, and returns the VLAN link.
func attachAsOfficial(t *testing.T, node *testbed.Node, sandbox *testbed.Sandbox) netlink.Link {
	t.Helper()
	pod, vmi := sandbox.Pod, sandbox.Pod.Interfaces[0]
	file := officialFile{
		ContainerID: sandbox.ContainerID, VM: pod.UID, VMName: pod.Name, VMI: vmi.VMI, IfName: "eth0", Netns: sandbox.Netns,
		HostIfName: parent, // and not the VLAN link
	}
	suffix, entry := "eth0-"+pod.UID, filepath.Join(pod.UID, vmi.VMI)
	switch node.Sim.Release {
	case contrailsim.R41:
		suffix = pod.UID
		entry = pod.UID
		file.VMI = ""
	case contrailsim.R2008:
		file.VMName = "k8s__" + pod.Namespace + "__" + pod.Name
		entry = filepath.Join(file.VMName, vmi.VMI)
	}

	vlan := addVLAN(t, "vlan"+suffix[:11], parent, vmi.VLAN, netlink.VLAN_PROTOCOL_8021Q)
	testbed.Must(t, netlink.LinkSetUp(vlan))
	addMacvlan(t, sandbox, vlan)

	path := filepath.Join(testbed.PortsDir, "vm", entry)
	data, err := json.Marshal(file)
	testbed.Must(t, err)
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testbed.Must(t, os.WriteFile(path, data, 0o644))
	return vlan
}

// addMacvlan gives the sandbox an eth0 with its IPv4 address and default route.
func addMacvlan(t *testing.T, sandbox *testbed.Sandbox, vlan netlink.Link) {
	t.Helper()
	vmi := sandbox.Pod.Interfaces[0]
	namespace, err := netns.GetFromPath(sandbox.Netns)
	testbed.Must(t, err)
	defer namespace.Close()
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.ParentIndex, attrs.Namespace = "mac0", vlan.Attrs().Index, netlink.NsFd(namespace)
	attrs.HardwareAddr, err = net.ParseMAC(vmi.MAC)
	testbed.Must(t, err)
	testbed.Must(t, netlink.LinkAdd(&netlink.Macvlan{LinkAttrs: attrs, Mode: netlink.MACVLAN_MODE_VEPA}))

	link, err := sandbox.Netlink.LinkByName(attrs.Name)
	testbed.Must(t, err)
	address, err := netlink.ParseAddr(vmi.Addresses[0].Prefix.String())
	testbed.Must(t, err)
	testbed.Must(t, sandbox.Netlink.LinkSetName(link, "eth0"))
	testbed.Must(t, sandbox.Netlink.LinkSetUp(link))
	testbed.Must(t, sandbox.Netlink.AddrAdd(link, address))
	testbed.Must(t, sandbox.Netlink.RouteAdd(&netlink.Route{Gw: vmi.Addresses[0].Gateway.AsSlice()}))
}

func TestDelOfOfficialPodSparesTheParent(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		web, db := taggedPod(t, node, "web", 10), taggedPod(t, node, "db", 11)
		vlan := attachAsOfficial(t, node, web)
		node.MustAdd(t, db)
		db.AssertRecovers(t, web.IPs()[0]) // the official ADD does not wait for its port
		_, err := node.Call("CHECK", web).Run()
		testbed.Must(t, err)

		testbed.Must(t, node.Del(web))
		assertGone(t, vlan)
		hostLink(t, parent)
		db.AssertReaches(t, db.Gateways()...)
		delAll(t, node, db)
	})
}

func TestNewSandboxTakesOverOfficialPod(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		first := taggedPod(t, node, "web", 10)
		vlan := attachAsOfficial(t, node, first)
		second := node.MustSandbox(t, first.Pod)
		added := node.MustAdd(t, second)
		assertGone(t, vlan)

		testbed.Must(t, node.Del(first))
		second.AssertReaches(t, second.Gateways()...)
		testbed.Must(t, node.Check(second, added))
		delAll(t, node, second)
	})
}

// Later versions of the official plugin mark their links, and would have
// freed this one, so their replacement must.
func TestTagOfOfficialMissedDelIsFreed(t *testing.T) {
	eachRelease(t, func(t *testing.T, node *testbed.Node) {
		old := taggedPod(t, node, "old", 10)
		stale := attachAsOfficial(t, node, old)
		testbed.Must(t, netlink.LinkSetAlias(stale, "contrail-k8s-cni-vlan-10"))
		testbed.Must(t, old.Destroy())
		node.Sim.RemovePod(old.Pod.UID)

		web := taggedPod(t, node, "web", 10)
		node.MustAdd(t, web)
		assertGone(t, stale)
		testbed.Must(t, node.Del(old))
		web.AssertReaches(t, web.Gateways()...)
		delAll(t, node, web)
	})
}

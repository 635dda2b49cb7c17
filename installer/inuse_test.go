package main

import (
	"os"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/internal/store"
)

const vmi = "0b1e7f3c-5a52-4c1d-9d0e-6f2f6f0c2a11"

func TestUninstallSeesEveryTraceOfAPod(t *testing.T) {
	const portFile = `{"id":"` + vmi + `","instance-id":"` + vmi + `","vn-id":"` + vmi + `","system-name":"tap0123456789ab","mac-address":"02:00:00:00:00:01"`
	for name, trace := range map[string]struct {
		leave func(*testNode)
		why   string
	}{
		"a port file": {func(n *testNode) {
			n.put("var/lib/contrail/ports/"+vmi, portFile+`,"cni-owner":"blue:c1:net1"}`, 0o644)
		}, "pods are attached"},
		"a delegate's record": {func(n *testNode) {
			n.put("etc/cni/net.d/00-multus.conf", `{"type":"multus","delegates":[{"name":"blue","plugins":[{"type":"opencontrail","contrail":{"state-dir":"/blue","mtu":1}}]}]}`, 0o644)
			n.put("blue/attachments/blue:c1:net1", "{}", 0o644)
		}, "pods are attached"},
		"a record beside the default folder": {func(n *testNode) {
			n.put("var/lib/contrail/blue/attachments/blue:c1:net1", "{}", 0o644)
		}, "pods are attached"},
		"a pending delete":     {func(n *testNode) { n.link("var/lib/contrail/cni/owed/"+vmi, "blue:c1:net1") }, "opencontrail gc"},
		"a delegate's pending": {func(n *testNode) { n.link("var/lib/contrail/blue/owed/"+vmi, "blue:c1:net1") }, "deletes are pending"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.run("install")
			trace.leave(n)
			n.refuses(trace.why, "uninstall")
			n.refuses(trace.why, "verify", "--absent")
			says(t, n.run("uninstall", "--force"), trace.why)
			n.holds(pluginPath, "")
		})
	}

	n := newNode(t)
	n.run("install")
	n.put("var/lib/contrail/ports/"+vmi, portFile+"}", 0o644) // a VM's
	n.run("uninstall")
}

func TestUninstallNamesThePodsAndTheStaticOnes(t *testing.T) {
	n := newNode(t)
	n.run("install")
	state := store.Store(n.path("var/lib/contrail/cni"))
	for id, pod := range map[string]string{"c1": "demo/web-0", "c2": "kube-system/dns-node1"} {
		key := store.Key{Network: "opencontrail", ContainerID: id, IfName: "eth0"}
		n.must(state.Write(&store.Record{Key: key, Pod: pod, Ports: []store.Port{{VMI: vmi}}, Site: store.Site{Dir: "/var/lib/contrail/ports"}}, false))
	}
	n.put("var/log/pods/demo_web-0_"+vmi+"/web/0.log", "", 0o644)
	n.put("var/log/pods/kube-system_dns-node1_0b1e7f3c5a524c1d9d0e6f2f6f0c2a11/dns/0.log", "", 0o644)
	says(t, n.refuses(`drain this node to remove "demo/web-0", and`, "uninstall"), `static pod, so take the manifest of "kube-system/dns-node1" out`)
}

func TestUninstallSeesAPodByItsLinkAlone(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNode(t)
	n.run("install")
	ours := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "tap0123456789ab"}, PeerName: "net1"}
	n.must(netlink.LinkAdd(ours))
	n.must(netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "tapeth0-012345"}, PeerName: "tap01234567-89"}))
	n.refuses("tap0123456789ab", "uninstall")
	n.must(netlink.LinkDel(ours))
	n.run("uninstall")
}

func TestConfigUnderAnEarlierNameGoesAlone(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.run("install", "--conf-name=05-first.conf")
	n.run("uninstall", "--conf-name=05-first.conf")
	n.run("verify")
}

func TestTwoNetworksAreUninstalledInTurn(t *testing.T) {
	const blue, green = "--conf-name=20-blue.conflist", "--conf-name=21-green.conflist"
	const bluePod, greenPod = "var/lib/contrail/cni/attachments/blue:c1:eth0", "var/lib/contrail/cni/attachments/green:c2:eth0"
	n := newNode(t)
	_, flags := mountSecret(t)
	n.put("etc/cni/net.d/10-flannel.conf", flannelConf, 0o644)
	n.putSharedPlugins()
	before := n.files()
	n.run(with(flags, "install", blue, "--name=blue", "--network=d:p:blue", "--displace")...)
	n.run(with(flags, "install", green, "--name=green", "--network=d:p:green")...)
	n.put(bluePod, "{}", 0o644)
	n.put(greenPod, "{}", 0o644)

	n.refuses("pods are attached (1 in", "uninstall", green)
	n.must(os.Remove(n.path(greenPod)))
	for range 2 {
		says(t, n.run("uninstall", green), "the plugin stays", "20-blue.conflist")
	}
	n.run("verify", "--absent", green)
	says(t, n.run("uninstall", "--conf-name=20-bleu.conflist"), "has no 20-bleu.conf or .conflist")
	n.run(with(flags, "verify", blue, "--name=blue", "--network=d:p:blue", "--displace")...)

	n.must(os.Remove(n.path(bluePod)))
	n.run("uninstall", blue)
	same(t, before, n.files())
}

// Linkerd joins every config in the folder, and gives each former .conf the same name.
func TestTwoNetworksInAMeshAreUninstalledInTurn(t *testing.T) {
	n := newNode(t)
	n.run("install", "--name=blue", "--conf-name=20-blue.conf")
	n.must(os.Rename(n.path("etc/cni/net.d/20-blue.conf"), n.path(confPath)))
	n.joinMesh(meshEntry)
	n.must(os.Rename(n.path(conflistPath), n.path("etc/cni/net.d/20-blue.conflist")))
	n.run("install")
	n.joinMesh(meshEntry)
	says(t, n.run("uninstall"), "the plugin stays")
	n.run("uninstall", "--conf-name=20-blue.conf")
	n.holds(pluginPath, "")
}

func TestForceGoesPastAnUnreadableStateFolder(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.link("var/lib/contrail/cni", "cni")
	n.refuses("cannot tell whether pods are attached", "uninstall")
	says(t, n.run("uninstall", "--force"), "cannot tell")
	n.holds(pluginPath, "")
}

package main

import (
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	keptPluginPath = pluginPath + ".displaced"
	keptConfPath   = confPath + ".displaced"
	keptPodPath    = "etc/kubernetes/manifests/.kube-network-manager.manifest.displaced"
)

func (n *testNode) setUpBySalt() {
	n.put(pluginPath, ourLoopback, 0o755)
	n.putSharedPlugins()
	n.put(confPath, source(n.T, "testdata/11-opencontrail.conf"), 0o644)
}

func TestSaltsFilesAreKeptAndPutBack(t *testing.T) {
	for name, vary := range map[string]func(*testNode){
		"Contrail 3": func(*testNode) {},
		"Contrail 4": func(n *testNode) {
			n.must(os.Remove(n.path(pluginPath)))
			n.link(pluginPath, "/usr/bin/contrail-k8s-cni")
		},
		"laid out like ours": func(n *testNode) { n.put(confPath, n.stdout("render", "config", "--apiserver=192.0.2.10"), 0o644) },
		"with a mesh":        func(n *testNode) { n.joinMesh(meshEntry) },
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.setUpBySalt()
			n.supply("tuning")
			vary(n)
			before := n.files()
			n.run("uninstall")
			same(t, before, n.files())

			says(t, n.run("install"), n.path(keptPluginPath), "11-opencontrail.conf", "pass --apiserver 192.0.2.10:8082")
			n.holds(pluginPath, ourPlugin)
			n.run("verify")
			omits(t, n.run("install", "--apiserver=192.0.2.11", "--chain=tuning"), "pass --apiserver")
			for range 2 {
				n.run("uninstall")
				same(t, before, n.files())
			}
		})
	}
}

func TestSaltReturnsUnderWatch(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	before := n.files()
	watcher := n.start("install", "--watch", "--interval=20ms")
	n.awaitOutput(watcher, "watching")
	n.put(pluginPath, ourLoopback, 0o755)
	n.awaitSuccess("verify")
	n.setUpBySalt()
	n.awaitSuccess("verify")
	n.must(watcher.Process.Signal(os.Interrupt))
	n.must(watcher.Wait())

	n.setUpBySalt()
	n.run("uninstall")
	same(t, before, n.files())
}

func TestSaltsEntryGoesBackIntoAMeshsList(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.run("install")
	n.joinMesh(meshEntry)
	n.run("uninstall")
	n.runs("opencontrail", "linkerd-cni")
	same(t, []string{"192.0.2.10:8082"}, n.parsed(conflistPath).APIServer.Addresses)
	n.hasOnly(pluginPath, loopbackPath, portmapPath, conflistPath)
}

func TestMeshThatHasLeftIsNotPutBack(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.joinMesh(meshEntry)
	n.run("install")
	list := n.readObject(conflistPath)
	list["plugins"] = []byte("[" + string(n.runs("opencontrail", "linkerd-cni").Plugins[0].Bytes) + "]")
	n.putList(list)
	n.run("uninstall")
	n.runs("opencontrail")
	same(t, []string{"192.0.2.10:8082"}, n.parsed(conflistPath).APIServer.Addresses)
	n.hasOnly(pluginPath, loopbackPath, portmapPath, conflistPath)
}

func TestSitesChainIsNotOurs(t *testing.T) {
	n := newNode(t)
	n.put(pluginPath, ourLoopback, 0o755)
	n.supply("tuning")
	n.put(conflistPath, `{"cniVersion":"0.3.1","name":"site","plugins":[{"type":"opencontrail"},{"type":"tuning"}]}`, 0o644)
	for range 2 {
		n.run("install")
		n.runs("opencontrail", "tuning")
	}
}

func TestNothingOfOursStaysWithADisplacedPlugin(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.must(os.Remove(n.path(confPath)))
	before := n.files()
	n.run("install")
	n.run("install", "--mtu=1400")
	n.run("uninstall")
	same(t, before, n.files())
}

func TestSitesConfigIsNotPutBackWithoutAPlugin(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.put(pluginPath, olderPlugin, 0o755)
	n.run("install")
	says(t, n.run("uninstall"), keptConfPath+" stays")
	n.hasOnly(loopbackPath, portmapPath, keptConfPath)
	n.holds(keptConfPath, source(t, "testdata/11-opencontrail.conf"))
}

func TestSitesMasterFilesAreKeptAndPutBack(t *testing.T) {
	n := newNode(t)
	n.putSharedPlugins()
	n.put(networkConfPath, "[opencontrail]\napi-server = 192.0.2.99\n", 0o600)
	n.put(staticPodPath, "kind: Pod\n", 0o644)
	before := n.files()
	says(t, n.run("uninstall", "--role=master"), "network.conf stays", "manifest stays")
	n.run("verify", "--absent", "--role=master")
	same(t, before, n.files())

	// A kubelet would run any copy whose name does not start with a dot.
	says(t, n.run(masterArgs...), networkConfPath+".displaced", keptPodPath)
	n.run(append(slices.Clone(masterArgs), "--manager-tag=3.3")...)
	n.run("uninstall", "--role=master")
	same(t, before, n.files())
}

func TestSitesLaterVersionIsNotLost(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	n.put(staticPodPath, "kind: Pod\n", 0o644)
	n.run(masterArgs...)

	config := strings.Replace(source(t, "testdata/11-opencontrail.conf"), "192.0.2.10", "192.0.2.77", 1)
	const laterPodPath = "etc/kubernetes/manifests/.kube-network-manager.manifest.removed"
	n.put(confPath, config, 0o644)
	n.put(staticPodPath, "kind: Pod # later\n", 0o644)
	says(t, n.run(masterArgs...), confPath+".removed", laterPodPath)
	n.run("uninstall", "--role=master")
	n.hasOnly(pluginPath, loopbackPath, portmapPath, confPath, confPath+".removed", staticPodPath, laterPodPath)
	n.holds(confPath+".removed", config)
	n.holds(laterPodPath, "kind: Pod # later\n")
	n.holds(staticPodPath, "kind: Pod\n")
}

func TestSitesConfigOutlastsAnotherNetwork(t *testing.T) {
	for _, blue := range [][]string{{"--conf-name=20-blue.conflist"}, nomad} {
		install, uninstall := slices.Concat([]string{"install"}, blue, blueNetwork), with(blue, "uninstall")
		for _, steps := range [][][]string{
			{install, uninstall},
			{install, {"uninstall"}, uninstall},
			{install, {"install"}, uninstall, {"uninstall"}},
			{{"install"}, install, {"uninstall"}, {"uninstall"}, uninstall},
		} {
			n := newNode(t)
			n.setUpBySalt()
			n.put(confPath, n.stdout("render", "config", "--mtu=1234"), 0o644)
			before := n.files()
			for _, step := range steps {
				n.run(step...)
			}
			same(t, before, n.files())
		}
	}
}

func TestConfigWithoutOurPluginIsNotOurs(t *testing.T) {
	n := newNode(t)
	config := n.stdout("render", "config", "--mtu=1234")
	n.put(confPath, config, 0o644)
	says(t, n.run("uninstall"), "holds no plugin of ours")
	n.holds(confPath, config)
	n.run("uninstall", "--force")
	n.hasOnly(confPath + ".removed")

	n.put(confPath, config, 0o644)
	n.run("install")
	n.holds(keptConfPath, config)
}

func TestSitesSharedPluginIsKeptAndPutBack(t *testing.T) {
	for name, path := range map[string]string{"loopback": loopbackPath, "portmap": portmapPath} {
		n, replace := newNode(t), "--replace-"+name
		n.putSharedPlugins()
		n.put(path, otherPlugin, 0o700)
		before := n.files()
		says(t, n.run("install", replace), path+".displaced")
		n.run("verify", replace)
		n.run("uninstall")
		same(t, before, n.files())

		n.run("install", replace)
		n.put(path, otherPlugin+"# newer\n", 0o755)
		says(t, n.run("uninstall"), "there is a newer "+name)
		n.holds(path, otherPlugin+"# newer\n")

		n = newNode(t)
		n.putSharedPlugins()
		n.must(os.Remove(n.path(path)))
		n.link(path, "/out/of/sight")
		before = n.files()
		n.run("install")
		n.run("uninstall")
		same(t, before, n.files())
	}
}

func TestNoCopyIsOverwritten(t *testing.T) {
	const rival = "etc/cni/net.d/05-flannel.conf"
	n := newNode(t)
	for _, content := range []string{flannelConf, flannelConf + "\n", flannelConf} {
		n.put(rival, content, 0o644)
		n.run("install", "--displace")
		n.holds(rival, "")
	}
	n.holds(rival+".displaced", flannelConf)
	n.holds(rival+".removed", flannelConf+"\n")
	n.put(rival, flannelConf+"\n\n", 0o644)
	n.run("install", "--displace")
	n.holds(rival+".removed", flannelConf+"\n")
	n.holds(rival+".removed.2", flannelConf+"\n\n")

	n.joinMesh(meshEntry)
	n.put(conflistPath+".removed", "earlier", 0o644)
	says(t, n.run("uninstall"), "conflist.removed.2")
	n.holds(conflistPath+".removed", "earlier")
}

func TestSitesPluginWaitsForOurLastNetwork(t *testing.T) {
	n := newNode(t)
	n.put(pluginPath, ourLoopback, 0o755)
	n.run(slices.Concat([]string{"install"}, nomad, blueNetwork)...)
	says(t, n.run("uninstall"), "the plugin stays")
	n.holds(pluginPath, ourPlugin)
}

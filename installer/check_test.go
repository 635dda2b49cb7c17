package main

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
)

// These tests are about installs that would leave no pod able to start.

func TestConfigThatCannotRunReplacesNone(t *testing.T) {
	for name, mistake := range map[string]struct {
		content string
		mode    os.FileMode
		flag    string
		why     string
	}{
		"misspelt":                  {otherPlugin, 0o755, "--chain=bandwdth", "/opt/cni/bin/bandwdth is missing"},
		"not executable":            {otherPlugin, 0o644, "--mtu=1400", "not executable"},
		"half copied":               {ourPortmap[:len(ourPortmap)/2], 0o755, "--mtu=1400", "not a whole program"},
		"needs what the node lacks": {"#! /usr/bin/no-python -u\n", 0o755, "--mtu=1400", `needs "/usr/bin/no-python", which the node lacks`},
		"too old":                   {otherPlugin, 0o755, "--cni-version=1.0.0", "does not support CNI 1.0.0"},
	} {
		t.Run(name, func(t *testing.T) {
			fresh, installed := newNode(t), newNode(t)
			installed.run("install")
			for _, n := range []*testNode{fresh, installed} {
				n.put("bin/sh", "", 0o755)
				n.put("opt/cni/bin/bandwidth", mistake.content, mistake.mode)
				for _, command := range [][]string{{"install"}, {"install", "--dry-run"}, {"verify"}} {
					n.refuses(mistake.why, append(command, "--chain=bandwidth", mistake.flag)...)
				}
			}
			installed.run("verify")
		})
	}
}

func TestConfigThatCannotRunDisplacesNone(t *testing.T) {
	n := newNode(t)
	n.supply("flannel", "bandwidth")
	n.put("etc/cni/net.d/10-flannel.conf", flannelConf, 0o644)
	n.run("install", "--chain=bandwidth")
	n.must(os.Remove(n.path("opt/cni/bin/bandwidth")))
	n.refuses("bandwidth is missing", "install", "--chain=bandwidth", "--displace")
}

func TestChainedPluginMayComeWithTheArchive(t *testing.T) {
	n := newNode(t)
	n.run("install", "--chain=tuning", "--cni-archive", newNode(t).put("cni.tgz", release(t), 0o644))
	n.runs("opencontrail", "tuning")
}

func TestWatchIsUnreadyUntilTheChainedPluginIsThere(t *testing.T) {
	n := newNode(t)
	n.run("install")
	working := n.files()
	status := "--status-file=" + newNode(t).path("status.json")
	n.refuses("has not finished its first pass", "verify", status)

	watcher := n.start("install", "--watch", "--interval=20ms", "--max-failures=1", "--chain=bandwidth", status)
	n.awaitOutput(watcher, "bandwidth is missing")
	n.refuses("bandwidth is missing", "verify", status)
	same(t, working, n.files())

	n.supply("bandwidth")
	n.awaitSuccess("verify", status)
	n.runs("opencontrail", "bandwidth")

	n.must(os.Remove(n.path("opt/cni/bin/bandwidth")))
	n.awaitRed("bandwidth is missing", "verify", status)
}

func TestBrokenConfigThatOutranksOursIsRed(t *testing.T) {
	for content, why := range map[string]string{"": "cannot load it", flannelConf: "flannel is missing"} {
		n := newNode(t)
		n.put("etc/cni/net.d/10-flannel.conf", content, 0o644)
		n.isRed(why, "install")
		n.refuses(why, "verify")
		n.run("install", "--displace")
	}
}

// multusNames gives the node a Multus that names a file under key.
func (n *testNode) multusNames(key, path string) {
	n.Helper()
	config := map[string]string{"cniVersion": "0.3.1", "name": "multus", "type": "multus", "clusterNetwork": "in-the-api", key: "/" + path}
	data, err := json.Marshal(config)
	n.must(err)
	n.supply("multus")
	n.put(multusPath, string(data), 0o644)
}

func TestFileThatMultusNamesStaysUntilItNamesTheList(t *testing.T) {
	for _, key := range []string{"clusterNetwork", "readinessindicatorfile"} {
		n := newNode(t)
		n.supply("tuning")
		n.multusNames(key, confPath)
		omits(t, n.run("install"), "warning")
		working, before := n.read(confPath), n.files()

		for _, command := range []string{"install", "verify"} {
			says(t, n.isRed(fmt.Sprintf("names 11-opencontrail.conf as %q", key), command, "--chain=tuning"), "name 11-opencontrail.conflist there")
			n.holds(confPath, working)
		}
		n.must(os.Remove(n.path(multusPath))) // as it restarts
		n.isRed("has no config at present", "install", "--chain=tuning")
		n.holds(confPath, working)
		n.multusNames(key, confPath)

		n.run("install") // as a rollback does
		same(t, before, n.files())

		n.isRed("Multus", "install", "--chain=tuning")
		n.multusNames(key, conflistPath)
		n.run("install", "--chain=tuning")
		n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, multusPath, manifestPath)
		says(t, n.run("uninstall"), "until it names the next network's config")
	}
}

func TestConfigGetsTheEndingThatMultusNames(t *testing.T) {
	n := newNode(t)
	n.multusNames("clusterNetwork", conflistPath)
	n.run("install", "--apiserver=192.0.2.10")
	n.run("verify", "--apiserver=192.0.2.10")
	same(t, "0.3.1", n.runs("opencontrail").CNIVersion)
}

func TestMeshsRenameOfTheFileThatMultusNamesIsRed(t *testing.T) {
	for _, key := range []string{"clusterNetwork", "readinessindicatorfile"} {
		n := newNode(t)
		n.multusNames(key, confPath)
		n.run("install")
		n.joinMesh(meshEntry)
		for _, command := range []string{"install", "verify"} {
			says(t, n.refuses("has been renamed", command), key, conflistPath)
		}
		n.multusNames(key, conflistPath)
		n.run("verify")
	}
}

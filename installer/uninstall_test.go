package main

import (
	"os"
	"syscall"
	"testing"
)

const recordPath = "var/lib/contrail/cni/attachments/opencontrail:c1:eth0"

func TestUninstallRemovesOnlyOursConfigFirst(t *testing.T) {
	n := newNode(t)
	same(t, "nothing to change\n", n.run("uninstall"))
	n.isUntouched()

	n.put("etc/cni/net.d/20-flannel.conf", flannelConf, 0o644)
	n.put(conflistPath, `{"plugins":[{"type":"flannel"}]}`, 0o644)
	n.putSharedPlugins()
	n.put(officialPath, otherPlugin, 0o755)
	n.put("var/lib/contrail/cni/attachments/.c1.tmp", "", 0o600)
	before := n.files()
	n.run("install")
	n.refuses("not uninstalled", "verify", "--absent")

	inOrder(t, n.run("uninstall"), "remove "+n.path(confPath), "remove "+n.path(pluginPath))
	same(t, before, n.files())
	same(t, "nothing to change\n", n.run("uninstall"))
	n.run("verify", "--absent")
}

func TestUninstallRemovesDamagedFiles(t *testing.T) {
	n := newNode(t)
	n.put(confPath, "", 0o644)
	n.put(pluginPath, ourPlugin[:100], 0o755)
	n.put("etc/cni/net.d/.11-opencontrail.conflist.tmp", "{", 0o600)
	n.run("uninstall")
	n.hasOnly()
}

func TestUninstallRefusesWhilePodsAreAttached(t *testing.T) {
	for setting, record := range map[string]string{
		"--mtu=1500":         recordPath,
		"--state-dir=/state": "state/attachments/opencontrail:c1:eth0",
		"--dir=/srv/ports":   "srv/cni/attachments/opencontrail:c1:eth0",
	} {
		n := newNode(t)
		n.supply("tuning")
		n.run("install", "--chain=tuning", setting)
		n.put(record, "{}", 0o600)
		n.refuses("pods are attached (1 in", "uninstall")
		says(t, n.run("uninstall", "--force"), "pods are attached")
		n.hasOnly(loopbackPath, portmapPath, record)
	}
}

func TestUninstallDoesNotStrandAConfigUnderAnotherName(t *testing.T) {
	n := newNode(t)
	n.run("install", "--conf-name=05-first.conf")
	n.refuses("05-first.conf still calls it", "uninstall")
}

func TestUninstallDoesNotStrandAConfigBehindALink(t *testing.T) {
	n := newNode(t)
	n.link(officialPath, "opencontrail")
	n.put(officialConfPath, source(t, "testdata/10-contrail.conf"), 0o644)
	n.run("install")
	n.refuses("10-contrail.conf still calls it", "uninstall")
}

func TestUninstallKeepsAConfigThatReturnedByItself(t *testing.T) {
	const rival = "etc/cni/net.d/05-flannel.conf"
	n := newNode(t)
	n.put(rival, flannelConf, 0o644)
	n.run("install", "--displace")
	n.put(rival, flannelConf+"\n", 0o644)
	says(t, n.run("uninstall"), "there is a newer")
	n.holds(rival, flannelConf+"\n")
	n.holds(rival+".displaced", flannelConf)
}

func TestUninstallWatchWaitsForPodsToLeave(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.put(recordPath, "{}", 0o600)
	watcher := n.start("uninstall", "--watch", "--interval=20ms", "--max-failures=1")
	n.awaitOutput(watcher, "watching")
	n.refuses("pods are attached", "verify", "--absent")

	n.must(os.Remove(n.path(recordPath)))
	n.awaitSuccess("verify", "--absent")
	n.hasOnly(loopbackPath, portmapPath)
	n.must(watcher.Process.Signal(syscall.SIGTERM))
	n.must(watcher.Wait())
}

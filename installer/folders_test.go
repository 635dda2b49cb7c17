package main

import (
	"os"
	"slices"
	"testing"
)

var (
	nomad       = []string{"--conf-dir=/opt/cni/config", "--conf-name=blue.conflist"}
	blueNetwork = []string{"--name=blue", "--apiserver=192.0.2.10", "--network=d:p:blue"}
)

func TestNetworksInTwoFoldersShareTheBinaries(t *testing.T) {
	for _, blue := range [][]string{nomad, {"--conf-dir=/srv/my cni", "--conf-name=blue.conflist"}} {
		n := newNode(t)
		n.run(slices.Concat([]string{"install"}, blue, blueNetwork)...)
		n.refuses("blue.conflist still calls it", "uninstall")
		n.run("install")
		pod := n.put("var/lib/contrail/cni/attachments/blue:c1:eth0", "{}", 0o600)
		says(t, n.run("uninstall"), "the plugin stays")
		n.run(slices.Concat([]string{"verify"}, blue, blueNetwork)...)

		n.run("install")
		n.refuses("pods are attached", with(blue, "uninstall")...)
		n.must(os.Rename(pod, n.path(recordPath)))
		says(t, n.run(with(blue, "uninstall")...), "the plugin stays")
		n.run(with(blue, "verify", "--absent")...)
		n.run("verify")

		n.must(os.Remove(n.path(recordPath)))
		n.run("uninstall")
		n.hasOnly(loopbackPath, portmapPath)
	}
}

func TestSitesConfigInAUsualFolderIsNotStranded(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.put("opt/cni/config/blue.conflist", n.stdout(with(blueNetwork, "render", "config", "--conf-name=blue.conflist")...), 0o644)
	n.refuses("blue.conflist still calls it", "uninstall")
	n.run(with(nomad, "uninstall")...)
	n.run("uninstall")
	n.hasOnly(loopbackPath, portmapPath, "opt/cni/config/blue.conflist.removed")
}

// A container may have only its own config folder mounted.
func TestFolderOutOfSightKeepsTheBinaries(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.run(with(nomad, "install")...)
	n.must(os.RemoveAll(n.path("opt/cni/config")))
	for range 2 {
		says(t, n.run("uninstall"), "cannot be seen from here")
	}
	n.run("verify", "--absent")
	n.holds(pluginPath, ourPlugin)
	n.run("uninstall", "--conf-dir=/opt/cni/config")
	n.hasOnly(loopbackPath, portmapPath)
}

func TestInstallsWithTheirOwnBinariesAreApart(t *testing.T) {
	n := newNode(t)
	n.run("install")
	before := n.files()
	k3s := []string{"--bin-dir=/k3s/bin", "--conf-dir=/k3s/net.d"}
	n.run(with(k3s, "install")...)
	n.run(with(k3s, "uninstall")...)
	n.must(os.Remove(n.path("k3s/bin/loopback")))
	n.must(os.Remove(n.path("k3s/bin/portmap")))
	same(t, before, n.files())
}

func TestUninstallClearsEveryFolderThatTheBinariesWereIn(t *testing.T) {
	n := newNode(t)
	n.setUpBySalt()
	before := n.files()
	n.run("install")
	n.run("install", "--bin-dir=/usr/lib/cni")
	n.holds(pluginPath, ourPlugin) // the runtime may look there until it is restarted
	n.run("uninstall")
	n.must(os.Remove(n.path("usr/lib/cni/loopback")))
	n.must(os.Remove(n.path("usr/lib/cni/portmap")))
	same(t, before, n.files())
}

func TestConfigThatWasDeletedByHandHoldsNothing(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.run("install", "--conf-name=05-first.conf")
	n.must(os.Remove(n.path(confPath)))
	n.run("uninstall", "--conf-name=05-first.conf")
	n.hasOnly(loopbackPath, portmapPath)
}

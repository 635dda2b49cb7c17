package main

import (
	"os"
	"testing"
)

const (
	officialConfPath = "etc/cni/net.d/10-contrail.conf"
	keptOfficialPath = officialPath + ".official"
)

// runsOfficial sets up a site. Any whole ELF program that is not our plugin
// can play the official one.
func (n *testNode) runsOfficial() {
	n.put(officialPath, ourLoopback, 0o750)
	n.put(loopbackPath, otherPlugin, 0o755)
	n.put(officialConfPath, source(n.T, "testdata/10-contrail.conf"), 0o644)
}

func TestReplaceOfficialAndBack(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	before := n.files()

	older := newNode(t).put("opencontrail", olderPlugin, 0o755)
	n.run("install", "--replace-official", "--plugin", older)
	n.holds(officialPath, olderPlugin)

	says(t, n.run("install", "--replace-official", "--mtu=1400"), "no effect")
	n.hasOnly(officialPath, keptOfficialPath, pluginPath, loopbackPath, officialConfPath)
	n.holds(officialPath, ourPlugin)
	n.holds(keptOfficialPath, ourLoopback)
	same(t, "nothing to change\n", n.run("install", "--replace-official"))
	n.run("verify", "--replace-official")

	for range 2 {
		n.run("uninstall")
		same(t, before, n.files())
	}
}

func TestUpgradeWithoutTheFlagCoversBothNames(t *testing.T) {
	n := newNode(t)
	n.put(officialPath, olderPlugin, 0o755)
	n.run("install")
	n.holds(officialPath, ourPlugin)
	n.hasOnly(officialPath, pluginPath, loopbackPath, confPath)
}

func TestReplaceOfficialWhereOurNameLinksToIt(t *testing.T) {
	n := newNode(t)
	n.put(officialPath, ourLoopback, 0o755)
	n.put(loopbackPath, otherPlugin, 0o755)
	n.link(pluginPath, "/"+officialPath)
	siteConfig := source(t, "testdata/11-opencontrail.conf")
	n.put(confPath, siteConfig, 0o644)
	before := n.files()

	n.run("install", "--replace-official")
	n.holds(pluginPath, ourPlugin)
	n.holds(officialPath, ourPlugin)
	n.holds(confPath, siteConfig)

	for range 2 {
		n.run("uninstall")
		same(t, before, n.files())
	}
}

func TestOfficialInitContainerReturnsUnderWatch(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	n.awaitOutput(n.start("install", "--replace-official", "--watch", "--interval=20ms"), "watching")

	// Caught in the middle of its copy.
	n.put(officialPath, ourLoopback[:len(ourLoopback)/2], 0o755)
	n.awaitSuccess("verify", "--replace-official")
	n.holds(keptOfficialPath, ourLoopback)

	n.put(officialPath, ourLoopback+"newer", 0o755)
	n.awaitSuccess("verify", "--replace-official")
	n.holds(keptOfficialPath, ourLoopback+"newer")
	n.holds(officialPath, ourPlugin)
}

func TestUninstallLeavesAnOfficialBinaryThatIsBack(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	n.run("install", "--replace-official")
	// As cp does it: in place, which must not reach our other name.
	n.must(os.WriteFile(n.path(officialPath), []byte(ourLoopback+"newer"), 0o755))
	n.holds(pluginPath, ourPlugin)

	n.run("uninstall")
	n.hasOnly(officialPath, loopbackPath, officialConfPath)
	n.holds(officialPath, ourLoopback+"newer")
}

func TestReplaceOfficialWithNothingToReplace(t *testing.T) {
	n := newNode(t)
	says(t, n.run("install", "--replace-official"), "no config in")
	n.hasOnly(officialPath, pluginPath, loopbackPath)

	n.put(officialConfPath, source(t, "testdata/10-contrail.conf"), 0o644)
	n.refuses("10-contrail.conf still calls it", "uninstall")
	n.run("uninstall", "--force")
	n.hasOnly(loopbackPath, officialConfPath)
}

package main

import (
	"os"
	"testing"
)

const (
	driverPath     = "usr/local/libexec/netavark/opencontrail"
	driversPortmap = "usr/local/libexec/netavark/portmap"
	networkPath    = "etc/containers/networks/blue.json"
	asPodman       = "--role=podman"
)

func TestPodmanGetsTheDriverWithPortmapAndNoConfig(t *testing.T) {
	n := newNode(t)
	n.refuses("still to do", "verify", asPodman)
	n.refuses("give the settings to podman network create", "install", asPodman, "--mtu=1400")
	n.run("install", asPodman)
	n.hasOnly(driverPath, driversPortmap, manifestPath)
	n.holds(driverPath, ourPlugin)
	n.run("verify", asPodman)
	n.refuses("still to do", "verify", asPodman, "--absent")

	for _, old := range []string{olderPlugin, ourPlugin[:1000]} {
		n.put(driverPath, old, 0o755)
		n.refuses("content differs", "verify", asPodman)
		n.run("install", asPodman)
		n.holds(driverPath, ourPlugin)
	}

	says(t, n.run("uninstall"), "uninstall --role podman removes it")
	n.run("uninstall", asPodman)
	n.hasOnly()
	n.run("verify", asPodman, "--absent")
}

func TestTheDriverGoesWherePodmanLooks(t *testing.T) {
	n := newNode(t)
	n.put("etc/containers/containers.conf", "[network]\nnetavark_plugin_dirs = [\"/opt/netavark\", \"/usr/lib/netavark\"]\n", 0o644)
	n.run("install", asPodman)
	n.run("install", asPodman, "--bin-dir=/usr/lib/netavark")
	n.hasOnly("etc/containers/containers.conf", "opt/netavark/opencontrail", "opt/netavark/portmap",
		"usr/lib/netavark/opencontrail", "usr/lib/netavark/portmap", manifestPath)
	n.run("uninstall", asPodman)
	n.hasOnly("etc/containers/containers.conf")

	n.put("etc/containers/containers.conf", "[network]\nnetavark_plugin_dirs = []\n", 0o644)
	n.refuses("--bin-dir", "install", asPodman)
}

func TestAnotherDriverStays(t *testing.T) {
	n := newNode(t)
	n.put(driverPath, otherPlugin, 0o755)
	n.refuses("is not this installer's", "install", asPodman)
	says(t, n.run("uninstall", asPodman), "stays")
	n.holds(driverPath, otherPlugin)

	// As make install leaves it.
	n.must(os.Remove(n.path(driverPath)))
	n.link(driverPath, "/usr/local/lib/opencontrail-cni/opencontrail")
	n.put("usr/local/lib/opencontrail-cni/opencontrail", olderPlugin, 0o755)
	n.refuses("is not this installer's", "install", asPodman)
	n.put("usr/local/lib/opencontrail-cni/opencontrail", ourPlugin, 0o755)
	before := n.files()
	says(t, n.run("install", asPodman), "nothing to change")
	n.run("uninstall", asPodman)
	same(t, before, n.files())
}

func TestTheSitesPortmapBesideTheDriverComesBack(t *testing.T) {
	n := newNode(t)
	n.put(driversPortmap, otherPlugin, 0o755)
	n.run("install", asPodman)
	n.run("uninstall", asPodman)
	n.hasOnly(driversPortmap)
	n.holds(driversPortmap, otherPlugin)
}

func TestTheDriverStaysWhilePodmanNeedsIt(t *testing.T) {
	n := newNode(t)
	n.run("install", asPodman)
	n.put("etc/containers/networks/other.json", `{"name": "other", "driver": "bridge"}`, 0o644)
	n.put(networkPath, `{"name": "blue", "driver": "opencontrail", "options": {"state-dir": "/srv/blue", "mtu": "bad"}}`, 0o644)
	n.refuses("podman's network blue uses it", "uninstall", asPodman)
	n.put("srv/blue/attachments/blue:c1:eth0", "{}", 0o644)
	n.refuses("attached (1 in "+n.path("srv/blue"), "uninstall", asPodman)

	// What is left in the usual folder needs some plugin to remove it.
	n.must(os.Remove(n.path(networkPath)))
	n.put("var/lib/contrail/cni/attachments/opencontrail:c2:eth0", "{}", 0o644)
	n.refuses("attached (1 in "+n.path("var/lib/contrail/cni"), "uninstall", asPodman)
	n.run("uninstall", asPodman, "--force")
	n.holds(driverPath, "")
	n.run("install")
	n.run("install", asPodman)
	n.run("uninstall", asPodman)
	n.holds(driverPath, "")
	n.holds(pluginPath, ourPlugin)
}

func TestForceRemovesTheDriverPastAnUnreadableStateFolder(t *testing.T) {
	n := newNode(t)
	n.run("install", asPodman)
	n.link("var/lib/contrail/cni", "cni")
	n.refuses("cannot tell whether", "uninstall", asPodman)
	n.run("uninstall", asPodman, "--force")
	n.hasOnly("var/lib/contrail/cni")
}

func TestThePackagesDriverIsNotHidden(t *testing.T) {
	const packaged = "usr/lib/opencontrail-cni/opencontrail"
	n := newNode(t)
	n.link("usr/libexec/netavark/opencontrail", "/"+packaged)
	n.put(packaged, olderPlugin, 0o755)
	n.refuses("is not this installer's", "install", asPodman)
	n.put(packaged, ourPlugin, 0o755)
	before := n.files()
	n.run("verify", asPodman)
	same(t, "nothing to change\n", n.run("install", asPodman))

	says(t, n.run("install", asPodman, "--bin-dir=/usr/local/libexec/netavark"), "hides the driver in /usr/libexec/netavark")
	says(t, n.run("verify", asPodman), "hides")
	for range 2 {
		n.run("uninstall", asPodman)
		same(t, before, n.files())
	}
	n.run("verify", asPodman, "--absent")
}

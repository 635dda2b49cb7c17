package main

import (
	"fmt"
	"testing"
)

const (
	containerdPath = "etc/containerd/config.toml"
	debiansBinDir  = "/usr/lib/cni"
)

// containerdLooksIn gives the node a containerd. internal/runtimeconf has the real ones' configs.
func (n *testNode) containerdLooksIn(confDir string, binDirs string) {
	n.put(containerdPath, fmt.Sprintf("version = 3\n[plugins.'io.containerd.cri.v1.runtime'.cni]\nbin_dir = ''\nbin_dirs = [%s]\nconf_dir = %q\n", binDirs, confDir), 0o644)
}

func TestInstallUsesTheRuntimesFolders(t *testing.T) {
	n := newNode(t)
	n.containerdLooksIn("/srv/net.d", `"/usr/lib/cni"`)
	omits(t, n.run("install"), "warning")
	n.hasOnly(containerdPath, manifestPath, "srv/net.d/11-opencontrail.conf",
		"usr/lib/cni/opencontrail", "usr/lib/cni/contrail-k8s-cni", "usr/lib/cni/loopback", "usr/lib/cni/portmap")
	same(t, "installed\n", n.run("verify"))
	n.run("uninstall")
	n.hasOnly(containerdPath, "usr/lib/cni/loopback", "usr/lib/cni/portmap")
}

func TestUninstallClearsTheFoldersThatTheRuntimeReadBefore(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.containerdLooksIn("/srv/net.d", `"/srv/bin"`)
	n.run("install")
	n.run("uninstall")
	n.hasOnly(containerdPath, loopbackPath, portmapPath, "srv/bin/loopback", "srv/bin/portmap")
}

func TestEveryFolderOfTheRuntimesCounts(t *testing.T) {
	n := newNode(t)
	n.containerdLooksIn("/etc/cni/net.d", `"/usr/libexec/cni", "/opt/cni/bin"`)
	n.put("usr/libexec/cni/tuning", otherPlugin, 0o755)
	n.run("install", "--chain=tuning")
	n.holds(pluginPath, ourPlugin)

	n.put("usr/libexec/cni/opencontrail", olderPlugin, 0o755)
	const why = "runs the plugin in /usr/libexec/cni, not the one in /opt/cni/bin"
	says(t, n.run("install", "--chain=tuning", "--bin-dir=/opt/cni/bin"), why)
	n.refuses(why, "verify", "--chain=tuning", "--bin-dir=/opt/cni/bin")
	n.run("install", "--chain=tuning")
	n.holds("usr/libexec/cni/opencontrail", ourPlugin)
}

func TestFoldersThatAreGivenAreObeyedAndNotGreen(t *testing.T) {
	for flag, why := range map[string]string{
		"--bin-dir=/opt/cni/bin": "runs plugins from /usr/lib/cni, not /opt/cni/bin; pass --bin-dir /usr/lib/cni",
		"--conf-dir=/srv/net.d":  "reads configs from /etc/cni/net.d, not /srv/net.d; pass --conf-dir /etc/cni/net.d",
	} {
		n := newNode(t)
		n.containerdLooksIn("/etc/cni/net.d", `"/usr/lib/cni"`)
		says(t, n.run("install", flag), why)
		n.holds(pluginPath, ourPlugin)
		n.refuses(why, "verify", flag)
	}
}

func TestFolderThatIsGivenCostsNoNodeItsNetwork(t *testing.T) {
	n := newNode(t)
	n.containerdLooksIn("/etc/cni/net.d", `"/usr/lib/cni"`)
	n.put("etc/cni/net.d/20-flannel.conf", flannelConf, 0o644)
	n.refuses("/usr/lib/cni/opencontrail is missing", "install", "--bin-dir=/opt/cni/bin")
}

func TestStandaloneNetworkIsNotTheRuntimes(t *testing.T) {
	n := newNode(t)
	n.containerdLooksIn("/srv/net.d", `"/usr/lib/cni"`)
	omits(t, n.run(with(blueNetwork, "install")...), "warning")
	n.hasOnly(containerdPath, manifestPath, confPath, pluginPath, officialPath, loopbackPath, portmapPath)
	n.run("uninstall")
	n.hasOnly(containerdPath, loopbackPath, portmapPath)
}

func TestRuntimesConfigThatCannotBeReadIsNotGuessed(t *testing.T) {
	n := newNode(t)
	n.put(containerdPath, "password = "+password+"\n", 0o644)
	omits(t, n.refuses("cannot tell where the runtime looks", "install"), password)
	says(t, n.run("install", "--bin-dir=/opt/cni/bin", "--conf-dir=/etc/cni/net.d"), "the folders were not checked", containerdPath)
	n.run("uninstall")
	n.hasOnly(containerdPath, loopbackPath, portmapPath)
}

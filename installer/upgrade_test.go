package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/containernetworking/cni/libcni"
)

// releasedInstaller runs on a node.
type releasedInstaller func(n *testNode, args ...string)

func buildReleased(t *testing.T, commit string) releasedInstaller {
	dir := newNode(t)
	source, err := exec.Command("../scripts/released.sh", commit).Output()
	dir.must(err)
	build := exec.Command("go", "build", "-C", strings.TrimSpace(string(source)), "-trimpath", "-buildvcs=false", "-o", dir.root+"/", "./installer")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	dir.succeeds(build)
	dir.put("opencontrail", olderPlugin, 0o755)
	dir.put("loopback", ourLoopback, 0o755)
	return func(n *testNode, args ...string) {
		n.Helper()
		cmd := n.command(args...)
		cmd.Path = dir.path("installer")
		n.succeeds(cmd)
	}
}

// earlierInstall is a site, and the command with which a release was installed there.
type earlierInstall struct {
	site func(*testNode)
	args []string
}

func bareSite(*testNode) {}

// undoes checks that uninstall gives the site its files back, whether or not an upgrade came first.
func (released releasedInstaller) undoes(t *testing.T, installs map[string]earlierInstall) {
	for name, earlier := range installs {
		t.Run(name, func(t *testing.T) {
			for _, upgrade := range []bool{false, true} {
				n := newNode(t)
				n.putSharedPlugins()
				n.supply("bandwidth", "tuning")
				earlier.site(n)
				before := n.files()
				released(n, earlier.args...)
				if upgrade {
					omits(t, n.run(earlier.args...), "keeps")
					n.holds(pluginPath, ourPlugin)
					n.run(slices.Concat([]string{"verify"}, earlier.args[1:])...)
				}
				n.run("uninstall", "--role=master")
				same(t, before, n.files())
			}
		})
	}
}

func (released releasedInstaller) passesWhatEveryReleaseMust(t *testing.T) {
	released.undoes(t, map[string]earlierInstall{
		"master":            {bareSite, masterArgs},
		"chain":             {bareSite, []string{"install", "--chain=portmap,bandwidth,tuning"}},
		"displaced":         {func(n *testNode) { n.put("etc/cni/net.d/10-flannel.conf", flannelConf, 0o644) }, []string{"install", "--displace"}},
		"replaced official": {(*testNode).runsOfficial, []string{"install", "--replace-official"}},
		"replaced Salt's":   {(*testNode).setUpBySalt, []string{"install", "--replace-official"}},
	})

	t.Run("gains host ports", func(t *testing.T) {
		n := newNode(t)
		released(n, "install")
		n.refuses(portmapPath, "verify")
		n.run("install")
		n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, confPath, manifestPath)
		list, err := libcni.LoadNetworkConf(n.path("etc/cni/net.d"), "opencontrail")
		n.must(err)
		same(t, map[string]bool{"portMappings": true}, list.Plugins[0].Network.Capabilities)
	})

	t.Run("in a mesh", func(t *testing.T) {
		n := newNode(t)
		n.supply("custom")
		released(n, "install", "--chain=custom")
		n.joinMesh(meshEntry)
		n.run("install", "--chain=custom", "--mtu=1400")
		n.runs("opencontrail", "custom", "linkerd-cni")
		n.run("install")
		n.runs("opencontrail", "linkerd-cni")
	})

	t.Run("whose binaries were moved", func(t *testing.T) {
		n := newNode(t)
		released(n, "install")
		released(n, "install", "--bin-dir=/usr/lib/cni")
		n.run("uninstall", "--bin-dir=/usr/lib/cni")
		n.hasOnly(loopbackPath, "usr/lib/cni/loopback")
	})

	t.Run("beside Nomad", func(t *testing.T) { released.keepsSecondNetwork(t, nomad) })
}

func (released releasedInstaller) keepsSecondNetwork(t *testing.T, where []string) {
	n := newNode(t)
	released(n, "install")
	released(n, slices.Concat([]string{"install"}, where, blueNetwork)...)
	n.run("install")
	says(t, n.run("uninstall"), "the plugin stays")
	n.run(with(where, "uninstall")...)
	n.hasOnly(loopbackPath, portmapPath)
}

func TestUpgradeFromTheFirstRelease(t *testing.T) {
	buildReleased(t, "89e213e").passesWhatEveryReleaseMust(t)
}

func TestUpgradeFromTheSecondRelease(t *testing.T) {
	released := buildReleased(t, "0de29f4")
	released.passesWhatEveryReleaseMust(t)

	_, secretFlags := mountSecret(t)
	released.undoes(t, map[string]earlierInstall{
		"over Salt's":            {(*testNode).setUpBySalt, []string{"install"}},
		"over the site's master": {func(n *testNode) { n.put(staticPodPath, "kind: Pod\n", 0o644) }, masterArgs},
		"secrets":                {func(n *testNode) { n.put(caPath, "the site's", 0o644) }, with(secretFlags, "install")},
		"replaced loopback":      {bareSite, []string{"install", "--replace-loopback"}},
	})

	t.Run("with a network in a folder of its own", func(t *testing.T) {
		released.keepsSecondNetwork(t, []string{"--conf-dir=/srv/cni", "--conf-name=blue.conflist"})
	})

	t.Run("with a network beside the site's", func(t *testing.T) {
		n := newNode(t)
		n.setUpBySalt()
		n.put(confPath, n.stdout("render", "config", "--mtu=1234"), 0o644)
		before := n.files()
		released(n, slices.Concat([]string{"install"}, nomad, blueNetwork)...)
		n.run(with(nomad, "uninstall")...)
		same(t, before, n.files())
	})

	t.Run("after a rollback that changed the settings", func(t *testing.T) {
		n := newNode(t)
		n.setUpBySalt()
		n.supply("flannel", "custom")
		n.put("etc/cni/net.d/10-flannel.conf", flannelConf, 0o644)
		before := n.files()
		secret, flags := mountSecret(t)
		n.run(with(flags, "install")...)

		secret.put("v1/credentials.json", strings.Replace(credentials, password, "rotated", 1), 0o644)
		released(n, with(flags, "install", "--displace", "--chain=custom", "--mtu=1400")...)
		omits(t, n.run(with(flags, "install")...), "keeps")
		n.runs("opencontrail")
		n.run("uninstall")
		same(t, before, n.files())
	})
}

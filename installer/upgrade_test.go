package main

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/containernetworking/cni/libcni"
)

// buildReleased returns a function that runs the released installer on a node.
func buildReleased(t *testing.T) func(n *testNode, args ...string) {
	dir := newNode(t)
	source, err := exec.Command("../scripts/released.sh").Output()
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

func TestUpgradeFromTheRelease(t *testing.T) {
	released := buildReleased(t)
	for name, start := range map[string]struct {
		site func(*testNode)
		args []string
	}{
		"master":            {func(*testNode) {}, masterArgs},
		"chain":             {func(*testNode) {}, []string{"install", "--chain=portmap,bandwidth,tuning"}},
		"displaced":         {func(n *testNode) { n.put("etc/cni/net.d/10-flannel.conf", flannelConf, 0o644) }, []string{"install", "--displace"}},
		"replaced official": {(*testNode).runsOfficial, []string{"install", "--replace-official"}},
		"replaced Salt's":   {(*testNode).setUpBySalt, []string{"install", "--replace-official"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, upgrade := range []bool{false, true} {
				n := newNode(t)
				n.putSharedPlugins()
				start.site(n)
				before := n.files()
				released(n, start.args...)
				if upgrade {
					omits(t, n.run(start.args...), "keeps")
					n.holds(pluginPath, ourPlugin)
					n.run(slices.Concat([]string{"verify"}, start.args[1:])...)
				}
				n.run("uninstall", "--role=master")
				same(t, before, n.files())
			}
		})
	}

	t.Run("gains host ports", func(t *testing.T) {
		n := newNode(t)
		released(n, "install")
		n.refuses(portmapPath, "verify")
		n.run("install")
		n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, confPath)
		list, err := libcni.LoadNetworkConf(n.path("etc/cni/net.d"), "opencontrail")
		n.must(err)
		same(t, map[string]bool{"portMappings": true}, list.Plugins[0].Network.Capabilities)
	})

	t.Run("in a mesh", func(t *testing.T) {
		n := newNode(t)
		released(n, "install", "--chain=custom")
		n.joinMesh(meshEntry)
		n.run("install", "--chain=custom", "--mtu=1400")
		n.runs("opencontrail", "custom", "linkerd-cni")
		n.run("install")
		n.runs("opencontrail", "linkerd-cni")
	})
}

package main

import (
	"os"
	"strings"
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
	n.putSharedPlugins()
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
	n.hasOnly(officialPath, keptOfficialPath, pluginPath, loopbackPath, portmapPath, officialConfPath, manifestPath)
	n.holds(officialPath, ourPlugin)
	n.holds(keptOfficialPath, ourLoopback)
	same(t, "nothing to change\n", n.run("install", "--replace-official"))
	n.run("verify", "--replace-official")

	for range 2 {
		n.run("uninstall")
		same(t, before, n.files())
	}
}

func TestOfficialPluginStaysWhileItsConfigHasAValueThatWouldFailEveryADD(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	n.put(officialConfPath, `{"cniVersion": "0.3.1", "name": "contrail-k8s-cni", "type": "contrail-k8s-cni", "contrail": {"mtu": 0}}`, 0o644)
	before := n.files()
	says(t, n.refuses("correct it first", "install", "--replace-official"), "10-contrail.conf", `"mtu"`)
	same(t, before, n.files())
}

func TestUpgradeWithoutTheFlagCoversBothNames(t *testing.T) {
	n := newNode(t)
	n.put(officialPath, olderPlugin, 0o755)
	n.run("install")
	n.holds(officialPath, ourPlugin)
	n.hasOnly(officialPath, pluginPath, loopbackPath, portmapPath, confPath, manifestPath)
}

func TestReplaceOfficialWhereOurNameLinksToIt(t *testing.T) {
	n := newNode(t)
	n.put(officialPath, ourLoopback, 0o755)
	n.putSharedPlugins()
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
	n.hasOnly(officialPath, loopbackPath, portmapPath, officialConfPath)
	n.holds(officialPath, ourLoopback+"newer")
}

func TestReplaceOfficialWithNothingToReplace(t *testing.T) {
	n := newNode(t)
	n.link(officialConfPath, "/out/of/sight.conf")
	says(t, n.isRed("cannot load it", "install", "--replace-official"), "no config in")
	n.must(os.Remove(n.path(officialConfPath)))
	n.hasOnly(officialPath, pluginPath, loopbackPath, portmapPath, manifestPath)

	n.put(officialConfPath, source(t, "testdata/10-contrail.conf"), 0o644)
	n.refuses("10-contrail.conf still calls it", "uninstall")
	n.run("uninstall", "--force")
	n.hasOnly(loopbackPath, portmapPath, officialConfPath)
}

func TestNodeThatJoinsAfterReplaceOfficialGetsAConfig(t *testing.T) {
	n := newNode(t)
	flags := []string{"--replace-official", "--cluster-name=east"}
	says(t, n.run(with(flags, "install")...), "has no config")
	same(t, "east", n.parsed(confPath).ClusterName)
	same(t, "installed\n", n.run(with(flags, "verify")...))
	n.put(confPath, "", 0o644)
	n.refuses(confPath, with(flags, "verify")...)
	n.run("uninstall")
	n.hasOnly(loopbackPath, portmapPath)
}

func TestFinishingAMigration(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	before := n.files()
	n.run("install", "--replace-official")
	n.run("install", "--displace", "--name=contrail-k8s-cni")
	n.hasOnly(officialPath, keptOfficialPath, pluginPath, loopbackPath, portmapPath, confPath, officialConfPath+".displaced", manifestPath)
	n.holds(officialPath, ourPlugin)
	n.run("uninstall")
	same(t, before, n.files())
}

func TestPlainInstallServesTheOfficialType(t *testing.T) {
	n := newNode(t)
	inOrder(t, n.run("install"), officialPath, confPath)
	n.holds(officialPath, ourPlugin)

	// As an earlier release left the node.
	n.must(os.Remove(n.path(officialPath)))
	n.refuses(officialPath, "verify")
	n.run("install")
	n.run("verify")

	n.put(officialPath, ourPlugin[:len(ourPlugin)/2], 0o755)
	n.run("install")
	n.holds(officialPath, ourPlugin)

	n.run("uninstall")
	n.run("verify", "--absent")
	n.hasOnly(loopbackPath, portmapPath)
}

func TestPlainInstallYieldsTheNameToTheOfficialBinary(t *testing.T) {
	n := newNode(t)
	n.awaitOutput(n.start("install", "--watch", "--interval=20ms"), "watching")
	n.must(os.Remove(n.path(officialPath)))
	n.awaitSuccess("verify")
	n.holds(officialPath, ourPlugin)

	n = newNode(t)
	n.run("install")
	n.put(officialPath, ourLoopback[:len(ourLoopback)/2], 0o755)
	says(t, n.run("install"), "still copying")
	n.holds(officialPath, ourLoopback[:len(ourLoopback)/2])

	n.put(officialPath, ourLoopback, 0o755)
	same(t, "nothing to change\n", n.run("install"))
	n.run("verify")
	n.run("uninstall")
	n.hasOnly(officialPath, loopbackPath, portmapPath)
	n.holds(officialPath, ourLoopback)
}

func TestNodeThatJoinsWithItsRuntimesOwnConfigsGetsOurs(t *testing.T) {
	n := newNode(t)
	n.supply("bridge")
	n.put("etc/cni/net.d/87-podman-bridge.conflist", `{"name":"podman","plugins":[{"type":"bridge"},{"type":"portmap"}]}`, 0o644)
	n.put("etc/cni/net.d/100-crio-bridge.conf", `{"name":"crio","type":"bridge"}`, 0o644)
	n.put("etc/cni/net.d/99-loopback.conf", `{"name":"lo","type":"loopback"}`, 0o644)
	_, flags := mountSecret(t)
	flags = with(flags, "--replace-official", "--cluster-name=east")
	out := n.run(with(flags, "install")...)
	says(t, out, "the runtime will use 100-crio-bridge.conf")
	omits(t, out, "no config names")
	same(t, "east", n.parsed(confPath).ClusterName)
	says(t, n.run(with(flags, "verify")...), "the runtime will use 100-crio-bridge.conf")
}

func TestFinishingAMigrationNamesWhatWouldBeLost(t *testing.T) {
	n := newNode(t)
	n.runsOfficial()
	n.put(officialConfPath, strings.NewReplacer(`"k8s"`, `"east"`, "1500", "1400").Replace(n.read(officialConfPath)), 0o644)
	n.run("install", "--replace-official")
	says(t, n.run("install", "--displace", "--dry-run"), "--name contrail-k8s-cni --timeout 75s --cluster-name east --mtu 1400")
	omits(t, n.run("install", "--displace", "--name=contrail-k8s-cni", "--timeout=75s", "--cluster-name=east", "--mtu=1400"), "warning")
}

func TestNodeThatJoinsWithOtherNetworksGetsOurs(t *testing.T) {
	n := newNode(t)
	n.put("etc/cni/net.d/nerdctl-bridge.conflist", `{"name":"bridge","plugins":[{"type":"bridge"}]}`, 0o644)
	n.run(with(blueNetwork, "install", "--conf-name=20-blue.conflist")...)
	n.run("install", "--replace-official", "--cluster-name=east")
	same(t, "east", n.parsed(confPath).ClusterName)
	same(t, "installed\n", n.run("verify", "--replace-official", "--cluster-name=east"))

	n = newNode(t)
	n.supply("multus")
	n.put(multusPath, multusWith(source(t, "testdata/10-contrail.conf")), 0o644)
	n.run("install", "--replace-official")
	n.holds(confPath, "")
}

func TestFinishingAMigrationNamesEntriesAndEveryKey(t *testing.T) {
	n := newNode(t)
	n.put(officialConfPath+"list", `{"cniVersion":"0.3.1","name":"opencontrail","plugins":[
		{"type":"contrail-k8s-cni","contrail":{"vif-type":"macvlan","vrouter-ip":"192.0.2.7","dir":"/srv/ports","gateway-wait":"off"}},
		{"type":"tuning"},{"type":"bandwidth","ingressRate":8},{"type":"istio-cni"}]}`, 0o644)
	n.supply("tuning", "bandwidth")
	says(t, n.run("install", "--displace", "--chain=tuning,bandwidth", "--dry-run"), ": bandwidth, istio-cni;",
		"pass --vrouter-ip 192.0.2.7 --dir /srv/ports --gateway-wait off --vif-type macvlan\n")
}

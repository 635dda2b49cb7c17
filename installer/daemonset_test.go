package main

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// inPod returns the flags with which an installer sees the node as the DaemonSet's does: all
// of it read-only, and its own folders writable elsewhere. The volumes are mounted at the
// usual paths, as they are after a kustomize patch. It is for isolated tests.
func (n *testNode) inPod(binDir, confDir string, view uintptr) []string {
	n.Helper()
	pod := newNode(n.T)
	mount := func(from, to string, flags uintptr) {
		n.must(os.MkdirAll(n.path(from), 0o755))
		pod.bindPath(n.path(from), pod.path(to), flags)
	}
	mount(binDir, "host/opt/cni/bin", 0)
	mount(confDir, "host/etc/cni/net.d", 0)
	mount(filepath.Dir(manifestPath), filepath.Join("host", filepath.Dir(manifestPath)), 0)
	mount(".", "node", view)
	return []string{"--root=" + pod.path("host"), "--node-view=" + pod.path("node")}
}

func TestPodNamesTheValueToSet(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNode(t)
	n.containerdLooksIn("/etc/cni/net.d", `"/usr/lib/cni"`)
	status := "--status-file=" + newNode(t).path("status.json")
	wrong := n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY)
	n.awaitOutput(n.start(with(wrong, "install", "--watch", status)...), "set binDir to /usr/lib/cni")
	n.refuses("set binDir to /usr/lib/cni", "verify", status)
	n.hasOnly(containerdPath)

	n.run(with(n.inPod(debiansBinDir, "/etc/cni/net.d", unix.MS_RDONLY), "install")...)
	n.holds("usr/lib/cni/opencontrail", ourPlugin)
	n.refuses("set binDir to /usr/lib/cni", with(wrong, "install", "--mtu=1400")...)
	n.isRed("set confDir to /etc/cni/net.d", with(n.inPod(debiansBinDir, "/srv/net.d", unix.MS_RDONLY), "install", "--mtu=1400")...)
}

// On OpenShift, Multus writes the runtime's config once it has found ours in a folder of its own.
func TestPodServesAMultusThatWaitsForIt(t *testing.T) {
	if !isolated(t) {
		return
	}
	const multusDir = "run/multus/cni/net.d"
	n := newNode(t)
	n.containerdLooksIn("/etc/cni/net.d", `"/opt/cni/bin"`)
	pod := n.inPod("/opt/cni/bin", multusDir, unix.MS_RDONLY)
	n.isRed("unless Multus reads ours", with(pod, "install")...)
	n.multusNames("clusterNetwork", multusDir+"/11-opencontrail.conf")
	same(t, "installed\n", n.run(with(pod, "verify")...))
}

// k3s links each plugin to one program in another folder, which goes by the link's name.
func TestPodLeavesALinkOutOfItsFolder(t *testing.T) {
	if !isolated(t) {
		return
	}
	const target = "/var/lib/rancher/k3s/data/0123/bin/cni"
	n := newNode(t)
	n.putMulticall(target)
	n.link(loopbackPath, target)
	n.run(with(n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY), "install")...)
	same(t, "-> "+target, n.files()[loopbackPath])
}

func TestPodRemovesAllThatEarlierPodsInstalled(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNode(t)
	n.run(with(n.inPod("/old/bin", "/old/net.d", unix.MS_RDONLY), "install")...)
	n.run(with(n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY), "install", "--conf-name=05-first.conf")...)
	n.run(with(n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY), "install")...)

	pod := n.inPod("/opt/cni/bin", "/etc/cni/net.d", 0)
	record := n.put(recordPath, "{}", 0o600)
	n.refuses("pods are attached (1 in /var/lib/contrail/cni)", with(pod, "uninstall")...)
	n.refuses("uninstall.force=true", with(pod, "uninstall")...)
	n.must(os.Remove(record))
	n.run(with(pod, "uninstall")...)
	n.hasOnly(loopbackPath, portmapPath, "old/bin/loopback", "old/bin/portmap")
}

func TestPodRenamesItsConfig(t *testing.T) {
	if !isolated(t) {
		return
	}
	const later = "etc/cni/net.d/20-later.conflist"
	n := newNode(t)
	pod := n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY)
	n.run(with(pod, "install")...)
	n.joinMesh(meshEntry)
	n.multusNames("clusterNetwork", conflistPath)
	renamed := with(pod, "install", "--conf-name=20-later.conf", "--mtu=1400")
	n.isRed("name 20-later.conflist there", renamed...)
	n.runs("opencontrail", "linkerd-cni")

	n.multusNames("clusterNetwork", later)
	n.run(renamed...)
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, later, multusPath, manifestPath)
	says(t, n.read(later), "linkerd-cni", "1400")
}

func TestPodEndsWhenItsFolderIsRepointed(t *testing.T) {
	if !isolated(t) {
		return
	}
	n := newNode(t)
	n.must(os.MkdirAll(n.path("v1"), 0o755))
	n.link("opt/cni/bin", "../../v1")
	watcher := n.start(with(n.inPod("/opt/cni/bin", "/etc/cni/net.d", unix.MS_RDONLY), "install", "--watch", "--interval=20ms")...)
	n.awaitOutput(watcher, "watching")
	n.link("opt/cni/next", "../../v2")
	n.must(os.Rename(n.path("opt/cni/next"), n.path("opt/cni/bin")))
	n.awaitFailure(watcher, "mounted anew")
}

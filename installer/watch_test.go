package main

import (
	"os"
	"syscall"
	"testing"
)

func TestWatchRepairsAndLeavesAllInPlaceOnSIGTERM(t *testing.T) {
	n := newNode(t)
	n.put("etc/cni/net.d/20-flannel.conf", flannelConf, 0o644)
	watcher := n.start("install", "--watch", "--interval=20ms", "--max-failures=9999")
	n.awaitOutput(watcher, "watching")
	good := n.files()

	n.must(os.Remove(n.path(pluginPath)))
	n.put(loopbackPath, "", 0o755)
	n.must(os.Remove(n.path(portmapPath)))
	n.put(confPath, "{}", 0o644)
	n.awaitSuccess("verify")

	// It outlives a pass that fails.
	n.put(confPath, flannelConf, 0o644)
	n.awaitOutput(watcher, "belongs to the plugin")
	n.must(os.Remove(n.path(confPath)))
	n.awaitSuccess("verify")

	n.must(watcher.Process.Signal(syscall.SIGTERM))
	n.must(watcher.Wait())
	same(t, good, n.files())
}

func TestRepointedFolderIsFilledAgain(t *testing.T) {
	n := newNode(t)
	n.link("k3s/current", "v1")
	watcher := n.start("install", "--watch", "--interval=20ms", "--bin-dir=/k3s/current/bin")
	n.awaitOutput(watcher, "watching")
	n.holds("k3s/v1/bin/opencontrail", ourPlugin)

	n.link("k3s/next", "v2")
	n.must(os.Rename(n.path("k3s/next"), n.path("k3s/current")))
	n.awaitSuccess("verify", "--bin-dir=/k3s/v2/bin")
}

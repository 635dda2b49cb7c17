package main

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestUnknownVariablesAreNamed(t *testing.T) {
	n := newNode(t)
	for _, command := range []string{"install", "verify", "uninstall"} {
		cmd := n.command(command)
		cmd.Env = append(cmd.Env, "OPENCONTRAIL_CLUSTERNAME=prod", "OPENCONTRAIL_APISERVER_ADDRESS=192.0.2.10", "opencontrail_mtu=1400",
			"OPENCONTRAIL_VERSION=4.1", "OPENCONTRAIL_PASSWORD="+password, "OPENCONTRAIL_FORCE=true")
		out := n.succeeds(cmd)
		says(t, out, "OPENCONTRAIL_CLUSTERNAME is no setting, and is ignored; did you mean OPENCONTRAIL_CLUSTER_NAME?",
			"mean OPENCONTRAIL_APISERVER?", "mean OPENCONTRAIL_MTU?", "OPENCONTRAIL_VERSION is no setting, and is ignored\n")
		omits(t, out, password)
		omits(t, out, "FORCE")
	}
}

func TestClassicDefaultsAreAnnounced(t *testing.T) {
	n := newNode(t)
	for _, command := range [][]string{{"install"}, {"verify"}, {"render", "config"}} {
		says(t, n.run(append(command, "--apiserver=192.0.2.10")...), "cniVersion 0.2.0", "--cni-version", "debug", "--log-level")
	}
	omits(t, n.run("install", "--apiserver=192.0.2.10", "--cni-version=0.3.1", "--log-level=info"), "warning")
}

// bind is for isolated tests.
func (n *testNode) bind(from, to string, flags uintptr) {
	n.Helper()
	n.must(os.MkdirAll(n.path(from), 0o755))
	n.bindPath(n.path(from), n.path(to), flags)
}

func (n *testNode) bindPath(from, to string, flags uintptr) {
	n.Helper()
	n.must(os.MkdirAll(to, 0o755))
	n.must(unix.Mount(from, to, "", unix.MS_BIND, ""))
	n.Cleanup(func() { n.must(unix.Unmount(to, unix.MNT_DETACH)) })
	n.must(unix.Mount("", to, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_NOSUID|unix.MS_NODEV|flags, ""))
}

func TestNoexecFolderIsRefused(t *testing.T) {
	if !isolated(t) {
		return
	}
	fresh, installed := newNode(t), newNode(t)
	installed.run("install")
	for _, n := range []*testNode{fresh, installed} {
		n.bind("opt", "opt", unix.MS_NOEXEC)
		n.refuses("mounted noexec", "install")
		n.refuses("mounted noexec", "install", "--watch")
		n.refuses("mounted noexec", "verify")
		n.run("uninstall")
	}
}

func (n *testNode) awaitFailure(p *process, why string) {
	n.Helper()
	n.awaitOutput(p, program+": error:")
	_ = p.Wait()
	same(n.T, 1, p.ProcessState.ExitCode())
	inOrder(n.T, p.output(), "error:", why)
}

func TestWatchEndsWhenItCannotDoItsJob(t *testing.T) {
	for _, command := range []string{"install", "uninstall"} {
		n := newNode(t)
		n.must(os.MkdirAll(n.path("opt/cni/bin"), 0o755))
		watcher := n.start(command, "--watch", "--interval=20ms")
		n.awaitOutput(watcher, "watching")
		n.must(unix.Mkfifo(n.path("fifo"), 0o644))
		n.must(os.Rename(n.path("fifo"), n.path(pluginPath)))
		n.awaitFailure(watcher, "3 passes in a row")
	}
}

// A pod's mount follows a folder that the node moves away, where nobody reads it.
func TestWatchEndsWhenItsMountIsStale(t *testing.T) {
	if !isolated(t) {
		return
	}
	for _, mountPoint := range []string{"etc/cni/net.d", "opt"} {
		n := newNode(t)
		n.bind("node/folder", mountPoint, 0)
		watcher := n.start("install", "--watch", "--interval=20ms")
		n.awaitOutput(watcher, "watching")
		n.must(os.Rename(n.path("node/folder"), n.path("node/folder.old")))
		n.awaitFailure(watcher, "moved or deleted")
	}
}

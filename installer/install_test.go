package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

func TestInstallWritesBinariesThenTheClassicConfig(t *testing.T) {
	n := newNode(t)
	inOrder(t, n.run("install", "--apiserver", "192.0.2.10"), loopbackPath, pluginPath, confPath)
	n.hasOnly(loopbackPath, portmapPath, pluginPath, officialPath, confPath, manifestPath)
	n.holds(pluginPath, ourPlugin)
	n.holds(loopbackPath, ourLoopback)
	n.holds(portmapPath, ourPortmap)
	classic := strings.Replace(source(t, "testdata/11-opencontrail.conf"), "{", `{"capabilities": {"portMappings": true},`, 1)
	sameJSON(t, classic, n.read(confPath))
}

func TestVersion(t *testing.T) {
	n := newNode(t)
	same(t, program+" v9.8.7\n", n.run("--version"))

	cmd := n.command("install")
	cmd.Env = append(cmd.Env, "OPENCONTRAIL_VERSION=true", "OPENCONTRAIL_PORT=tcp://192.0.2.1:80")
	n.succeeds(cmd)
	n.run("verify")
}

func TestOwnFolderIsFoundThroughASymlink(t *testing.T) {
	n, prefix := newNode(t), newNode(t)
	prefix.link("bin/"+program, installerBinary)
	n.succeeds(exec.Command(prefix.path("bin/"+program), "install", "--root", n.root))
	n.holds(pluginPath, ourPlugin)
}

func TestModesIgnoreTheUmask(t *testing.T) {
	for _, umask := range []string{"077", "000", "777"} {
		n := newNode(t)
		n.succeeds(n.after("umask "+umask, "install"))
		for name, want := range map[string]fs.FileMode{
			pluginPath: 0o755, loopbackPath: 0o755, confPath: 0o644,
			"opt": 0o755, "opt/cni/bin": 0o755, "etc/cni": 0o755, "etc/cni/net.d": 0o755,
		} {
			info, err := os.Stat(n.path(name))
			n.must(err)
			if info.Mode().Perm() != want {
				t.Errorf("umask %s: %s has mode %v, want %v", umask, name, info.Mode(), want)
			}
		}
	}
}

func TestDryRunChangesNothing(t *testing.T) {
	n := newNode(t)
	says(t, n.run("install", "--dry-run"), "would write "+n.path(pluginPath), "would write "+n.path(confPath))
	n.isUntouched()

	n.run("install")
	before := n.files()
	says(t, n.run("uninstall", "--dry-run"), "would remove "+n.path(confPath))
	same(t, before, n.files())
}

func TestFoldersAndNameAreSettings(t *testing.T) {
	n := newNode(t)
	where := []string{"--bin-dir=/var/lib/cni/bin", "--conf-dir=/etc/kubernetes/cni/net d", "--conf-name=80-contrail.conf"}
	n.run(append([]string{"install"}, where...)...)
	n.hasOnly("var/lib/cni/bin/opencontrail", "var/lib/cni/bin/contrail-k8s-cni", "var/lib/cni/bin/loopback", "var/lib/cni/bin/portmap",
		manifestPath, "etc/kubernetes/cni/net d/80-contrail.conf")
	n.run(append([]string{"verify"}, where...)...)
	n.run(append([]string{"uninstall"}, where...)...)
	n.hasOnly("var/lib/cni/bin/loopback", "var/lib/cni/bin/portmap")
}

func TestUpgradeWhileThePluginRuns(t *testing.T) {
	n := newNode(t)
	running := exec.Command(n.put(pluginPath, olderPlugin, 0o755))
	running.Env = []string{"CNI_COMMAND=ADD", "CNI_CONTAINERID=c", "CNI_NETNS=/none", "CNI_IFNAME=eth0", "CNI_PATH=/none"}
	_, err := running.StdinPipe() // never written, so the plugin waits for its config
	n.must(err)
	n.must(running.Start())
	defer func() { _ = running.Process.Kill(); _ = running.Wait() }()

	n.run("install")
	n.holds(pluginPath, ourPlugin)
	if source(t, filepath.Join("/proc", strconv.Itoa(running.Process.Pid), "exe")) != olderPlugin {
		t.Error("the running plugin's file changed under it")
	}
}

func TestVerifyFindsAndInstallMendsDamage(t *testing.T) {
	for name, damage := range map[string]struct {
		path, content string
		mode          fs.FileMode
		why           string
	}{
		"empty config":      {confPath, "", 0o644, "content differs"},
		"cut config":        {confPath, `{"cniVersion": "0.`, 0o644, "content differs"},
		"cut plugin":        {pluginPath, ourPlugin[:4096], 0o755, "content differs"},
		"plugin's mode":     {pluginPath, ourPlugin, 0o644, "mode is"},
		"half-written copy": {"opt/cni/bin/.opencontrail.tmp", "half", 0o600, "interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.refuses("missing", "verify")
			n.run("install")
			good := n.files()
			n.put(damage.path, damage.content, damage.mode)
			says(t, n.refuses(damage.why, "verify"), damage.path)
			n.run("install")
			same(t, good, n.files())
			n.run("verify")
		})
	}
}

func TestReadOnlyFolder(t *testing.T) {
	n := newNode(t)
	n.putSharedPlugins()
	says(t, n.failsToWrite(n.readOnly("opt/cni/bin", "install"), "read-only file system"), n.path(pluginPath))

	n.put(pluginPath, ourPlugin, 0o755)
	says(t, n.succeeds(n.readOnly("opt/cni/bin", "install")), confPath, officialPath+" is missing")
	n.put(officialPath, ourPlugin, 0o755)
	same(t, "nothing to change\n", n.succeeds(n.readOnly(".", "install")))
	n.succeeds(n.readOnly(".", "verify"))
}

func TestFailedWriteKeepsTheOldFiles(t *testing.T) {
	n := newNode(t)
	n.run("install")
	n.put(pluginPath, olderPlugin, 0o755)
	n.failsToWrite(n.after("ulimit -f 64", "install", "--mtu=1400"), "cannot write "+n.path(pluginPath))
}

func TestSomethingElseInTheWay(t *testing.T) {
	n := newNode(t)
	n.must(os.MkdirAll(n.path(confPath), 0o755))
	n.refuses(confPath+" is in the way", "install")

	n = newNode(t)
	n.put(confPath, flannelConf, 0o644)
	n.refuses(`belongs to the plugin "flannel"`, "install")
}

func TestFileSymlinksAreNeverWrittenThrough(t *testing.T) {
	n := newNode(t)
	n.put(officialPath, otherPlugin, 0o755)
	n.put("shared/multicall", "broken", 0o755)
	n.put("shared/conf", "{}", 0o644)
	n.link(pluginPath, "contrail-k8s-cni")
	n.link(loopbackPath, "../../../shared/multicall")
	n.link(confPath, "../../../shared/conf")

	n.run("install")
	n.holds(officialPath, otherPlugin)
	n.holds("shared/multicall", "broken")
	n.holds("shared/conf", "{}")
	n.holds(pluginPath, ourPlugin)
	n.holds(loopbackPath, ourLoopback)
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

func TestAbsoluteSymlinkStaysUnderTheRoot(t *testing.T) {
	n, outside := newNode(t), newNode(t)
	n.link("opt/cni/bin", outside.root)
	n.run("install")
	outside.isUntouched()
	n.holds(filepath.Join(outside.root, "opencontrail"), ourPlugin)
}

func TestLoopbackIsKeptOrMended(t *testing.T) {
	for name, have := range map[string]struct {
		content string
		mode    fs.FileMode
		kept    bool
	}{
		"somebody else's":        {otherPlugin, 0o700, true},
		"another build":          {ourLoopback + "other", 0o755, true},
		"needs the node's shell": {"#!/not/in/our/image\n", 0o755, true},
		"empty":                  {"", 0o755, false},
		"half copied":            {ourLoopback[:len(ourLoopback)/2], 0o755, false},
		"all but the last bytes": {ourLoopback[:len(ourLoopback)-8], 0o755, false},
		"not executable":         {otherPlugin, 0o644, false},
		"crashes":                {"#!/bin/sh\nexit 2\n", 0o755, false},
		"not a plugin":           {"#!/bin/sh\necho {}\n", 0o755, false},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t)
			n.put(loopbackPath, have.content, have.mode)
			n.put("opt/cni/bin/portmap", otherPlugin, 0o755)
			n.run("install")
			n.holds("opt/cni/bin/portmap", otherPlugin)
			if have.kept {
				n.holds(loopbackPath, have.content)
				n.run("install", "--replace-loopback")
			}
			n.holds(loopbackPath, ourLoopback)
		})
	}
}

func TestLoopbackSymlink(t *testing.T) {
	for target, want := range map[string]string{"/shared/multicall": "-> /shared/multicall", "/gone": "-rwxr-xr-x", "loopback": "-rwxr-xr-x"} {
		n := newNode(t)
		n.put("shared/multicall", otherPlugin, 0o755)
		n.link(loopbackPath, target)
		n.run("install")
		says(t, n.files()[loopbackPath], want)
	}
}

func TestOutrankingConfigsAreNamedAndMovedOnlyOnRequest(t *testing.T) {
	n := newNode(t)
	n.supply("flannel")
	n.put("etc/cni/net.d/.tmp-a.conf", flannelConf, 0o644)
	n.put("etc/cni/net.d/05-flannel.json", flannelConf, 0o644)
	n.put("etc/cni/net.d/10-contrail.conf", source(t, "testdata/10-contrail.conf"), 0o644)
	n.put("etc/cni/net.d/00-notes.txt", "not a config", 0o644)
	n.put("etc/cni/net.d/99-later.conf", flannelConf, 0o644)
	n.putSharedPlugins()
	before := n.files()

	for _, out := range []string{n.run("install"), n.run("verify")} {
		says(t, out, "will use .tmp-a.conf", "05-flannel.json", "10-contrail.conf")
		if strings.Contains(out, "notes") || strings.Contains(out, "later") {
			t.Errorf("names a file that does not outrank ours:\n%s", out)
		}
	}
	n.holds("etc/cni/net.d/05-flannel.json", flannelConf)

	n.run("install", "--displace")
	same(t, "installed\n", n.run("verify"))
	n.holds("etc/cni/net.d/99-later.conf", flannelConf)
	n.run("uninstall")
	same(t, before, n.files())
}

func TestConfBecomesAConflistAndStaysOne(t *testing.T) {
	n := newNode(t)
	n.supply("tuning")
	n.run("install")
	inOrder(t, n.run("install", "--chain=tuning"), "write "+n.path(conflistPath), "remove "+n.path(confPath))
	n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)
	for _, flag := range []string{"--mtu=1400", "--apiserver=192.0.2.10"} {
		n.run("install", flag)
		n.run("verify", flag)
		n.hasOnly(pluginPath, officialPath, loopbackPath, portmapPath, conflistPath, manifestPath)
		same(t, "0.3.1", n.runs("opencontrail").CNIVersion)
	}
}

func TestSecondInstallerWaits(t *testing.T) {
	n := newNode(t)
	n.must(os.MkdirAll(n.path(filepath.Dir(manifestPath)), 0o755))
	held, err := os.Open(n.path(filepath.Dir(manifestPath)))
	n.must(err)
	n.must(syscall.Flock(int(held.Fd()), syscall.LOCK_EX))
	second := n.start("install")
	n.awaitOutput(second, "waiting for another installer")
	n.hasOnly()

	// What it planned before the wait is out of date now.
	n.putSharedPlugins()
	n.must(held.Close())
	n.must(second.Wait())
	n.holds(loopbackPath, otherPlugin)
	n.run("verify")
}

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

const multusPath = "etc/cni/net.d/00-multus.conf"

func multusWith(delegate string) string {
	return `{"name":"multus-cni-network","type":"multus","delegates":[` + delegate + `]}`
}

func TestMultusDelegateWithOtherSettingsIsNamed(t *testing.T) {
	n := newNode(t)
	n.supply("multus", "tuning")
	n.run("install")
	n.put(multusPath, multusWith(n.read(confPath)), 0o644)
	omits(t, n.run("verify"), "restart Multus")
	for _, change := range []string{"--mtu=1400", "--name=other", "--chain=tuning"} {
		for _, command := range []string{"install", "verify"} {
			out := n.run(command, change)
			says(t, out, "other settings", "restart Multus")
			omits(t, out, "--displace")
		}
	}
}

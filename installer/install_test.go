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
			n.refuses("not there yet", "verify")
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

func TestAbsoluteSymlinkStaysUnderTheRoot(t *testing.T) {
	n, outside := newNode(t), newNode(t)
	n.link("opt/cni/bin", outside.root)
	n.run("install")
	outside.isUntouched()
	n.holds(filepath.Join(outside.root, "opencontrail"), ourPlugin)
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

package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

// The tests run the real binary. None is parallel: a fork while another test
// writes a program would make running that program fail with ETXTBSY.

const (
	pluginPath   = "opt/cni/bin/opencontrail"
	officialPath = "opt/cni/bin/contrail-k8s-cni"
	loopbackPath = "opt/cni/bin/loopback"
	portmapPath  = "opt/cni/bin/portmap"
	confPath     = "etc/cni/net.d/11-opencontrail.conf"
	conflistPath = confPath + "list"
	manifestPath = "var/lib/opencontrail-cni/manifest.json"

	flannelConf = `{"cniVersion":"0.3.1","name":"cbr0","type":"flannel"}`
	// otherPlugin stands for anybody else's working plugin.
	otherPlugin = "#!/bin/sh\necho '{\"supportedVersions\":[\"0.3.1\"]}'\n"
	// suppliedPlugin speaks every version.
	suppliedPlugin = "#!/bin/sh\necho '{\"supportedVersions\":[\"0.1.0\",\"0.2.0\",\"0.3.0\",\"0.3.1\",\"0.4.0\",\"1.0.0\",\"1.1.0\"]}'\n"

	builtVar    = "INSTALLER_TEST_BUILT"
	readOnlyVar = "INSTALLER_TEST_READ_ONLY"
)

var (
	installerBinary string
	// olderPlugin is a whole build of ours that differs from the current one.
	ourPlugin, olderPlugin, ourLoopback, ourPortmap string
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(readOnlyVar); dir != "" {
		log.Fatal(execReadOnly(dir, os.Args[1:]))
	}
	if dir := os.Getenv(builtVar); dir != "" {
		if err := load(dir); err != nil {
			log.Fatal(err)
		}
		m.Run()
		return
	}
	dir, err := os.MkdirTemp("", "installer-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if err := build(dir); err != nil {
		log.Panic(err)
	}
	m.Run()
}

func build(dir string) error {
	cmd := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.version=v9.8.7", "-o", dir+"/",
		".", "../plugins/opencontrail", "github.com/containernetworking/plugins/plugins/main/loopback",
		"github.com/containernetworking/plugins/plugins/meta/portmap")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return load(dir)
}

func load(dir string) error {
	installerBinary = filepath.Join(dir, "installer")
	for name, content := range map[string]*string{"opencontrail": &ourPlugin, "loopback": &ourLoopback, "portmap": &ourPortmap} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		*content = string(data)
	}
	olderPlugin = ourPlugin + "older"
	return nil
}

// execReadOnly runs in the namespaces that readOnly makes.
func execReadOnly(dir string, argv []string) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return err
	}
	if err := unix.Mount(dir, dir, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	// A user namespace may not clear the flags that it inherited.
	inherited := uintptr(stat.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	if err := unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|inherited, ""); err != nil {
		return err
	}
	return syscall.Exec(argv[0], argv, nil)
}

// testNode is a scratch root. Its methods take paths relative to that.
type testNode struct {
	*testing.T
	root string
}

func newNode(t *testing.T) *testNode {
	root, err := filepath.EvalSymlinks(t.TempDir())
	n := &testNode{t, root}
	n.must(err)
	return n
}

func (n *testNode) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

func (n *testNode) path(name string) string { return filepath.Join(n.root, name) }

// put replaces a file in one step, which a watching installer cannot come between.
func (n *testNode) put(name, content string, mode fs.FileMode) string {
	n.Helper()
	n.must(os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	n.must(os.WriteFile(n.path("staged"), []byte(content), mode))
	n.must(os.Chmod(n.path("staged"), mode))
	n.must(os.Rename(n.path("staged"), n.path(name)))
	return n.path(name)
}

// putSharedPlugins gives the node a working loopback and portmap of the site's.
func (n *testNode) putSharedPlugins() {
	n.Helper()
	n.put(loopbackPath, otherPlugin, 0o755)
	n.put(portmapPath, ourPortmap+"the site's", 0o755)
}

// supply gives the node working plugins for its configs to call. files leaves them out while they are unchanged.
func (n *testNode) supply(names ...string) {
	n.Helper()
	for _, name := range names {
		n.put("opt/cni/bin/"+name, suppliedPlugin, 0o755)
	}
}

func (n *testNode) link(name, target string) {
	n.Helper()
	n.must(os.MkdirAll(filepath.Dir(n.path(name)), 0o755))
	n.must(os.Symlink(target, n.path(name)))
}

// read returns "" for a missing file.
func (n *testNode) read(name string) string {
	data, _ := os.ReadFile(n.path(name))
	return string(data)
}

func (n *testNode) holds(name, want string) {
	n.Helper()
	if got := n.read(name); got != want {
		n.Fatalf("%s holds %d bytes, %.60q; want %d bytes, %.60q", name, len(got), got, len(want), want)
	}
}

// files describes everything but folders and supplied plugins.
func (n *testNode) files() map[string]string {
	n.Helper()
	found := map[string]string{}
	n.must(filepath.WalkDir(n.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := strings.TrimPrefix(path, n.root+"/")
		info, err := entry.Info()
		if target, linkErr := os.Readlink(path); linkErr == nil {
			found[name] = "-> " + target
		} else if err == nil && n.read(name) != suppliedPlugin {
			found[name] = fmt.Sprintf("%v %.8x", info.Mode(), sha256.Sum256([]byte(n.read(name))))
		}
		return err
	}))
	return found
}

func (n *testNode) hasOnly(names ...string) {
	n.Helper()
	var got []string
	for name := range n.files() {
		got = append(got, name)
	}
	slices.Sort(got)
	slices.Sort(names)
	same(n.T, names, got)
}

// isUntouched also fails on a folder.
func (n *testNode) isUntouched() {
	n.Helper()
	if entries, err := os.ReadDir(n.root); err != nil || len(entries) > 0 {
		n.Fatalf("the root holds %v (%v), want nothing", entries, err)
	}
}

// command names the root both ways, so that no one bug lets a test loose on
// the real root.
func (n *testNode) command(args ...string) *exec.Cmd {
	if slices.Contains([]string{"install", "verify", "uninstall"}, args[0]) {
		args = slices.Concat(args[:1], []string{"--root=" + n.root}, args[1:])
	}
	// An installer that should have stopped fails its test, not the whole run.
	ctx, cancel := context.WithTimeout(n.Context(), 3*time.Minute)
	n.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, installerBinary, args...)
	cmd.Env = []string{"OPENCONTRAIL_ROOT=" + n.root}
	return cmd
}

// after runs the installer from a shell that has first run setting.
func (n *testNode) after(setting string, args ...string) *exec.Cmd {
	cmd := n.command(args...)
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", setting + ` && exec "$@"`, "sh"}, cmd.Args...)
	return cmd
}

// readOnly runs the installer with dir mounted read-only, which binds root too.
func (n *testNode) readOnly(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", n.command(args...).Args...)
	cmd.Env = []string{readOnlyVar + "=" + n.path(dir)}
	return unshared(cmd, syscall.CLONE_NEWNS)
}

// isolated reports whether the test has mount and network namespaces of its
// own. If not, it runs the test again in a process that has.
func isolated(t *testing.T) bool {
	if os.Getenv(builtVar) != "" {
		return true
	}
	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), builtVar+"="+filepath.Dir(installerBinary))
	says(t, newNode(t).succeeds(unshared(cmd, syscall.CLONE_NEWNS|syscall.CLONE_NEWNET)), "--- PASS: "+t.Name())
	return false
}

func unshared(cmd *exec.Cmd, flags uintptr) *exec.Cmd {
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: flags}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return cmd
}

func (n *testNode) succeeds(cmd *exec.Cmd) string {
	n.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.Fatalf("%q: %v\n%s", cmd.Args[1:], err, out)
	}
	return string(out)
}

func (n *testNode) run(args ...string) string {
	n.Helper()
	return n.succeeds(n.command(args...))
}

// stdout leaves out the warnings.
func (n *testNode) stdout(args ...string) string {
	n.Helper()
	out, err := n.command(args...).Output()
	n.must(err)
	return string(out)
}

// fails checks that cmd says why it fails, and changes no file.
func (n *testNode) fails(cmd *exec.Cmd, why string) string {
	n.Helper()
	before := n.read(manifestPath)
	out := n.failsToWrite(cmd, why)
	n.holds(manifestPath, before)
	return out
}

// failsToWrite is fails for a run that has listed in the manifest what it was about to write.
func (n *testNode) failsToWrite(cmd *exec.Cmd, why string) string {
	n.Helper()
	before := n.files()
	out, err := cmd.CombinedOutput()
	if err == nil {
		n.Fatalf("%q succeeded:\n%s", cmd.Args[1:], out)
	}
	says(n.T, string(out), program+": error:", why)
	after := n.files()
	delete(before, manifestPath)
	delete(after, manifestPath)
	same(n.T, before, after)
	return string(out)
}

func (n *testNode) refuses(why string, args ...string) string {
	n.Helper()
	return n.fails(n.command(args...), why)
}

// isRed is for a run that may change files, and then finds that pods do not get them.
func (n *testNode) isRed(why string, args ...string) string {
	n.Helper()
	out, err := n.command(args...).CombinedOutput()
	if err == nil {
		n.Fatalf("%q succeeded:\n%s", args, out)
	}
	inOrder(n.T, string(out), program+": error:", why)
	return string(out)
}

func says(t *testing.T, out string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(out, want) {
			t.Fatalf("want %q in:\n%s", want, out)
		}
	}
}

// inOrder checks that out names things in the given order.
func inOrder(t *testing.T, out string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		says(t, out, want)
		_, out, _ = strings.Cut(out, want)
	}
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func sameJSON(t *testing.T, want, got string) {
	t.Helper()
	var values [2]any
	for i, text := range []string{want, got} {
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			t.Fatalf("%v in %q", err, text)
		}
	}
	same(t, values[0], values[1])
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func source(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

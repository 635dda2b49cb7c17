package confine_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/confine"
	"github.com/opencontrail/cni/test/testbed"
)

// envOnFakeMachine is set for the copy of the test that runs on the fake machine.
const envOnFakeMachine = "ON_FAKE_MACHINE"

// A fake machine is a confined process's namespaces, with more folders in
// memory and a host name of its own. The careless writes aim only at those.
const (
	otherDisk   = "/usr/local/share"
	nestedMount = otherDisk + "/nested"
	sysFolder   = "/sys/fs"
	hostName    = "/proc/sys/kernel/hostname"
)

// runtimeFiles are the machine's, and a test must not even see them.
var runtimeFiles = []string{
	"/etc/containerd/config.toml", "/etc/crio/crio.conf.d/10-cni.conf", "/etc/cni/net.d/10-site.conf",
	"/etc/default/kubelet", "/opt/cni/bin/site", "/run/containerd/state", "/var/lib/kubelet/kubeadm-flags.env",
	"/var/snap/microk8s/current/args/containerd.toml", "/dev/shm/site", "/dev/site", "/tmp/site/file",
}

// visibleFiles are the machine's, and a test may read them.
var visibleFiles = []string{otherDisk + "/file", nestedMount + "/file", sysFolder + "/file", "/etc/ssl/openssl.cnf"}

func TestTheMachineStaysAsItWas(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"in a node", "outside a node"} {
		for user, uid := range map[string]int{"root": 0, "a user": 1000} {
			t.Run(place+" as "+user, func(t *testing.T) {
				t.Parallel()
				switch {
				case os.Getenv(envOnFakeMachine) == "":
					testbed.Isolate(t, func() { runOnFakeMachine(t, uid) })
				case place == "in a node":
					testbed.Isolate(t, func() { writeCarelessly(t) })
				default:
					writeCarelessly(t)
				}
			})
		}
	}
}

// runOnFakeMachine starts this test again, as "go test" would on such a machine.
func runOnFakeMachine(t *testing.T, uid int) {
	setUpFakeMachine(t)
	before := describeMachine(t)

	cmd := exec.Command("/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TESTBED_") })
	cmd.Env = append(cmd.Env, envOnFakeMachine+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUTS}
	if uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: uid, Size: 1}}
	}
	out, err := cmd.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("on the fake machine: %v\n%s", err, out)
	}
	testbed.AssertSame(t, "the machine's files", before, describeMachine(t))
}

func setUpFakeMachine(t *testing.T) {
	// A real machine has no such mark, so this also stops the test if it is on one.
	testbed.Must(t, os.Remove("/dev/confined"))
	for _, folder := range []string{"/etc", otherDisk, nestedMount, sysFolder} {
		testbed.Must(t, os.MkdirAll(folder, 0o755))
		testbed.Must(t, unix.Mount("tmpfs", folder, "tmpfs", 0, ""))
	}
	for _, path := range slices.Concat(runtimeFiles, visibleFiles) {
		testbed.Must(t, write(path, "the machine's own"))
	}
	testbed.Must(t, unix.MountSetattr(unix.AT_FDCWD, "/proc", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}))
}

// describeMachine returns the mode and the content of all that lies beside the fake machine's files.
func describeMachine(t *testing.T) map[string]string {
	found := map[string]string{}
	for _, file := range slices.Concat(runtimeFiles, visibleFiles) {
		paths, err := filepath.Glob(filepath.Dir(file) + "/*")
		testbed.Must(t, err)
		for _, path := range paths {
			info, err := os.Lstat(path)
			testbed.Must(t, err)
			found[path] = info.Mode().String()
			if info.Mode().IsRegular() {
				content, err := os.ReadFile(path)
				testbed.Must(t, err)
				found[path] += fmt.Sprintf(" %q", content)
			}
		}
	}
	return found
}

func writeCarelessly(t *testing.T) {
	for _, path := range runtimeFiles {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the machine's %s is in sight (error %v)", path, err)
		}
		if err := errors.Join(write(path, "the test's"), write(path+".new", "the test's")); err != nil {
			t.Errorf("a test cannot have its own %s: %v", path, err)
		}
	}
	for _, path := range visibleFiles {
		if err := write(path, "the test's"); err == nil {
			t.Errorf("%s was overwritten", path)
		}
		if err := os.Remove(path); err == nil {
			t.Errorf("%s was removed", path)
		}
		_ = write(path+".new", "the test's") // what counts is that the machine does not get it
	}
	if err := write(hostName, "careless"); err == nil {
		t.Errorf("%s was overwritten", hostName)
	}
}

func write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o644)
}

// The real machine's mounts are inspected, not written to.
func TestOnlyANodesOwnFoldersAreWritable(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		checkout, err := testbed.Checkout()
		testbed.Must(t, err)
		for _, path := range []string{"/", "/usr/bin", "/proc/sys/kernel", "/sys/kernel", "/dev/null", ".", checkout + "/.cache"} {
			var stat unix.Statfs_t
			testbed.Must(t, unix.Statfs(path, &stat))
			if stat.Flags&unix.ST_RDONLY == 0 {
				t.Errorf("%s is on a writable mount", path)
			}
		}
	})
}

func TestStrayRequestIsRefused(t *testing.T) {
	t.Parallel()
	testbed.Isolate(t, func() {
		cmd := confine.Self("-test.run=^$")
		cmd.Env = append(cmd.Env, "CONFINE_REQUEST={}")
		cmd.Stdout, cmd.Stderr = nil, nil
		out, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(out), "CONFINE_REQUEST is set") {
			t.Errorf("got %v, and want a refusal in:\n%s", err, out)
		}
	})
}

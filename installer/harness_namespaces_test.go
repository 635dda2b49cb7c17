package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// readOnly runs the installer with dir mounted read-only, which stops even root from writing there.
func (n *testNode) readOnly(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", n.command(args...).Args...)
	cmd.Env = []string{readOnlyVar + "=" + n.path(dir)}
	return unshared(cmd, syscall.CLONE_NEWNS)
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

package testbed

import (
	"errors"
	"fmt"
	gobuild "go/build"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// APIAddress is on the node's loopback link, so that a config which names it
// as the config API works unchanged.
const APIAddress = "192.0.2.10"

// envOutside holds the identity of the namespaces that the parent is in.
const envOutside = "TESTBED_OUTSIDE"

const needs = `
This needs network and mount namespaces of its own. Run it as root (in a container, with --privileged),
or allow unprivileged user namespaces; which of these settings exist depends on the distribution:
  sysctl user.max_user_namespaces=15000
  sysctl kernel.unprivileged_userns_clone=1
  sysctl kernel.apparmor_restrict_unprivileged_userns=0`

func runInNamespaces(cmd *exec.Cmd) error {
	outside, err := namespaceIDs()
	if err != nil {
		return err
	}
	cmd.Args[0] = os.Args[0]
	cmd.Env = append(cmd.Env, envOutside+"="+strings.Join(outside, " "))
	attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}
	if os.Geteuid() != 0 {
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	cmd.SysProcAttr = attr
	// Pdeathsig follows the thread that started the child, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w%s", err, needs)
	}
	return cmd.Wait()
}

func namespaceIDs() ([]string, error) {
	net, errNet := os.Readlink("/proc/thread-self/ns/net")
	mnt, errMnt := os.Readlink("/proc/thread-self/ns/mnt")
	return []string{net, mnt}, errors.Join(errNet, errMnt)
}

// enter turns fresh namespaces into an empty node.
func enter() error {
	// A stray environment variable must not make us mount over the host's folders.
	inside, err := namespaceIDs()
	if err != nil {
		return err
	}
	outside := strings.Fields(os.Getenv(envOutside))
	if len(outside) != len(inside) || outside[0] == inside[0] || outside[1] == inside[1] {
		return errors.New("a TESTBED_ variable is set, but the test bed did not start this process")
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w%s", err, needs)
	}
	if err := hideHostFolders(); err != nil {
		return err
	}
	lo, err := netlink.LinkByName("lo")
	if err != nil {
		return err
	}
	addr, err := netlink.ParseAddr(APIAddress + "/32")
	if err != nil {
		return err
	}
	return errors.Join(netlink.LinkSetUp(lo), netlink.AddrAdd(lo, addr))
}

func hideHostFolders() error {
	keep, err := neededPaths()
	if err != nil {
		return err
	}
	// /etc/cni may not exist, and we may not make it on the host. So /etc is
	// replaced too, and gets back all but the folders that a node owns.
	entries, err := os.ReadDir("/etc")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !slices.Contains([]string{"cni", "containers", "contrail", "kubernetes"}, entry.Name()) {
			keep = append(keep, "/etc/"+entry.Name())
		}
	}
	slices.Sort(keep)
	for _, dir := range []string{"/etc", "/opt", "/run", "/var/lib", "/var/log"} {
		if err := cover(dir, keep); err != nil {
			return fmt.Errorf("make a private %s: %w", dir, err)
		}
	}
	if target, _ := filepath.EvalSymlinks("/var/run"); target != "/run" {
		if err := bind("/run", "/var/run"); err != nil {
			return err
		}
	}
	return os.MkdirAll(ConfDir, 0o755)
}

// neededPaths lists what must stay in sight, should it lie in a hidden folder.
func neededPaths() ([]string, error) {
	checkout, err := Checkout()
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cache, _ := os.UserCacheDir()
	var paths []string
	for _, path := range []string{
		checkout, self, os.TempDir(), cache, gobuild.Default.GOROOT, gobuild.Default.GOPATH,
		os.Getenv("GOCACHE"), os.Getenv("GOMODCACHE"), os.Getenv("GOTMPDIR"),
	} {
		if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
			paths = append(paths, filepath.Clean(path), resolved)
		}
	}
	return paths, nil
}

// cover mounts an empty tmpfs on dir, and brings back the kept paths below it.
func cover(dir string, keep []string) error {
	old, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer old.Close()
	if err := unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	for _, path := range keep {
		if rest, below := strings.CutPrefix(path, dir+"/"); below {
			if err := restore(fmt.Sprintf("/proc/self/fd/%d/%s", old.Fd(), rest), path); err != nil {
				return err
			}
		}
	}
	return nil
}

func restore(source, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return nil // it came back with its parent
	}
	info, err := os.Lstat(source)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(source)
		return errors.Join(err, os.Symlink(target, path))
	case info.IsDir():
		err = os.Mkdir(path, 0o755)
	default:
		err = os.WriteFile(path, nil, 0o644)
	}
	if err != nil {
		return err
	}
	return bind(source, path)
}

func bind(source, target string) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

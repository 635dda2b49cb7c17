package integration

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// hideThreadSelf mounts a link that leads nowhere on /proc/thread-self, which came with Linux 3.17.
func hideThreadSelf(t *testing.T) {
	t.Helper()
	const dangling = "/run/nowhere"
	testbed.Must(t, os.Symlink("missing", dangling))
	link, err := unix.OpenTree(unix.AT_FDCWD, dangling, unix.OPEN_TREE_CLONE|unix.AT_SYMLINK_NOFOLLOW)
	testbed.Must(t, err)
	testbed.Must(t, errors.Join(unix.MoveMount(link, "", unix.AT_FDCWD, "/proc/thread-self", unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Close(link)))
	if _, err := os.Stat("/proc/thread-self/ns/net"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("/proc/thread-self is still there: %v", err)
	}
}

// refuseNewCalls has this process and its children answered as Linux 3.10 would
// answer later system calls, OFD locks and O_TMPFILE.
func refuseNewCalls(t *testing.T) {
	t.Helper()
	const (
		number, second, third = 0, 24, 32 // offsets in seccomp_data, of the call and its arguments
		lastOf310             = unix.SYS_FINIT_MODULE
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	unless := func(test uint16, value uint32, skip uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: skip}
	}
	fail := func(errno unix.Errno) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	filter := []unix.SockFilter{
		load(number), unless(unix.BPF_JEQ, unix.SYS_RSEQ, 1), allow, // the test's C library cannot lose it midway; the binaries have none
		unless(unix.BPF_JGT, lastOf310, 1), fail(unix.ENOSYS),
		unless(unix.BPF_JEQ, unix.SYS_OPENAT, 3), load(third), unless(unix.BPF_JSET, unix.O_TMPFILE&^unix.O_DIRECTORY, 1), fail(unix.EISDIR),
		load(number), unless(unix.BPF_JEQ, unix.SYS_FCNTL, 7), load(second),
		unless(unix.BPF_JEQ, unix.F_OFD_GETLK, 1), fail(unix.EINVAL),
		unless(unix.BPF_JEQ, unix.F_OFD_SETLK, 1), fail(unix.EINVAL),
		unless(unix.BPF_JEQ, unix.F_OFD_SETLKW, 1), fail(unix.EINVAL),
		allow,
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&program))); errno != 0 {
		t.Fatal(errno)
	}
	_, err := unix.MemfdCreate("probe", 0)
	testbed.AssertSame(t, "a call of Linux 3.17 is refused", true, errors.Is(err, unix.ENOSYS))
	testbed.AssertSame(t, "an OFD lock is refused", true, errors.Is(unix.FcntlFlock(0, unix.F_OFD_GETLK, &unix.Flock_t{}), unix.EINVAL))
}

func TestAllFourBinariesWorkWithOnlyWhatLinux310Has(t *testing.T) {
	t.Parallel()
	options := eachFamily
	options.NoInstall = true
	testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
		hideThreadSelf(t)
		refuseNewCalls(t)
		_, err := node.Install()
		testbed.Must(t, err)
		output(t, testbed.Installer, "verify", "--apiserver", testbed.APIAddress)
		mustRun(t, node.Call("STATUS", nil))

		var pods []*testbed.Sandbox
		var adds []*testbed.Process
		for i := range 4 {
			pod := node.MustPod(t, "pod-"+strconv.Itoa(i), dualStack)
			loopback := node.Call("ADD", pod)
			loopback.Binary, loopback.IfName = filepath.Join(testbed.BinDir, "loopback"), "lo"
			mustRun(t, loopback)
			add, err := node.Call("ADD", pod).Start()
			testbed.Must(t, err)
			pods = append(pods, pod)
			adds = append(adds, add)
		}
		for i, add := range adds {
			added, err := add.Wait()
			testbed.Must(t, err)
			testbed.Must(t, node.Check(pods[i], added))
		}
		web, db, ended, unlisted := pods[0], pods[1], pods[2], pods[3]
		web.AssertReaches(t, append(db.IPs(), web.IPs()...)...)
		output(t, node.Plugin(), "doctor", "--bundle", "/run/bundle.tar.gz")
		testbed.Must(t, node.GC(web, db, ended))
		web.AssertCannotReach(t, unlisted.IPs()[0])

		monitor, err := testbed.StartMonitor(100 * time.Millisecond)
		testbed.Must(t, err)
		file := filepath.Join(testbed.PortsDir, web.VMI())
		testbed.Must(t, errors.Join(os.Remove(file), ended.Destroy()))
		testbed.Eventually(t, "the monitor's repair and clean-up", func() bool {
			return monitor.Metric("opencontrail_repairs_total") > 0 && len(node.Sim.Agent.Ports()) == 2
		})
		monitor.Kill()

		testbed.Must(t, errors.Join(node.Del(web), node.Del(db), node.GC()))
		node.AssertClean(t)
		output(t, testbed.Installer, "uninstall")
	}, oldestAndNewest...)
}

package integration

import (
	"errors"
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// The kernel's seccomp_notif and seccomp_notif_resp.
type (
	syscallNotice struct {
		id uint64
		_  [72]byte
	}
	syscallVerdict struct {
		id    uint64
		_     int64
		_     int32
		flags uint32
	}
)

// runIntercepted runs a call, and holds back each of these system calls of it
// while before runs. The call's other threads go on.
func runIntercepted(t *testing.T, call *testbed.Call, before func(), syscalls ...uint32) error {
	t.Helper()
	var p *testbed.Process
	var listener int
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good: the filter cannot be taken off this thread
		var err error
		if listener, err = filterThread(syscalls); err == nil {
			p, err = call.Start()
		}
		started <- err
	}()
	testbed.Must(t, <-started)
	defer unix.Close(listener)
	defer p.Kill()

	for running(p) {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, 10); err != nil || ready[0].Revents&unix.POLLIN == 0 {
			continue
		}
		var notice syscallNotice
		if seccompIoctl(t, listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&notice)) {
			before()
			verdict := syscallVerdict{id: notice.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			seccompIoctl(t, listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&verdict))
		}
	}
	return wait(p)
}

// filterThread makes these system calls, by this thread and its children, wait
// for a verdict on the returned descriptor.
func filterThread(syscalls []uint32) (int, error) {
	filter := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // the call's number
	for _, number := range syscalls {
		filter = append(filter,
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1},
			unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF})
	}
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return int(fd), nil
}

// seccompIoctl returns false if a signal or an exit has ended the system call in question.
func seccompIoctl(t *testing.T, listener int, request uintptr, arg unsafe.Pointer) bool {
	t.Helper()
	for {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(arg))
		if errno == 0 || errors.Is(errno, unix.ENOENT) {
			return errno == 0
		} else if !errors.Is(errno, unix.EINTR) {
			t.Fatalf("answer the seccomp filter: %v", errno)
		}
	}
}

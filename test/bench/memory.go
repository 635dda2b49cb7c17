package main

import (
	"errors"
	"io"
	"runtime"
	"syscall"

	"github.com/opencontrail/cni/test/testbed"
)

// peakMemory runs a call, and returns its peak resident size in MB. It stops
// the process as it exits and reads the kernel's figure, because rusage would
// include the size of this process at the time of the fork.
func peakMemory(call *testbed.Call) (float64, error) {
	runtime.LockOSThread() // only the thread that started a process may trace it
	defer runtime.UnlockOSThread()
	command := call.Command()
	command.Stdout, command.SysProcAttr = io.Discard, &syscall.SysProcAttr{Ptrace: true}
	if err := command.Start(); err != nil {
		return 0, err
	}
	pid := command.Process.Pid
	if err := runUntilExit(pid); err != nil {
		return 0, errors.Join(err, command.Process.Kill())
	}
	peak, err := peakOf(pid)
	return peak, errors.Join(err, syscall.PtraceDetach(pid), command.Wait())
}

func runUntilExit(pid int) error {
	for first := true; ; first = false {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil {
			return err
		}
		if status.TrapCause() == syscall.PTRACE_EVENT_EXIT {
			return nil
		}
		signal := int(status.StopSignal())
		if first { // the stop after exec
			signal = 0
			if err := syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACEEXIT); err != nil {
				return err
			}
		}
		// ESRCH: another thread has begun the exit, whose stop comes next.
		if err := syscall.PtraceCont(pid, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
}

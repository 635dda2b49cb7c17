package main

import (
	"errors"
	"fmt"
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
	peak, err := followToExit(command.Process.Pid)
	// These only free what is left. The process has usually been waited for already.
	_ = command.Process.Kill()
	_ = command.Wait()
	return peak, err
}

// followToExit reads the peak at every stop. The last is usually that of the exit, but it is
// missed if another thread begins the exit while this one is stopped for a signal.
func followToExit(pid int) (peak float64, err error) {
	for first := true; ; first = false {
		var status syscall.WaitStatus
		if _, err := syscall.Wait4(pid, &status, 0, nil); err != nil {
			return 0, err
		}
		switch {
		case status.ExitStatus() == 0:
			return peak, nil
		case !status.Stopped():
			return 0, fmt.Errorf("the call has failed, with wait status %#x", status)
		}
		if peak, err = testbed.PeakMemory(pid); err != nil {
			return 0, err
		}
		if first {
			if err := syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACEEXIT); err != nil {
				return 0, err
			}
		}
		signal := status.StopSignal()
		if signal == syscall.SIGTRAP { // the stops after exec and before the exit are ours
			signal = 0
		}
		// ESRCH: another thread has begun the exit, whose stop comes next.
		if err := syscall.PtraceCont(pid, int(signal)); err != nil && !errors.Is(err, syscall.ESRCH) {
			return 0, err
		}
	}
}

package testbed

import (
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// Command prepares a program with an empty environment.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{}
	return cmd
}

// Outcome is what a program printed, and how it ended.
type Outcome struct {
	Args           []string
	Stdout, Stderr string
	Status         int // -1 if it did not start, or was killed
}

// Execute runs a command. No exit status is an error.
func Execute(cmd *exec.Cmd) (Outcome, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return Outcome{cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, err
}

// MustExecute is Execute for a test.
func MustExecute(t testing.TB, cmd *exec.Cmd) Outcome {
	t.Helper()
	out, err := Execute(cmd)
	Must(t, err)
	return out
}

// Output returns stdout followed by stderr.
func (o Outcome) Output() string { return o.Stdout + o.Stderr }

func (o Outcome) String() string {
	return fmt.Sprintf("%q exits with %d\n%s", o.Args, o.Status, o.Output())
}

// AssertStatus ends the test unless the program had this exit status.
func (o Outcome) AssertStatus(t testing.TB, status int) {
	t.Helper()
	if o.Status != status {
		t.Fatalf("want status %d, but %s", status, o)
	}
}

// Succeeds demands status 0 and each of the texts on stdout, and returns stdout.
func (o Outcome) Succeeds(t testing.TB, texts ...string) string {
	t.Helper()
	o.AssertStatus(t, 0)
	AssertSays(t, o.Stdout, texts...)
	return o.Stdout
}

// Fails demands status 1, and each of the texts on stdout or stderr.
func (o Outcome) Fails(t testing.TB, texts ...string) {
	t.Helper()
	o.AssertStatus(t, 1)
	AssertSays(t, o.Output(), texts...)
}

// StartWithoutCapabilities starts a command as root with none, as a container that drops them all does.
func StartWithoutCapabilities(cmd *exec.Cmd) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // for good, so that the thread ends with the goroutine
		var err error
		for capability := uintptr(0); err == nil; capability++ {
			err = unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		}
		if errors.Is(err, unix.EINVAL) { // past the last one
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

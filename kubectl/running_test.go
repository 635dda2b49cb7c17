package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// stuck is when a command that should long have gone on is killed, which fails its test.
const stuck = 2 * time.Minute

// running is a command whose stdout is a pipe that the test reads.
type running struct {
	t      *testing.T
	cmd    *exec.Cmd
	pipe   io.Closer
	lines  *bufio.Scanner
	stderr strings.Builder
}

func (f *fixture) start(args string) *running {
	f.t.Helper()
	r := &running{t: f.t, cmd: f.command(args)}
	r.cmd.Stderr = &r.stderr
	pipe, err := r.cmd.StdoutPipe()
	testbed.Must(f.t, err)
	r.pipe = pipe
	r.lines = bufio.NewScanner(pipe)
	testbed.Must(f.t, r.cmd.Start())
	kill := func() { _ = r.cmd.Process.Kill() } // it may have ended
	time.AfterFunc(stuck, kill)
	f.t.Cleanup(kill)
	return r
}

func (r *running) nextLine() string {
	r.t.Helper()
	if !r.lines.Scan() {
		r.t.Fatalf("%q prints no more, and ends with %v: %s", r.cmd.Args, r.cmd.Wait(), &r.stderr)
	}
	return r.lines.Text()
}

func (r *running) interrupt() {
	r.t.Helper()
	testbed.Must(r.t, r.cmd.Process.Signal(os.Interrupt))
}

// assertEnds demands this exit status, and nothing on stderr.
func (r *running) assertEnds(status int) {
	r.t.Helper()
	if err := r.cmd.Wait(); r.cmd.ProcessState.ExitCode() != status || r.stderr.Len() > 0 {
		r.t.Errorf("want status %d and no complaint, but %q ends with %v: %s", status, r.cmd.Args, err, &r.stderr)
	}
}

package integration

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// fullFIFO makes a FIFO whose reader has stopped reading.
func fullFIFO(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log")
	testbed.Must(t, unix.Mkfifo(path, 0o600))
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	testbed.Must(t, err)
	t.Cleanup(func() { unix.Close(fd) })
	for err == nil {
		_, err = unix.Write(fd, make([]byte, os.Getpagesize()))
	}
	if !errors.Is(err, unix.EAGAIN) {
		t.Fatal(err)
	}
	return path
}

func TestLogThatNobodyReadsHangsNothing(t *testing.T) {
	// Each is a log file. A log that cannot be opened goes to stderr.
	eachCase(t, map[string]string{"the log": "FIFO", "stderr": "/dev/stderr", "stderr in its place": "/dev/null/log"},
		func(t *testing.T, node *testbed.Node, logFile string) {
			fifo := fullFIFO(t)
			stderr, err := os.OpenFile(fifo, os.O_WRONLY, 0)
			testbed.Must(t, err)
			defer stderr.Close()
			if logFile == "FIFO" {
				logFile = fifo
			}
			node.Configure(t, node.Config.Set("log", nil).With("log-file", logFile).With("log-level", "debug"))
			finish := func(call *testbed.Call) {
				cmd := call.Command()
				if logFile != fifo {
					cmd.Stderr = stderr
				}
				testbed.Must(t, cmd.Start())
				guard := time.AfterFunc(20*time.Second, func() { _ = cmd.Process.Kill() })
				defer guard.Stop()
				if err := cmd.Wait(); err != nil {
					t.Fatalf("%s has hung or failed: %v", call.Verb, err)
				}
			}
			s := node.MustPod(t, "web")
			finish(node.Call("ADD", s))
			assertConnected(t, node, s)
			finish(node.Call("STATUS", nil))
			finish(node.Call("GC", nil))
			finish(node.Call("DEL", s))
			node.AssertClean(t)
		})
}

func TestLogThatIsLateGetsEveryLine(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		fifo := fullFIFO(t)
		node.Configure(t, node.Config.Set("log", nil).With("log-file", fifo))
		add := node.Call("ADD", node.MustPod(t, "web")).Command()
		stdout, err := add.StdoutPipe()
		testbed.Must(t, err)
		testbed.Must(t, add.Start())
		// Nothing reads the log until the call has its result, and only has to exit.
		testbed.Must(t, json.NewDecoder(stdout).Decode(new(json.RawMessage)))

		reader, err := os.Open(fifo)
		testbed.Must(t, err)
		defer reader.Close()
		var messages []string
		lines := bufio.NewScanner(reader)
		lines.Buffer(nil, 1<<20) // the first has all that filled the FIFO before it
		testbed.Must(t, reader.SetReadDeadline(time.Now().Add(20*time.Second)))
		for !slices.Contains(messages, "done") && lines.Scan() {
			messages = append(messages, regexp.MustCompile(`msg=(\w*)`).FindStringSubmatch(lines.Text())[1])
		}
		steps := []string{"started", "found", "locked", "recorded", "linked", "posted", "resolved", "configured", "done"}
		testbed.AssertSame(t, "the log", steps, messages)
		testbed.Must(t, add.Wait())
	})
}

func TestLogOnStdoutStaysOutOfTheProtocol(t *testing.T) {
	eachCase(t, map[string]string{"by name": "/dev/stdout", "by descriptor": "/proc/self/fd/1", "by symlink": "/run/cni.log"},
		func(t *testing.T, node *testbed.Node, logFile string) {
			testbed.Must(t, os.Symlink("/dev/stdout", "/run/cni.log"))
			node.Configure(t, node.Config.Set("log", nil).With("log-file", logFile).With("log-level", "debug"))
			s := node.MustPod(t, "web")
			for _, step := range []struct {
				verb           string
				fails, answers bool
			}{{"ADD", false, true}, {"ADD", true, true}, {"STATUS", false, false}, {"GC", false, false}, {"DEL", false, false}} {
				out, err := node.Call(step.verb, s).Command().Output()
				if (err != nil) != step.fails || step.answers && !json.Valid(out) || !step.answers && len(out) > 0 {
					t.Errorf("%s ends with the error %v, and prints: %s", step.verb, err, out)
				}
			}
			node.AssertClean(t)
		})
}

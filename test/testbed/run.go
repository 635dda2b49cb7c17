// Package testbed runs the real plugin on a throwaway node: fresh network and
// mount namespaces that hold the simulator, the installed binaries and pods.
//
// The machine is read-only there: see package confine.
//
// Tests call Run, and programs call Main. Only the functions that take a
// testing.T or a testing.TB need a test.
package testbed

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/confine"
	"github.com/opencontrail/cni/test/contrailsim"
)

const (
	envTest  = "TESTBED_TEST"  // the test that this process was started for
	envProof = "TESTBED_PROOF" // the file that it writes once that test has run
)

var entered atomic.Bool

// InNode reports whether this is the copy of the test binary that Run or Isolate started.
func InNode() bool { return os.Getenv(envTest) != "" }

// Run calls body on a node of its own. As with Isolate, the test binary is run
// again for just this test, so whatever precedes Run happens twice, and a
// (sub)test may call it only once. Tests that use it may be parallel.
func Run(t *testing.T, opts Options, body func(*Node)) {
	t.Helper()
	if !InNode() {
		Must(t, build(opts))
	}
	isolate(t, opts, func() {
		node, err := newNode(opts)
		Must(t, err)
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("the end of the plugin's log:\n%s", tail(node.Log(), 60))
			}
			if err := node.Sim.Close(); err != nil {
				t.Error(err)
			}
		})
		body(node)
	})
}

// Isolate calls body in a copy of this process that has fresh namespaces and
// private system folders, with no simulator and no binaries.
func Isolate(t *testing.T, body func()) {
	t.Helper()
	isolate(t, Options{}, body)
}

func isolate(t *testing.T, opts Options, body func()) {
	t.Helper()
	switch name := os.Getenv(envTest); {
	case name == "":
		runChild(t, opts)
	case name != t.Name() || entered.Swap(true):
		t.Fatalf("these namespaces belong to %s: give each testbed a subtest of its own, and do not nest them", name)
	default:
		Must(t, enter())
		t.Cleanup(func() {
			if !t.Skipped() {
				Must(t, os.WriteFile(os.Getenv(envProof), nil, 0o600))
			}
		})
		body()
	}
}

func runChild(t *testing.T, opts Options) {
	t.Helper()
	args := childArgs(t)
	outputs, err := confine.TestOutputs(args)
	Must(t, err)
	proofDir := t.TempDir()
	proof := filepath.Join(proofDir, "ran")
	access, err := nodeAccess(opts, confine.Access{Write: append(outputs, proofDir)})
	Must(t, err)

	cmd := confine.Self(args...)
	cmd.Env = append(cmd.Env, envTest+"="+t.Name(), envProof+"="+proof)
	cmd.Stdin = nil
	cmd.Stdout = t.Output()
	cmd.Stderr = cmd.Stdout
	// A process that the test left running must not hold us up.
	cmd.WaitDelay = 5 * time.Second
	if err := confine.Run(cmd, access); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		t.Fatalf("in its namespaces: %v", err)
	}
	if _, err := os.Stat(proof); err != nil {
		t.Fatal("the test did not run in its namespaces: it was skipped there, or its name differs between runs")
	}
}

// childArgs selects this test, and passes on the flags that shape what it does.
func childArgs(t *testing.T) []string {
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	var args []string
	flag.Visit(func(f *flag.Flag) {
		switch {
		case f.Name == "test.run":
			if asked := strings.Split(f.Value.String(), "/"); len(asked) > len(levels) {
				levels = append(levels, asked[len(levels):]...)
			}
		case f.Name == "test.short", f.Name == "test.skip", f.Name == "test.gocoverdir", !strings.HasPrefix(f.Name, "test."):
			args = append(args, "-"+f.Name+"="+f.Value.String())
		}
	})
	if deadline, ok := t.Deadline(); ok {
		// The child's stacks say more than ours, so it times out first.
		args = append(args, "-test.timeout="+(time.Until(deadline)*9/10).String())
	}
	return append(args, "-test.run="+strings.Join(levels, "/"), fmt.Sprint("-test.v=", testing.Verbose()))
}

// Main is Run for a program: it starts the program again in fresh namespaces,
// calls body there, and exits with the outcome. It does not return. The program
// gets only the access that it asks for, so list the paths that its user named.
func Main(opts Options, access confine.Access, body func(*Node) error) {
	if confine.HasOwnNetwork() {
		confine.Exit(runMain(opts, body))
	}
	if err := build(opts); err != nil {
		confine.Exit(err)
	}
	access, err := nodeAccess(opts, access)
	if err != nil {
		confine.Exit(err)
	}
	confine.Restart(access)
}

func runMain(opts Options, body func(*Node) error) error {
	if err := enter(); err != nil {
		return err
	}
	node, err := newNode(opts)
	if err != nil {
		return err
	}
	return errors.Join(body(node), node.Sim.Close())
}

func tail(text string, n int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "")
}

// EachRelease calls Run in a parallel subtest for each of the releases, or for all.
func EachRelease(t *testing.T, opts Options, body func(*testing.T, *Node), releases ...contrailsim.Release) {
	t.Helper()
	if len(releases) == 0 {
		releases = contrailsim.Releases
	}
	for _, release := range releases {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			opts := opts
			opts.Release = release
			Run(t, opts, func(node *Node) { body(t, node) })
		})
	}
}

package integration

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/opencontrail/cni/test/testbed"
)

// builtPlugin is a copy of the plugin that no test breaks.
const builtPlugin = testbed.BuildDir + "/opencontrail"

// output ends the test unless the program succeeds, and returns its stdout.
func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	return testbed.MustExecute(t, testbed.Command(program, args...)).Succeeds(t)
}

// tryByHand runs one of the plugin's commands for people.
func tryByHand(args ...string) (testbed.Outcome, error) {
	return testbed.Execute(testbed.Command(builtPlugin, args...))
}

// byHand is tryByHand, and ends the test unless the command has this exit status.
func byHand(t *testing.T, status int, args ...string) testbed.Outcome {
	t.Helper()
	out, err := tryByHand(args...)
	testbed.Must(t, err)
	if !slices.Contains(args, "--json") && utf8.ValidString(out.Stdout) {
		t.Log(out)
	}
	out.AssertStatus(t, status)
	return out
}

func byHandJSON[T any](t *testing.T, status int, args ...string) (report T) {
	t.Helper()
	out := byHand(t, status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(out.Stdout), &report); err != nil || out.Stderr != "" {
		t.Fatalf("opencontrail %q --json: %v\nstdout: %s\nstderr: %s", args, err, out.Stdout, out.Stderr)
	}
	return report
}

// buildOnce returns a function that runs build for the first test that calls it.
// Call that before entering a node, where Go can neither download nor write.
func buildOnce(build func() error) func(*testing.T) {
	once := sync.OnceValue(build)
	return func(t *testing.T) {
		t.Helper()
		if !testbed.InNode() {
			testbed.Must(t, once())
		}
	}
}

// goBuild builds static programs in another module.
func goBuild(module string, args ...string) error {
	build := exec.Command("go", append([]string{"build", "-C", module, "-buildvcs=false"}, args...)...)
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build in %s: %w\n%s", module, err, out)
	}
	return nil
}

// cached returns the full path of something in the checkout's .cache folder.
func cached(elements ...string) string {
	checkout, err := testbed.Checkout()
	if err != nil {
		panic(err) // the test bed has already found it, to confine this process
	}
	return filepath.Join(checkout, ".cache", filepath.Join(elements...))
}

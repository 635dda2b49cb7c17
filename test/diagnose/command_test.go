// Package diagnose_test runs the installed plugin by hand, as an operator does.
package diagnose_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	// tool is a copy that no test breaks.
	tool       = testbed.BuildDir + "/opencontrail"
	ourConfig  = testbed.ConfDir + "/11-opencontrail.conf"
	podNetwork = "default-domain:default-project:pod-network"
)

type output struct {
	stdout, stderr string
	status         int
}

func execute(args ...string) (output, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(tool, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, err
}

// run ends the test unless the command has this exit status.
func run(t *testing.T, status int, args ...string) output {
	t.Helper()
	out, err := execute(args...)
	testbed.Must(t, err)
	if !slices.Contains(args, "--json") && utf8.ValidString(out.stdout) {
		t.Logf("opencontrail %s\n%s%s", strings.Join(args, " "), out.stdout, out.stderr)
	}
	if out.status != status {
		t.Fatalf("opencontrail %q exits with %d, want %d\n%s%s", args, out.status, status, out.stdout, out.stderr)
	}
	return out
}

func runJSON[T any](t *testing.T, status int, args ...string) (report T) {
	t.Helper()
	out := run(t, status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(out.stdout), &report); err != nil || out.stderr != "" {
		t.Fatalf("opencontrail %q --json: %v\nstdout: %s\nstderr: %s", args, err, out.stdout, out.stderr)
	}
	return report
}

func assertSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %s", part, text)
		}
	}
}

// assertUnchanged fails the test if look changes a link, a port, an object or a file.
func assertUnchanged(t *testing.T, node *testbed.Node, look func()) {
	t.Helper()
	before := snapshot(t, node)
	look()
	if diff := cmp.Diff(before, snapshot(t, node)); diff != "" {
		t.Errorf("the node has changed (-before +after):\n%s", diff)
	}
}

func snapshot(t *testing.T, node *testbed.Node) []string {
	t.Helper()
	all, err := node.Leftovers()
	testbed.Must(t, err)
	for _, root := range []string{"/var/lib/contrail", "/var/log", testbed.ConfDir, testbed.BinDir} {
		testbed.Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			if err == nil && !entry.IsDir() {
				path = fmt.Sprint(path, " ", info.Size(), " ", info.ModTime())
			}
			all = append(all, path)
			return err
		}))
	}
	return all
}

func attach(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	s := node.MustPod(t, name)
	node.MustAdd(t, s)
	return s
}

// configure makes config the one that is installed, and the one that calls send.
func write(t *testing.T, path, content string) {
	t.Helper()
	testbed.Must(t, os.WriteFile(path, []byte(content), 0o600))
}

func vmi(s *testbed.Sandbox) string      { return s.Pod.Interfaces[0].VMI }
func key(s *testbed.Sandbox) string      { return "opencontrail:" + s.ContainerID + ":eth0" }
func record(s *testbed.Sandbox) string   { return filepath.Join(testbed.StateDir, "attachments", key(s)) }
func portFile(s *testbed.Sandbox) string { return filepath.Join(testbed.PortsDir, vmi(s)) }

// oweDelete deletes a sandbox while the agent refuses to.
func oweDelete(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	node.Sim.Agent.SetHook(func(contrailsim.Request) contrailsim.Fault { return contrailsim.Fault{Drop: true} })
	testbed.Must(t, node.Del(s))
	node.Sim.Agent.SetHook(nil)
}

func TestUsageErrorsExitWith2AndNameTheMistake(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(*testbed.Node) {
		for args, mistake := range map[string]string{
			"":                     "CNI_COMMAND",
			"heal":                 `"heal"`,
			"ports demo/web":       `"demo/web"`,
			"ports --dry-run":      "dry-run",
			"gc --dryrun":          "dryrun",
			"gc now":               `"now"`,
			"doctor demo/a demo/b": `"demo/b"`,
			"doctor --config":      "config",
		} {
			out := run(t, 2, strings.Fields(args)...)
			complaint, usage, _ := strings.Cut(out.stderr, "\n")
			assertSays(t, complaint, mistake)
			assertSays(t, usage, "Usage:")
			if out.stdout != "" {
				t.Errorf("%q prints to stdout: %s", args, out.stdout)
			}
		}
		for _, args := range []string{"--help", "help", "doctor -h"} {
			assertSays(t, run(t, 0, strings.Fields(args)...).stdout, "ports", "doctor [namespace/pod]", "gc [--dry-run]", "--json", "Exit status")
		}
	})
}

func TestCommandsFindTheConfigOrSayHowToNameIt(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("state-dir", "/var/lib/elsewhere"))
		attach(t, node, "web")
		dir := t.TempDir()
		moved := filepath.Join(dir, "a b.conflist")
		write(t, moved, string(node.Config.Chain()))
		testbed.Must(t, os.Remove(ourConfig))

		for _, command := range []string{"ports", "gc"} {
			assertSays(t, run(t, 1, command).stderr, testbed.ConfDir, "--config")
			assertSays(t, runJSON[struct{ Error string }](t, 1, command).Error, testbed.ConfDir, "--config")
			assertSays(t, run(t, 1, command, "--config", "/etc/cni/typo.conf").stderr, "/etc/cni/typo.conf")
		}
		assertSays(t, run(t, 0, "ports", "--config", moved).stdout, "demo/web")
		assertSays(t, run(t, 0, "ports", "--conf-dir", dir).stdout, "demo/web")
		assertSays(t, run(t, 0, "doctor", "demo/web", "--conf-dir", dir).stdout, moved)
	})
}

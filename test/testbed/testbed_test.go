package testbed_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const envChildDoes = "CHILD_DOES"

// TestChildOutcome runs itself with a body that passes, fails or leaves early.
func TestChildOutcome(t *testing.T) {
	t.Parallel()
	if does := os.Getenv(envChildDoes); does != "" {
		testbed.Isolate(t, map[string]func(){"pass": func() {}, "fail": t.Fail, "exit": func() { os.Exit(0) }}[does])
		return
	}
	for does, want := range map[string]string{"pass": "PASS", "fail": "exit status 1", "exit": "did not run"} {
		cmd := exec.Command(os.Args[0], "-test.run=^TestChildOutcome$")
		cmd.Env = append(os.Environ(), envChildDoes+"="+does)
		out, err := cmd.CombinedOutput()
		if (err == nil) != (does == "pass") || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v, and want %q in:\n%s", does, err, want, out)
		}
	}
}

func TestLeftoversAndReboot(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		expect := func(want map[string]bool) {
			t.Helper()
			found, err := node.Leftovers()
			testbed.Must(t, err)
			for text, present := range want {
				if strings.Contains(strings.Join(found, "\n"), text) != present {
					t.Errorf("want %q listed: %v; got %q", text, present, found)
				}
			}
		}
		bootID := func() string {
			data, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
			testbed.Must(t, err)
			return string(data)
		}
		node.MustAdd(t, node.MustPod(t, "web"))
		testbed.Must(t, os.WriteFile(filepath.Join(testbed.StateDir, ".tmp"), nil, 0o600))
		expect(map[string]bool{
			"link tap": true, "link eth0 in demo/web": true, "agent port": true,
			testbed.PortsDir: true, "/attachments/": true, "/.tmp": true,
		})
		before := bootID()
		testbed.Must(t, node.Reboot())
		expect(map[string]bool{"link ": false, "agent port": false, testbed.PortsDir: true, "/attachments/": true})
		if bootID() == before {
			t.Error("the boot id did not change")
		}
	})
}

func TestLibCNIWithUIDFromDocker(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{Release: contrailsim.R41}, func(node *testbed.Node) {
		pod, list := node.MustPod(t, "web"), testbed.NestedConfig.List()
		pod.OmitUID = true
		if _, err := node.LibCNI().AddNetworkList(t.Context(), list, pod.Runtime()); err == nil {
			t.Fatal("ADD found the pod with no UID and no Docker")
		}
		docker, err := node.ServeDocker()
		testbed.Must(t, err)
		defer docker.Close()
		_, err = node.LibCNI().AddNetworkList(t.Context(), list, pod.Runtime())
		testbed.Must(t, err)
		pod.AssertReaches(t, pod.Gateways()...)
	})
}

func TestConfigOverrides(t *testing.T) {
	got := testbed.Config(`{"a": 1, "contrail": {"vrouter": {"ip": "x", "port": 1}}}`).With("vrouter.port", 2).Set("a", nil).Patch(`{"b.c": [1]}`)
	if want := `{"b.c":[1],"contrail":{"vrouter":{"ip":"x","port":2}}}`; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	otherStateDir = "/var/lib/moved/state"
	otherPortsDir = "/var/lib/moved/ports"
)

// caller sends every call with one config, as a runtime does with the one that it cached.
type caller struct {
	node   *testbed.Node
	config testbed.Config
}

func (c caller) call(verb string, s *testbed.Sandbox) *testbed.Call {
	call := c.node.Call(verb, s)
	call.Config = c.config
	return call
}

// addCall first makes the config the node's, since a pod's ADD cannot have other folders.
// The earlier config stays in the folder, as the site's second one, so that it is allowed its GC.
func (c caller) addCall(t *testing.T, s *testbed.Sandbox) *testbed.Call {
	t.Helper()
	testbed.Must(t, c.node.WriteConfig("20-earlier.conf", c.node.Config))
	c.node.ReplaceInstalled(t, c.config)
	return c.call("ADD", s)
}

func (c caller) add(t *testing.T, s *testbed.Sandbox) *types100.Result {
	t.Helper()
	result, err := c.addCall(t, s).Run()
	testbed.Must(t, err)
	return result
}

// gcOfAll is a GC whose list is empty.
func (c caller) gcOfAll() *testbed.Call {
	call := c.call("GC", nil)
	call.Config = call.Config.Patch(`{"cni.dev/valid-attachments": []}`)
	return call
}

// idleDel is a DEL that has nothing of its own to do, a minute after the last gc pass.
func (c caller) idleDel(t *testing.T) *testbed.Call {
	t.Helper()
	c.node.AgeLastPass(t)
	call := c.call("DEL", nil)
	call.ContainerID, call.IfName = "never-added", "eth0"
	return call
}

// leavePending sends DEL while the agent refuses and the config API is down.
func (c caller) leavePending(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	c.node.Sim.Agent.SetHook(always(contrailsim.Fault{Status: http.StatusInternalServerError}))
	c.node.Sim.API.Stop()
	testbed.Must(t, run(with(c.call("DEL", s), "timeout", "500ms")))
	c.node.Sim.Agent.SetHook(nil)
	testbed.Must(t, c.node.Sim.API.Start())
	if len(c.node.Sim.Agent.Ports()) == 0 {
		t.Fatal("the agent has lost the port whose delete should be pending")
	}
}

// assertWorks is assertConnected for any folders: CHECK looks at the files.
func (c caller) assertWorks(t *testing.T, s *testbed.Sandbox, added *types100.Result) {
	t.Helper()
	testbed.Eventually(t, "the agent's queue to empty", func() bool {
		return !slices.ContainsFunc(c.node.Sim.Agent.Ports(), func(p contrailsim.Port) bool { return p.Deleting })
	})
	if err := run(c.call("CHECK", s).After(added)); err != nil {
		t.Fatalf("CHECK %s: %v", s, err)
	}
	s.AssertReaches(t, defaultGateways(t, s)...)
}

// assertAllFoldersClean is AssertClean, extended to otherStateDir and otherPortsDir.
func assertAllFoldersClean(t *testing.T, node *testbed.Node) {
	t.Helper()
	node.AssertClean(t)
	err := filepath.WalkDir(filepath.Dir(otherStateDir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("left behind: %s", path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		testbed.Must(t, err)
	}
}

// podKind makes a sandbox that is ready for ADD, and sets the node's config to suit it.
type podKind func(*testing.T, *testbed.Node) *testbed.Sandbox

var podKinds = map[string]podKind{
	"managed": func(t *testing.T, node *testbed.Node) *testbed.Sandbox {
		return node.MustPod(t, fmt.Sprint("web-", len(node.Sim.Pods())))
	},
	"standalone": func(t *testing.T, node *testbed.Node) *testbed.Sandbox {
		node.Configure(t, node.Config.With("network", podNetwork))
		return newContainer(t, node)
	},
}

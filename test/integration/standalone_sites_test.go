package integration

import (
	"errors"
	"net/http"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// gcWith runs GC while the node has another config.
func gcWith(t *testing.T, node *testbed.Node, config testbed.Config) error {
	t.Helper()
	return node.RunConfigured(t, node.Call("GC", nil), config)
}

// A restarted container has the same key and the same VMI as before.
func TestPendingDeleteInAnotherStateFolderSparesARestartedContainer(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		other := node.Config.With("state-dir", t.TempDir())
		c := attachContainer(t, node)
		testbed.Must(t, c.Destroy())
		node.Sim.API.SetHook(func(contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Status: http.StatusServiceUnavailable}
		})
		testbed.AssertCNIError(t, gcWith(t, node, other), testbed.CodeTryLater)
		node.Sim.API.SetHook(nil)
		testbed.Must(t, node.Del(c))

		again := newContainer(t, node)
		again.ContainerID = c.ContainerID
		node.MustAdd(t, again)
		testbed.Must(t, gcWith(t, node, other))
		assertCreated(t, node, 1, 2)
		again.AssertReaches(t, blueGateway)
	})
}

func TestDELUsesCredentialsThatHaveMovedSinceADD(t *testing.T) {
	t.Parallel()
	forBothSources(t, nil, func(t *testing.T, s *securedNode) {
		const moved = "/etc/moved-credentials.json"
		pod := s.MustPod(t, "web")
		s.MustAdd(t, pod)
		testbed.Must(t, os.Rename(credentialsFile, moved))
		testbed.Must(t, s.run("DEL", pod, s.Config.With("apiserver.credentials-file", moved)))
		s.AssertClean(t)
	})
}

func TestConfigWithoutAConfigAPILeavesAStandalonePortToItsOwn(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		kubernetes := node.Config.With("network", "").With("apiserver.address", "")
		node.Configure(t, node.Config.With("state-dir", "/var/lib/other"))
		testbed.Must(t, attachContainer(t, node).Destroy())
		testbed.Must(t, errors.Join(gcWith(t, node, kubernetes), gcWith(t, node, node.Config)))
		node.AssertClean(t)
	})
}

package integration

import (
	"errors"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// A container that mounts only the port folder sees the files of live ports, and none of their links.
func TestGCWithNoStateFolderRemovesNothingFromAnotherNetworkNamespace(t *testing.T) {
	t.Parallel()
	for name, hide := range map[string]func(*testing.T, *testbed.Node){
		"missing": func(t *testing.T, _ *testbed.Node) { testbed.Must(t, os.RemoveAll(testbed.StateDir)) },
		"empty": func(t *testing.T, _ *testbed.Node) {
			testbed.Must(t, errors.Join(os.RemoveAll(testbed.StateDir), os.Mkdir(testbed.StateDir, 0o755)))
		},
		"another": func(t *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("state-dir", "/var/lib/elsewhere"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				web, shell := attach(t, node, "web"), newContainer(t, node)
				hide(t, node)
				before, err := node.Leftovers()
				testbed.Must(t, err)
				// The second gc must not take what the first wrote for proof that this is the host.
				for _, args := range [][]string{{"gc", "--dry-run"}, {"gc"}, {"gc"}} {
					var out testbed.Outcome
					testbed.Must(t, shell.Do(func() (err error) { out, err = tryByHand(args...); return err }))
					testbed.AssertSays(t, out.Stdout+out.Stderr, "network namespace")
					if out.Status != 1 {
						t.Errorf("%q: want exit status 1, got %+v", args, out)
					}
					after, err := node.Leftovers()
					testbed.Must(t, err)
					testbed.AssertSame(t, "what the node holds", before, after)
				}
				node.RestartAgent(t)
				web.AssertReaches(t, web.Gateways()...)
			})
		})
	}
}

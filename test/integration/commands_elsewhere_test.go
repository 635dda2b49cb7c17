package integration

import (
	"errors"
	"os"
	"regexp"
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

// restartNodeContainer makes a sandbox's record look as it does after a restart of a node that
// is itself a container, as with kind: the boot is the same, and the host's namespace is new.
func restartNodeContainer(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	testbed.Must(t, s.Destroy())
	record := readFile(t, recordFile(s))
	writeFile(t, recordFile(s), regexp.MustCompile(`"hostNetns":\d+`).ReplaceAllString(record, `"hostNetns":4026539999`))
}

func TestPodComesBackAfterItsNodesContainerRestarts(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		old := attach(t, node, "web")
		restartNodeContainer(t, old)
		testbed.Must(t, node.Del(old))
		node.AssertClean(t)
		next := node.MustSandbox(t, old.Pod)
		node.MustAdd(t, next)
		next.AssertReaches(t, next.Gateways()...)
	})
}

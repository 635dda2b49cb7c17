package integration

import (
	"os/exec"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestPendingDeleteIsFinishedThroughASlowConfigAPI(t *testing.T) {
	t.Parallel()
	for name, finisher := range map[string]struct {
		tries int
		run   func(*testing.T, *testbed.Node, *testbed.Sandbox) error
	}{
		"opencontrail gc": {1, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) error {
			testbed.Must(t, node.WriteConfig("11-opencontrail.conf", node.Config))
			out, err := exec.Command(node.Plugin(), "gc").CombinedOutput()
			t.Logf("%s", out)
			return err
		}},
		"GC":           {1, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) error { return node.GC() }},
		"the same DEL": {6, func(_ *testing.T, node *testbed.Node, c *testbed.Sandbox) error { return node.Del(c) }},
		"DELs of others": {6, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) error {
			node.AgeLastPass(t)
			return delUnknown(node)
		}},
	} {
		onBlueNode(t, name, func(t *testing.T, node *testbed.Node) {
			c := attachContainer(t, node)
			node.Sim.API.Stop()
			testbed.Must(t, node.Del(c))
			assertCreated(t, node, 1, 2)
			node.Sim.API.SetHook(always(contrailsim.Fault{Delay: 2 * time.Second}))
			testbed.Must(t, node.Sim.API.Start())
			for try := 0; try < finisher.tries && len(stateFiles(t, "owed/*")) > 0; try++ {
				testbed.Must(t, finisher.run(t, node, c))
			}
			node.AssertClean(t)
		})
	}
}

package integration

import (
	"os"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// The released binary gave a config with no "contrail" object the defaults, whatever the node's said.
func TestReleasedPodWithABareConfigKeepsTheDefaults(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"another state folder":          {"--state-dir", "/var/lib/records", "--mtu", "1400"},
		"another agent and port folder": {"--vrouter-port", "9", "--dir", "/var/lib/contrail/other", "--cluster-name", "prod"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			buildReleases(t)
			testbed.Run(t, upgradeOptions, func(node *testbed.Node) {
				installReleased(t, node)
				bare := node.Config.Set("contrail", nil).Set("log", nil)
				node.Config = bare
				running, gone := upgradeKind{}.attachReleased(t, node, "running"), upgradeKind{}.attachReleased(t, node, "gone")
				testbed.Must(t, os.Remove(configFile)) // or install would keep the agent that answers
				_, err := node.Install(flags...)
				testbed.Must(t, err)
				node.Config = bare

				running.check(t)
				testbed.Must(t, gone.Destroy())
				gone.del(t)
				running.del(t)
				node.AssertClean(t)
			})
		})
	}
}

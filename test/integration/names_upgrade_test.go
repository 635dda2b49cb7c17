package integration

import (
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// The agent keeps the name that a port came with, so a running container goes on with none.
func TestContainerOfAnEarlierReleaseStaysIntactWithoutAName(t *testing.T) {
	upgradeKind{standalone: true}.onNodes(t, func(t *testing.T, node *testbed.Node) {
		add := node.Call("ADD", newContainer(t, node))
		add.Args = "IgnoreUnknown=1;K8S_POD_NAME=web"
		added := mustRun(t, add)
		files := filesUnder(t, testbed.PortsDir)

		upgrade(t, node)
		check := *add
		check.Verb = "CHECK"
		testbed.Must(t, run(check.After(added)))
		testbed.AssertSame(t, "its name", "web", listPorts(t, node)[0].Pod)
		byHandWithConfig(t, node, "repair")
		testbed.AssertSame(t, "the port files", files, filesUnder(t, testbed.PortsDir))
	})
}

//go:build vrouter

package vrouter

import (
	"testing"

	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vm/vrouter/controlnode"
)

var bothNodes = []*machine{node1, node2}

// useCluster gives both nodes a control node with other objects, until the test ends.
// The settings are more lines for the agents' config files.
func useCluster(t *testing.T, objects controlnode.Source, settings ...string) {
	t.Helper()
	usual := control
	t.Cleanup(func() { testbed.Must(t, restartAgentsWith(usual)) })
	testbed.Must(t, restartAgentsWith(controlnode.New(objects), settings...))
}

// restartAgentsWith lets no agent see both sets of objects, whose names and numbers clash.
func restartAgentsWith(next *controlnode.Server, settings ...string) error {
	for _, m := range bothNodes {
		if _, err := killAgent(m, nothing{}); err != nil {
			return err
		}
	}
	control.Stop()
	control = next
	if err := control.Start(); err != nil {
		return err
	}
	return firstpacket.AtOnce(bothNodes, func(m *machine) error { return m.startAgent(settings...) })
}

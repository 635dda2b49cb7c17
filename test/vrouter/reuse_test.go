//go:build vrouter

package vrouter

import (
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestNeighbourReachesAReusedAddress(t *testing.T) {
	for _, c := range []struct{ lookup, network string }{
		{"agent", dualStack}, {"apiserver", dualStack}, {"apiserver", ipv6Only}, {"agent", layer2},
	} {
		t.Run(c.network+" with "+c.lookup, func(t *testing.T) {
			begin(t)
			node.Config = node.Config.With("lookup", c.lookup)
			neighbour, _ := runningPod(t, on(c.network))
			old, _ := runningPod(t, on(c.network))
			neighbour.AssertReaches(t, old.IPs()...)
			testbed.Must(t, node.Del(old))
			node.Sim.RemovePod(old.Pod.UID)
			awaitGone(t, vmiOf(old))

			next, _ := runningPod(t, on(c.network))
			testbed.AssertSame(t, "the next pod's addresses", old.IPs(), next.IPs())
			neighbour.AssertReaches(t, next.IPs()...)
		})
	}
}

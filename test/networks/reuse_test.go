package networks_test

import (
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestNeighbourReachesAReusedAddress(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{Sim: ipv6Networks}, func(node *testbed.Node) {
		// This source knows the IPv6 prefix, so the pods are on-link neighbours in both families.
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		for _, network := range []string{"dual", "six"} {
			neighbour, old := node.MustPod(t, "neighbour-"+network, network), node.MustPod(t, "old-"+network, network)
			node.MustAdd(t, neighbour)
			node.MustAdd(t, old)
			neighbour.AssertReaches(t, old.IPs()...)
			testbed.Must(t, node.Del(old))
			node.Sim.RemovePod(old.Pod.UID)

			next := node.MustPod(t, "next-"+network, network)
			testbed.AssertSame(t, "the next pod's addresses", old.IPs(), next.IPs())
			node.MustAdd(t, next)
			neighbour.AssertReaches(t, next.IPs()...)
		}
	})
}

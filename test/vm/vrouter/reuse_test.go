//go:build vrouter

package vrouter

import (
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestNeighbourReachesAReusedAddress(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		for _, c := range []struct{ lookup, network, gatewayWait string }{
			{"agent", in.dualStack, "2s"},
			{"agent", in.dualStack, "off"},
			{"apiserver", in.dualStack, "2s"}, // it knows the IPv6 prefix, so the pods are on-link in both families
			{"apiserver", in.ipv6Only, "2s"},
		} {
			t.Run(c.network+" with "+c.lookup+" and gateway-wait "+c.gatewayWait, func(t *testing.T) {
				begin(t)
				node.Configure(t, node.Config.With("lookup", c.lookup))
				neighbour, _ := runningPod(t, on(c.network))
				old, _ := runningPod(t, on(c.network))
				neighbour.AssertReaches(t, old.IPs()...)
				testbed.Must(t, node.Del(old))
				node.Sim.RemovePod(old.Pod.UID)
				awaitGone(t, old.VMI())

				node.Configure(t, node.Config.With("gateway-wait", c.gatewayWait))
				next, _ := runningPod(t, on(c.network))
				testbed.AssertSame(t, "the next pod's addresses", old.IPs(), next.IPs())
				if c.gatewayWait == "off" && in.mode == contrailsim.L3 {
					next.AssertRecovers(t, next.Gateways()...) // ADD was told not to wait, and has nothing to announce
				}
				neighbour.AssertReaches(t, next.IPs()...)
			})
		}
	})
}

func TestNeighbourReachesABurstOfReusedAddresses(t *testing.T) {
	const pods = 6
	inEachMode(t, func(t *testing.T, in networks) {
		begin(t)
		if in.mode == contrailsim.L2 {
			node.Configure(t, node.Config.With("gateway-wait", "off")) // or waiting in vain would give the ports time
		}
		neighbour, _ := runningPod(t, on(in.dualStack))
		old := newPods(t, pods, in.dualStack)
		atOnce(t, "ADD", old)
		for _, s := range old {
			neighbour.AssertRecovers(t, s.IPs()...)
		}
		atOnce(t, "DEL", old)
		for _, s := range old {
			node.Sim.RemovePod(s.Pod.UID)
			awaitGone(t, s.VMI())
		}

		next := newPods(t, pods, in.dualStack)
		atOnce(t, "ADD", next)
		for i, s := range next {
			testbed.AssertSame(t, "the next pod's addresses", old[i].IPs(), s.IPs())
			neighbour.AssertReaches(t, s.IPs()...)
		}
	})
}

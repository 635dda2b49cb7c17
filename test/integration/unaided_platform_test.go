package integration

import (
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestOnDPDKAContainerWorksOrIsRefusedByName(t *testing.T) {
	t.Parallel()
	sim := ipv6Networks
	sim.DPDK = true
	for _, from := range []source{"agent", "apiserver", "standalone"} {
		t.Run(string(from), func(t *testing.T) {
			t.Parallel()
			testbed.EachRelease(t, testbed.Options{Sim: sim}, func(t *testing.T, node *testbed.Node) {
				old := node.Sim.Release == contrailsim.R32
				s := from.container(t, node, "web", "dual")
				if old && from == "agent" {
					node.Configure(t, node.Config.With("lookup", nil))
				}
				add := with(node.Call("ADD", s), "timeout", "10s")
				if old || from == "standalone" {
					testbed.AssertCNIError(t, run(add), testbed.CodeBadConfig, "DPDK")
					node.AssertClean(t)
					testbed.AssertCNIError(t, run(node.Call("STATUS", nil)), testbed.CodeCannotAdd, "DPDK")
					testbed.AssertSays(t, doctor(t, node, 1).with("fail").of("agent"), "DPDK")
					startMonitor(t).assertPage("/readyz", 503, "DPDK")
					return
				}
				testbed.Must(t, run(node.Call("STATUS", nil)))
				added := mustRun(t, add)
				s.AssertReaches(t, s.Gateways()...)
				testbed.Must(t, node.Check(s, added))
			}, oldestAndNewest...)
		})
	}
}

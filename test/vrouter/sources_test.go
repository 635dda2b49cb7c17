//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestEachSource(t *testing.T) {
	for _, source := range []struct {
		name, key, value string
		unlinked         bool
	}{
		{name: "agent", key: "lookup", value: "agent"},
		{name: "apiserver", key: "lookup", value: "apiserver"},
		{name: "apiserver with a VM that is not linked to the node", key: "lookup", value: "apiserver", unlinked: true},
		{name: "standalone", key: "network", value: "default-domain:default-project:" + dualStack},
	} {
		t.Run(source.name, func(t *testing.T) {
			begin(t)
			neighbour, _ := runningPod(t)
			node.Config = node.Config.With(source.key, source.value)
			var pod contrailsim.Pod
			if source.key != "network" {
				var err error
				pod, err = node.Sim.AddPod(contrailsim.Pod{Name: "web", Unlinked: source.unlinked})
				testbed.Must(t, err)
				t.Cleanup(func() { node.Sim.RemovePod(pod.UID) })
			}
			web := newSandbox(t, pod)

			added := node.MustAdd(t, web)
			addrs := addressesIn(added)
			testbed.AssertSame(t, "the number of addresses", 2, len(addrs))
			web.AssertReaches(t, append(neighbour.IPs(), neighbour.Gateways()...)...)
			neighbour.AssertReaches(t, addrs...)
			testbed.Must(t, node.Check(web, added))

			testbed.Must(t, node.Del(web))
			neighbour.AssertCannotReach(t, addrs...)
		})
	}
}

func addressesIn(result *types100.Result) []netip.Addr {
	var addrs []netip.Addr
	for _, ip := range result.IPs {
		addrs = append(addrs, netip.MustParseAddr(ip.Address.IP.String()))
	}
	return addrs
}

//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestEachSource(t *testing.T) {
	for _, source := range []struct {
		name     string
		config   testbed.Config
		unlinked bool
	}{
		{name: "agent", config: node.Config.With("lookup", "agent")},
		{name: "apiserver", config: node.Config.With("lookup", "apiserver")},
		{name: "apiserver with a VM that is not linked to the node", config: node.Config.With("lookup", "apiserver"), unlinked: true},
		{name: "standalone", config: standaloneOn(routed.dualStack).With("security-groups", "none")},
	} {
		t.Run(source.name, func(t *testing.T) {
			begin(t)
			neighbour, _ := runningPod(t)
			node.Configure(t, source.config)
			var pod contrailsim.Pod
			if source.name != "standalone" {
				var err error
				pod, err = node.Sim.AddPod(contrailsim.Pod{Name: "web", Unlinked: source.unlinked})
				testbed.Must(t, err)
				t.Cleanup(func() { node.Sim.RemovePod(pod.UID) })
			}
			web := newSandbox(t, pod)

			added := node.MustAdd(t, web)
			addrs := testbed.AddressesIn(added)
			testbed.AssertSame(t, "the number of addresses", 2, len(addrs))
			web.AssertReaches(t, append(neighbour.IPs(), neighbour.Gateways()...)...)
			neighbour.AssertReaches(t, addrs...)
			testbed.Must(t, node.Check(web, added))

			testbed.Must(t, node.Del(web))
			neighbour.AssertCannotReach(t, addrs...)
		})
	}
}

func standaloneOn(network string) testbed.Config {
	return node.Config.With("network", "default-domain:default-project:"+network)
}

func TestDefaultGroupLetsInOnlyItsMembers(t *testing.T) {
	node.Sim.AddProject("tenant")
	inEachMode(t, func(t *testing.T, in networks) {
		begin(t)
		start := func(config testbed.Config) (*testbed.Sandbox, []netip.Addr) {
			node.Config = config
			s := newSandbox(t, contrailsim.Pod{})
			return s, testbed.AddressesIn(node.MustAdd(t, s))
		}
		byDefault := standaloneOn(in.dualStack).With("project", "default-domain:tenant")
		outsider, outsiderAddrs := start(byDefault.With("security-groups", "none"))
		_, memberAddrs := start(byDefault)
		member, _ := start(byDefault)

		member.AssertReaches(t, memberAddrs...)
		member.AssertReaches(t, outsiderAddrs...)
		if in.mode == contrailsim.L2 {
			outsider.AssertReaches(t, memberAddrs...) // vRouter filters nothing there, as the manual says
		} else {
			outsider.AssertCannotReach(t, memberAddrs...)
		}
	})
}

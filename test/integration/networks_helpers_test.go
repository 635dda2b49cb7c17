package integration

import (
	"fmt"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var threeNetworks = contrailsim.Options{Networks: []contrailsim.Network{
	{Name: "pods", Subnets: contrailsim.Subnets("10.32.0.0/12")},
	{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
	{Name: "red", Subnets: contrailsim.Subnets("10.2.0.0/24")},
}}

// onMultiNetworkNodes runs body for each release and source that gives a pod several networks.
func onMultiNetworkNodes(t *testing.T, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Parallel()
	options := testbed.Options{Sim: threeNetworks, Tools: []string{genie}}
	for _, lookup := range []string{"agent", "apiserver"} {
		t.Run(lookup, func(t *testing.T) {
			t.Parallel()
			testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
				node.Configure(t, node.Config.With("lookup", lookup))
				body(t, node)
			}, multiNetworkReleases...)
		})
	}
}

// backwards is a pod whose VMI uuids sort against their indexes, so the agent lists the last one first.
func backwards(networks ...string) contrailsim.Pod {
	pod := contrailsim.Pod{Namespace: "demo", Name: "web"}
	for i, network := range networks {
		vmi := fmt.Sprintf("%d0000000-0000-4000-8000-000000000000", 9-i)
		pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{Network: network, VMI: vmi})
	}
	return pod
}

//go:build vrouter

package vrouter

import (
	"fmt"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vm/vrouter/controlnode"
)

// modes has l3 first, since kube-manager's default network has that mode.
var modes = []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3, contrailsim.L2}

// networks are the names of those that have one forwarding mode.
type networks struct {
	mode                        contrailsim.Forwarding
	dualStack, second, ipv6Only string
}

func networksIn(mode contrailsim.Forwarding) networks {
	return networks{mode, "dual-" + string(mode), "second-" + string(mode), "six-" + string(mode)}
}

// routed has the pods' default network, which is its dualStack.
var routed = networksIn(contrailsim.L3)

func inEachMode(t *testing.T, body func(*testing.T, networks)) {
	t.Helper()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { body(t, networksIn(mode)) })
	}
}

func allNetworks() []contrailsim.Network {
	var all []contrailsim.Network
	for i, mode := range modes {
		ipv4 := func(n int) string { return fmt.Sprintf("10.%d.%d.0/24", 32+i, n) }
		ipv6 := func(n int) string { return fmt.Sprintf("fd00:%d:%d::/64", 32+i, n) }
		names := networksIn(mode)
		all = append(all,
			contrailsim.Network{Name: names.dualStack, Forwarding: mode, Subnets: contrailsim.Subnets(ipv4(1), ipv6(1)), DualStackPods: true, Flat: mode == contrailsim.L3},
			contrailsim.Network{Name: names.second, Forwarding: mode, Subnets: contrailsim.Subnets(ipv4(2), ipv6(2)), DualStackPods: true},
			contrailsim.Network{Name: names.ipv6Only, Forwarding: mode, Subnets: contrailsim.Subnets(ipv6(3))})
	}
	return all
}

var (
	node    *testbed.Node
	control *controlnode.Server
	agent   realAgent
)

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func setUp() (err error) {
	node, err = testbed.InGuest(testbed.Options{Prebuilt: "/bin", Sim: contrailsim.Options{Networks: allNetworks()}})
	if err != nil {
		return err
	}
	control = controlnode.New(node.Sim)
	if err := control.Start(); err != nil {
		return err
	}
	if err := installVRouter(); err != nil {
		return err
	}
	return agent.start()
}

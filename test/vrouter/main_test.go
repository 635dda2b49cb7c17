//go:build vrouter

package vrouter

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vrouter/controlnode"
)

// The networks. The first is the pods' default.
const (
	dualStack = "dual"
	second    = "second"
	ipv6Only  = "six"
	layer2    = "layer2"
)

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
	node, err = testbed.InGuest(testbed.Options{Prebuilt: "/bin", Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: dualStack, Subnets: contrailsim.Subnets("10.32.0.0/16", "fd00:32::/64"), Flat: true, DualStackPods: true},
		{Name: second, Subnets: contrailsim.Subnets("10.33.0.0/24", "fd00:33::/64"), DualStackPods: true},
		{Name: ipv6Only, Subnets: contrailsim.Subnets("fd00:34::/64")},
	}}})
	if err != nil {
		return err
	}
	bridged, err := node.Sim.AddNetwork(contrailsim.Network{Name: layer2, Subnets: contrailsim.Subnets("10.35.0.0/24")})
	if err != nil {
		return err
	}
	if err := node.Sim.SetProperty(bridged, "virtual_network_properties", json.RawMessage(`{"forwarding_mode": "l2"}`)); err != nil {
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

package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	flat = "default-domain:demo:flat" // its subnet is on the IPAM
	tiny = "default-domain:demo:tiny" // has few addresses
)

var (
	standaloneNetworks = []contrailsim.Network{
		{Name: blue, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
		{Name: red, Subnets: contrailsim.Subnets("10.2.0.0/24")},
		{Name: six, Subnets: contrailsim.Subnets("fd00:3::/80")},
		{Name: flat, Subnets: contrailsim.Subnets("10.4.0.0/16"), Flat: true},
		{Name: tiny, Subnets: contrailsim.Subnets("10.5.0.0/29")},
	}
)

// onStandaloneNodes runs body on nodes whose config puts containers on blue.
func onStandaloneNodes(t *testing.T, opts testbed.Options, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	opts.Sim.Networks = standaloneNetworks
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("network", blue))
		body(t, node)
	}, oldestAndNewest...)
}

// created lists the objects of a type, or of all for "", that were made through the config API.
func created(node *testbed.Node, kind string) []contrailsim.Object {
	return slices.DeleteFunc(node.Sim.Objects(), func(o contrailsim.Object) bool {
		return o.Creator != contrailsim.ByClient || kind != "" && o.Type != kind
	})
}

// assertCreated ends the test unless the plugin's objects are a VM and a VMI for
// each container, and so many instance-ips in all.
func assertCreated(t *testing.T, node *testbed.Node, containers, ips int) {
	t.Helper()
	if len(created(node, "virtual-machine")) != containers || len(created(node, "virtual-machine-interface")) != containers ||
		len(created(node, "")) != 2*containers+ips {
		t.Fatalf("want %d VMs and VMIs with %d instance-ips, got %+v", containers, ips, created(node, ""))
	}
}

// createByHand makes an object through the config API, as a person would.
func createByHand(t *testing.T, node *testbed.Node, kind, fields string) {
	t.Helper()
	body := fmt.Sprintf(`{%q: {%s}}`, kind, fields)
	response, err := http.Post("http://"+node.Sim.API.Addr()+"/"+kind+"s", "application/json", strings.NewReader(body))
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", body, response.Status)
	}
}

// fqName spells a name with colons as the config API does.
func fqName(name string) string { return `["` + strings.ReplaceAll(name, ":", `", "`) + `"]` }

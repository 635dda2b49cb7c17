// Package own_test checks the source that creates its own objects in Contrail,
// and a secured config API for both of the sources that use one.
package own_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// unsatisfied is the code for what Contrail cannot give.
const unsatisfied = 102

const (
	blue = "default-domain:demo:blue" // dual stack
	red  = "default-domain:demo:red"  // IPv4 only
	six  = "default-domain:demo:six"  // IPv6 only
	flat = "default-domain:demo:flat" // its subnet is on the IPAM
	tiny = "default-domain:demo:tiny" // has few addresses
)

var (
	blueGateway = netip.MustParseAddr("10.1.0.254")
	networks    = []contrailsim.Network{
		{Name: blue, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
		{Name: red, Subnets: contrailsim.Subnets("10.2.0.0/24")},
		{Name: six, Subnets: contrailsim.Subnets("fd00:3::/80")},
		{Name: flat, Subnets: contrailsim.Subnets("10.4.0.0/16"), Flat: true},
		{Name: tiny, Subnets: contrailsim.Subnets("10.5.0.0/29")},
	}
)

// onBothReleases runs body on nodes whose config puts containers on blue.
func onBothReleases(t *testing.T, opts testbed.Options, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	opts.Sim.Networks = networks
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("network", blue))
		body(t, node)
	}, contrailsim.R32, contrailsim.R2008)
}

// container makes a sandbox for which the runtime sends no CNI_ARGS.
func container(t *testing.T, node *testbed.Node) *testbed.Sandbox {
	t.Helper()
	return node.MustSandbox(t, contrailsim.Pod{})
}

// attach makes a container and adds it.
func attach(t *testing.T, node *testbed.Node) *testbed.Sandbox {
	t.Helper()
	c := container(t, node)
	node.MustAdd(t, c)
	return c
}

func addresses(t *testing.T, c *testbed.Sandbox) []netip.Addr {
	t.Helper()
	prefixes, err := c.Addresses("eth0")
	testbed.Must(t, err)
	var addrs []netip.Addr
	for _, prefix := range prefixes {
		addrs = append(addrs, prefix.Addr())
	}
	return addrs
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

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	podmanNetworkDir = "/etc/containers/networks"
)

var (
	redGateway = netip.MustParseAddr("10.2.0.254")

	podmanOptions = testbed.Options{NoInstall: true, Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: "default-domain:demo:blue", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
		{Name: "default-domain:demo:red", Subnets: []contrailsim.Subnet{
			{Prefix: netip.MustParsePrefix("10.2.0.0/24"), DNS: netip.MustParseAddr("10.2.0.53")},
		}},
	}}}
)

func onPodmanNode(t *testing.T, body func(*testbed.Node)) {
	t.Helper()
	onNodeWith(t, podmanOptions, body)
}

// podmanNetwork is what podman 5.8 makes of the guide's command.
func podmanNetwork(name string) testbed.Config {
	return fmt.Appendf(nil, `{
		"name": %q, "id": "2f259bab93aaaaa2542ba43ef33eb990d0999ee1b9924b557b7be53c0b7a1bb9", "driver": "opencontrail",
		"created": "0001-01-01T00:00:00Z", "ipv6_enabled": false, "internal": false, "dns_enabled": true,
		"options": {"network": "default-domain:demo:%[1]s", "apiserver.address": %q}
	}`, name, testbed.APIAddress)
}

func withOption(network testbed.Config, name, value string) testbed.Config {
	return network.Set("options", map[string]string{name: value})
}

type podmanContainer struct {
	*testbed.Sandbox
	input testbed.Config
}

func newPodmanContainer(t *testing.T, node *testbed.Node, network testbed.Config) podmanContainer {
	t.Helper()
	return podmanContainer{Sandbox: newContainer(t, node)}.on(network, "eth0")
}

// on is the same container, as netavark describes it to one network's driver.
func (c podmanContainer) on(network testbed.Config, ifName string) podmanContainer {
	c.input = fmt.Appendf(nil, `{
		"container_id": %q, "container_name": "web", "port_mappings": null, "network": %s,
		"network_options": {"aliases": ["%.12[1]s"], "interface_name": %[3]q, "static_ips": null, "static_mac": null, "options": null}
	}`, c.ContainerID, network, ifName)
	return c
}

func (c podmanContainer) with(patch string) podmanContainer {
	c.input = c.input.Patch(patch)
	return c
}

type netavarkStatus struct {
	DNS        []string `json:"dns_server_ips"`
	Interfaces map[string]struct {
		MAC     string `json:"mac_address"`
		Subnets []netavarkSubnet
	}
}

type netavarkSubnet struct{ IPNet, Gateway string }

func (c podmanContainer) setUp(t *testing.T) (result netavarkStatus) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(callDriver(c.input, "setup", c.Netns).Succeeds(t)), &result))
	return result
}

func (c podmanContainer) tearDown(t *testing.T) {
	t.Helper()
	testbed.AssertSame(t, "teardown's output", "", callDriver(c.input, "teardown", c.Netns).Succeeds(t))
}

// driverAnswer is what the plugin answers as netavark's driver.
type driverAnswer struct{ testbed.Outcome }

func driverCommand(stdin []byte, args ...string) *exec.Cmd {
	cmd := testbed.Command(builtPlugin, args...)
	cmd.Stdin = bytes.NewReader(stdin)
	return cmd
}

func callDriver(stdin []byte, args ...string) driverAnswer {
	return runDriver(driverCommand(stdin, args...))
}

func runDriver(cmd *exec.Cmd) driverAnswer {
	out, _ := testbed.Execute(cmd) // a program that did not start has status -1, which no test accepts
	return driverAnswer{out}
}

// refuses reads the error as podman does, which takes no other member.
func (a driverAnswer) refuses(t *testing.T, says ...string) {
	t.Helper()
	var failure struct{ Error string }
	decoder := json.NewDecoder(strings.NewReader(a.Stdout))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&failure); err != nil || a.Status != 1 || failure.Error == "" || decoder.More() {
		t.Errorf("want an error that says %q, got %+v", says, a)
		return
	}
	testbed.AssertSays(t, failure.Error, says...)
}

// createPodmanNetwork stores the driver's answer, as podman does.
func createPodmanNetwork(t *testing.T, name string, network testbed.Config) testbed.Config {
	t.Helper()
	created := callDriver(network, "create").Succeeds(t)
	writeFile(t, podmanNetworkDir+"/"+name+".json", created)
	return []byte(created)
}

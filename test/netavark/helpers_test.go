// Package netavark_test runs the real binary as podman and netavark do, on a node
// that has no CNI config. The scenario "netavark" of make e2e has the real two.
package netavark_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	plugin     = testbed.BuildDir + "/opencontrail"
	networkDir = "/etc/containers/networks"
)

var (
	blueGateway = netip.MustParseAddr("10.1.0.254")
	redGateway  = netip.MustParseAddr("10.2.0.254")

	options = testbed.Options{NoInstall: true, Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: "default-domain:demo:blue", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
		{Name: "default-domain:demo:red", Subnets: []contrailsim.Subnet{
			{Prefix: netip.MustParsePrefix("10.2.0.0/24"), DNS: netip.MustParseAddr("10.2.0.53")},
		}},
	}}}
)

func onNode(t *testing.T, body func(*testbed.Node)) {
	t.Helper()
	t.Parallel()
	testbed.Run(t, options, body)
}

// network is what podman 5.8 makes of the guide's command.
func network(name string) testbed.Config {
	return fmt.Appendf(nil, `{
		"name": %q, "id": "2f259bab93aaaaa2542ba43ef33eb990d0999ee1b9924b557b7be53c0b7a1bb9", "driver": "opencontrail",
		"created": "0001-01-01T00:00:00Z", "ipv6_enabled": false, "internal": false, "dns_enabled": true,
		"options": {"network": "default-domain:demo:%[1]s", "apiserver.address": %q}
	}`, name, testbed.APIAddress)
}

func withOption(network testbed.Config, name, value string) testbed.Config {
	return network.Set("options", map[string]string{name: value})
}

type container struct {
	*testbed.Sandbox
	input testbed.Config
}

func newContainer(t *testing.T, node *testbed.Node, network testbed.Config) container {
	t.Helper()
	return container{Sandbox: node.MustSandbox(t, contrailsim.Pod{})}.on(network, "eth0")
}

// on is the same container, as netavark describes it to one network's driver.
func (c container) on(network testbed.Config, ifName string) container {
	c.input = fmt.Appendf(nil, `{
		"container_id": %q, "container_name": "web", "port_mappings": null, "network": %s,
		"network_options": {"aliases": ["%.12[1]s"], "interface_name": %[3]q, "static_ips": null, "static_mac": null, "options": null}
	}`, c.ContainerID, network, ifName)
	return c
}

func (c container) with(patch string) container {
	c.input = c.input.Patch(patch)
	return c
}

type status struct {
	DNS        []string `json:"dns_server_ips"`
	Interfaces map[string]struct {
		MAC     string `json:"mac_address"`
		Subnets []subnet
	}
}

type subnet struct{ IPNet, Gateway string }

func (c container) setUp(t *testing.T) (result status) {
	t.Helper()
	testbed.Must(t, json.Unmarshal([]byte(call(c.input, "setup", c.Netns).succeeds(t)), &result))
	return result
}

func (c container) tearDown(t *testing.T) {
	t.Helper()
	testbed.AssertSame(t, "teardown's output", "", call(c.input, "teardown", c.Netns).succeeds(t))
}

type answer struct {
	args           []string
	stdout, stderr string
	status         int
}

func command(stdin []byte, args ...string) *exec.Cmd {
	cmd := exec.Command(plugin, args...)
	cmd.Env, cmd.Stdin = []string{}, bytes.NewReader(stdin)
	return cmd
}

func call(stdin []byte, args ...string) answer { return run(command(stdin, args...)) }

func run(cmd *exec.Cmd) answer {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // a program that did not start has status -1
	return answer{cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (a answer) succeeds(t *testing.T, says ...string) string {
	t.Helper()
	if a.status != 0 {
		t.Fatalf("%+v", a)
	}
	assertSays(t, a.stdout, says...)
	return a.stdout
}

// refuses reads the error as podman does, which takes no other member.
func (a answer) refuses(t *testing.T, says ...string) {
	t.Helper()
	var failure struct{ Error string }
	decoder := json.NewDecoder(strings.NewReader(a.stdout))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&failure); err != nil || a.status != 1 || failure.Error == "" || decoder.More() {
		t.Errorf("want an error that says %q, got %+v", says, a)
		return
	}
	assertSays(t, failure.Error, says...)
}

func assertSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %.2000s", part, text)
		}
	}
}

// create stores the driver's answer, as podman does.
func create(t *testing.T, name string, network testbed.Config) testbed.Config {
	t.Helper()
	created := call(network, "create").succeeds(t)
	write(t, networkDir+"/"+name+".json", created)
	return []byte(created)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	testbed.Must(t, os.MkdirAll(path[:strings.LastIndex(path, "/")], 0o755))
	testbed.Must(t, os.WriteFile(path, []byte(text), 0o644))
}

package integration

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestInfo(t *testing.T) {
	onPodmanNode(t, func(*testbed.Node) {
		var info map[string]string
		testbed.Must(t, json.Unmarshal([]byte(callDriver(nil, "info").Succeeds(t)), &info))
		testbed.AssertSame(t, "info", map[string]string{"version": "unreleased", "api_version": "1.0.0"}, info)
	})
}

func TestCreateKeepsTheNetworkAndMakesNothing(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		asked := withOption(podmanNetwork("blue"), "vrouter.port", "9091").
			Patch(`{"labels": {"team": "a"}, "network_dns_servers": ["192.0.2.53"], "from_a_later_podman": 1}`)
		got := callDriver(asked, "create")
		testbed.AssertSame(t, "the network", asked.String(), got.Succeeds(t))
		testbed.AssertSame(t, "stderr", "", got.Stderr)
		node.AssertClean(t)
	})
}

func TestCreateNamesABadOption(t *testing.T) {
	onPodmanNode(t, func(*testbed.Node) {
		for _, bad := range []struct{ name, value, says string }{
			{"mtu", "big", `option "mtu": "big" is not a whole number`},
			{"mut", "1400", `option "mut": there is no such option, only vrouter.ip,`},
			{"\x1b[2J", "1", `option "\x1b[2J": there is no such option`},
			{"network", "", `option "network": it is not set; give the virtual network as -o network=`},
			{"network", "blue", `option "network": "blue" is not of the form`},
			{"apiserver.address", "", `option "apiserver.address": is needed`},
			{"apiserver.credentials-file", "/etc/none.json", `option "apiserver.credentials-file"`},
			{"vif-type", "macvlan", `option "vif-type"`},
			// Only Contrail can tell these.
			{"network", "default-domain:demo:bleu", `no virtual-network named default-domain:demo:bleu; create it, or correct "network"`},
			{"security-groups", "web", `no security-group named default-domain:demo:web`},
		} {
			callDriver(withOption(podmanNetwork("blue"), bad.name, bad.value), "create").refuses(t, bad.says)
		}
		misspelt := withOption(podmanNetwork("blue").Set("options.network", nil), "net", "default-domain:demo:blue")
		callDriver(misspelt, "create").refuses(t, `option "net"`)
		callDriver(podmanNetwork("blue").Set("options", nil), "create").refuses(t, `option "network": it is not set`)
	})
}

func TestCreateRefusesWhatContrailDecides(t *testing.T) {
	onPodmanNode(t, func(*testbed.Node) {
		for flag, patch := range map[string]string{
			"--subnet":         `{"subnets": [{"subnet": "10.1.0.0/24"}]}`,
			"--route":          `{"routes": [{"destination": "10.9.0.0/24", "gateway": "10.1.0.1"}]}`,
			"--ipv6":           `{"ipv6_enabled": true}`,
			"--internal":       `{"internal": true}`,
			"--interface-name": `{"network_interface": "br0"}`,
			"--ipam-driver":    `{"ipam_options": {"driver": "dhcp"}}`,
		} {
			callDriver(podmanNetwork("blue").Patch(patch), "create").refuses(t, "takes no "+flag+":")
		}
	})
}

func TestCreateOnlyWarnsWhileContrailIsDown(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		for name, stop := range map[string]func(){"config API": node.Sim.API.Stop, "agent": node.Sim.Agent.Stop} {
			stop()
			got := callDriver(withOption(podmanNetwork("blue"), "timeout", "500ms"), "create")
			got.Succeeds(t, `"name":"blue"`)
			if !strings.Contains(got.Stderr, "warning: no container could start on this network now") {
				t.Errorf("without the %s: %+v", name, got)
			}
		}
	})
}

func TestRootlessPodmanIsRefused(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		as := func(uid string, stdin []byte, args ...string) driverAnswer {
			cmd := driverCommand(stdin, args...)
			cmd.Env = []string{"_CONTAINERS_ROOTLESS_UID=" + uid}
			return runDriver(cmd)
		}
		as("1000", podmanNetwork("blue"), "create").refuses(t, "rootless podman", "as root")
		as("1000", c.input, "setup", c.Netns).refuses(t, "rootless podman")
		as("0", podmanNetwork("blue"), "create").Succeeds(t)
	})
}

func TestInputThatIsNoCall(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		for _, args := range [][]string{{"create"}, {"setup", c.Netns}, {"teardown", c.Netns}} {
			callDriver(nil, args...).refuses(t, "the input is not JSON")
			callDriver([]byte(`{"name": `), args...).refuses(t, "the input is not JSON")
			callDriver([]byte(`[]`), args...).refuses(t, "the input is not a JSON object")
			callDriver([]byte(`null`), args...).refuses(t)

			// podman keeps the pipe's other end open, so it would wait for ever on input that is not read.
			cmd, huge := driverCommand(nil, args...), bytes.NewReader(bytes.Repeat([]byte(" "), 3<<20))
			cmd.Stdin = io.MultiReader(huge)
			runDriver(cmd).refuses(t, "larger than the limit of 1048576 bytes")
			testbed.AssertSame(t, "unread bytes", 0, huge.Len())
		}
		callDriver(podmanNetwork("blue").Set("internal", "yes"), "create").refuses(t, `"internal" cannot be a JSON string`)
		callDriver(podmanNetwork("blue").Set("labels.note", strings.Repeat("x", 64<<10)), "create").refuses(t, "limit of 65536 bytes")
		callDriver(c.input, "setup").refuses(t, "the path of the container's network namespace")
		node.AssertClean(t)
	})
}

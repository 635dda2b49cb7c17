package integration

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestSetupAndTeardown(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, podmanOptions, func(t *testing.T, node *testbed.Node) {
		blue := createPodmanNetwork(t, "blue", withOption(podmanNetwork("blue"), "mtu", "1400"))
		free := newPodmanContainer(t, node, blue)
		fixed := newPodmanContainer(t, node, blue).
			with(`{"network_options": {"interface_name": "net7", "static_ips": ["10.1.0.77", "fd00:1::77"], "static_mac": "02:00:00:00:00:77"}}`)

		got := fixed.setUp(t).Interfaces["net7"]
		testbed.AssertSame(t, "MAC", "02:00:00:00:00:77", got.MAC)
		if len(got.Subnets) != 2 || got.Subnets[0] != (netavarkSubnet{"10.1.0.77/24", "10.1.0.254"}) || got.Subnets[1].IPNet != "fd00:1::77/64" {
			t.Errorf("subnets: %+v", got.Subnets)
		}
		link, err := fixed.Netlink.LinkByName("net7")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the link", "02:00:00:00:00:77 1400", fmt.Sprint(link.Attrs().HardwareAddr, link.Attrs().MTU))

		given := netip.MustParsePrefix(free.setUp(t).Interfaces["eth0"].Subnets[0].IPNet)
		free.AssertReaches(t, blueGateway, netip.MustParseAddr("10.1.0.77"), netip.MustParseAddr("fd00:1::77"))
		fixed.AssertReaches(t, given.Addr())
		testbed.AssertSays(t, node.Log(), "msg=done command=ADD network=blue container="+free.ContainerID+" ifname=eth0")

		for _, c := range []podmanContainer{free, fixed, fixed} {
			c.tearDown(t)
		}
		node.AssertClean(t)
	})
}

func TestDNS(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		for patch, want := range map[string][]string{
			`{}`: {"10.2.0.53"},
			`{"network_dns_servers": ["192.0.2.53", "2001:db8::53"]}`: {"192.0.2.53", "2001:db8::53"},
			`{"dns_enabled": false}`:                                  nil,
		} {
			testbed.AssertSame(t, patch, want, newPodmanContainer(t, node, podmanNetwork("red").Patch(patch)).setUp(t).DNS)
		}
	})
}

func TestConnectAndDisconnect(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		first := newPodmanContainer(t, node, podmanNetwork("blue"))
		second := first.on(podmanNetwork("red"), "eth1")
		first.setUp(t)
		second.setUp(t)
		first.AssertReaches(t, blueGateway, redGateway)

		// podman tears a network down after a connect that failed, too.
		clash := first.on(podmanNetwork("red").Set("name", "other"), "eth0")
		callDriver(clash.input, "setup", clash.Netns).refuses(t, "interface_name: "+clash.Netns+" already has an interface named eth0")
		clash.tearDown(t)
		first.AssertReaches(t, blueGateway)

		first.tearDown(t)
		second.AssertReaches(t, redGateway)
		routes, err := second.Netlink.RouteGet(netip.MustParseAddr("192.0.2.1").AsSlice())
		testbed.Must(t, err)
		testbed.AssertSame(t, "the way out", redGateway.String(), routes[0].Gw.String())
		second.tearDown(t)
		node.AssertClean(t)
	})
}

func TestSetupRefusesByNameAndLeavesNothing(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		holder := newPodmanContainer(t, node, podmanNetwork("blue")).with(`{"network_options": {"static_ips": ["10.1.0.77"]}}`)
		holder.setUp(t)
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		for patch, says := range map[string]string{

			`{"network_options": {"options": {"host_interface_name": "x"}}}`: `no option "host_interface_name"`,
			`{"network_options": {"static_ips": ["10.1.0.77"]}}`:             "10.1.0.77",
			`{"network_options": {"static_ips": ["10.9.0.1"]}}`:              "10.9.0.1 is in no subnet",
			`{"network_options": {"static_ips": ["10.1.0.5", "10.1.0.6"]}}`:  "both 10.1.0.5 and 10.1.0.6",
			`{"network_options": {"static_ips": ["ten"]}}`:                   `static_ips "ten"`,
			`{"network_options": {"static_mac": "01:00:00:00:00:01"}}`:       "static_mac",
			`{"network_options": {"interface_name": "a/b"}}`:                 `interface_name "a/b"`,
			`{"network_options": {"interface_name": "eth%d"}}`:               `interface_name "eth%d"`,
			`{"container_id": "../x"}`:                                       `container_id "../x"`,
			`{"container_id": "` + strings.Repeat("a", 300) + `"}`:           "together exceed",
			`{"network": {"name": "../x"}}`:                                  `"../x"`,
			`{"network": {"internal": true}}`:                                "--internal",
			`{"network": {"network_dns_servers": ["dns"]}}`:                  `network_dns_servers: "dns"`,
			`{"network": {"options": {"mtu": "big"}}}`:                       `"mtu"`,
			`{"network": {"options": {"network": null}}}`:                    `"network": it is not set`,
		} {
			callDriver(c.with(patch).input, "setup", c.Netns).refuses(t, says)
		}
		callDriver(c.input, "setup", "/run/netns/none").refuses(t, "does not exist")
		callDriver(c.input, "setup", "/proc/self/ns/net").refuses(t, "the host's own")
		holder.AssertReaches(t, blueGateway)
		holder.tearDown(t)
		node.AssertClean(t)
	})
}

func TestSetupHasTheNetworksDeadline(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		node.Sim.Agent.Stop()
		c := newPodmanContainer(t, node, withOption(podmanNetwork("blue"), "timeout", shortTimeout))
		callDriver(c.input, "setup", c.Netns).refuses(t, "check that the vRouter agent runs")
		testbed.AssertSays(t, node.Log(), "msg=failed command=ADD", "code=11")
		node.AssertClean(t)
	})
}

func TestTeardownSucceedsWheneverTheNodeCanBeCleared(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(*podmanContainer) error{
		"the namespace is gone":    func(c *podmanContainer) error { return c.Destroy() },
		"no namespace is named":    func(c *podmanContainer) error { c.Sandbox = &testbed.Sandbox{}; return nil },
		"the state folder is lost": func(*podmanContainer) error { return os.RemoveAll(testbed.StateDir) },
		"the options are lost":     func(c *podmanContainer) error { *c = c.with(`{"network": {"options": null}}`); return nil },
		"the input has gone bad": func(c *podmanContainer) error {
			*c = c.with(`{"port_mappings": 1, "network_options": {"static_ips": 2}, "network": {"internal": 3, "options": {"mtu": [], "x": "y"}}}`)
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			onPodmanNode(t, func(node *testbed.Node) {
				c := newPodmanContainer(t, node, podmanNetwork("blue"))
				c.setUp(t)
				testbed.Must(t, mishap(&c))
				c.tearDown(t)
				node.AssertClean(t)
			})
		})
	}
}

func TestTeardownOutlivesAShutdownsSIGTERM(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		c.setUp(t)
		signalled := make(chan struct{})
		node.Sim.API.ClearRequests()
		node.Sim.API.SetHook(always(contrailsim.Fault{Until: signalled}))
		cmd := driverCommand(c.input, "teardown", c.Netns)
		testbed.Must(t, cmd.Start())
		testbed.Eventually(t, "teardown's first request", func() bool { return len(node.Sim.API.Requests()) > 0 })
		testbed.Must(t, cmd.Process.Signal(syscall.SIGTERM))
		close(signalled)
		testbed.Must(t, cmd.Wait())
		node.AssertClean(t)
	})
}

package integration

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// publishedWeb is what netavark passes on for -p 8080:80 -p 5353:53/udp.
const publishedWeb = `[{"container_port": 80, "host_ip": "", "host_port": 8080, "protocol": "tcp", "range": 1},
	{"container_port": 53, "host_ip": "", "host_port": 5353, "protocol": "udp", "range": 1}]`

var publishOptions = testbed.Options{NoInstall: true, Sim: contrailsim.Options{LinkLocal: true, Networks: []contrailsim.Network{
	{Name: blue, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
	{Name: red, Subnets: contrailsim.Subnets("10.2.0.0/24"), Forwarding: contrailsim.L3},
	{Name: six, Subnets: contrailsim.Subnets("fd00:3::/64")},
	{Name: "default-domain:demo:bridged", Subnets: contrailsim.Subnets("10.4.0.0/24"), Forwarding: contrailsim.L2},
}}}

func onPublishingNodes(t *testing.T, body func(*testing.T, *hostPortNode)) {
	t.Helper()
	t.Parallel()
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			onNodeWithBackend(t, backend, publishOptions, func(n *hostPortNode) { body(t, n) })
		})
	}
}

func (c podmanContainer) publishing(ranges string) podmanContainer {
	return c.with(`{"port_mappings": ` + ranges + `}`)
}

func tcpRange(hostIP string, hostPort, containerPort, count int) string {
	return fmt.Sprintf(`[{"container_port": %d, "host_ip": %q, "host_port": %d, "protocol": "tcp", "range": %d}]`, containerPort, hostIP, hostPort, count)
}

// publisher is a container that serves, and is yet to be set up.
func (n *hostPortNode) publisher(network, ranges string) podmanContainer {
	n.t.Helper()
	c := newPodmanContainer(n.t, n.Node, podmanNetwork(network)).publishing(ranges)
	serveID(n.t, c.Sandbox)
	return c
}

func assertRefused(t *testing.T, from *testbed.Sandbox, network, address string) {
	t.Helper()
	if id, err := askID(from, network, address); !errors.Is(err, unix.ECONNREFUSED) {
		t.Errorf("%s %s: want a refusal, got %.12q (%v)", network, address, id, err)
	}
}

func TestPublishOpensOnlyThePublishedPorts(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("blue", publishedWeb)
		own := netip.MustParsePrefix(web.setUp(t).Interfaces["eth0"].Subnets[0].IPNet).Addr().String()
		n.assertServes(web.Sandbox)
		assertAnswers(t, web.Sandbox, nil, "tcp", "127.0.0.1:8080")
		for _, shut := range []string{"tcp 80", "udp 53", "udp 8080", "tcp 5353", "tcp 65535"} {
			network, port, _ := strings.Cut(shut, " ")
			n.assertClosed(network, "198.51.100.1:"+port)
		}

		// A security group that lets a neighbour in on high ports must not let it in on port 80.
		neighbour := newPodmanContainer(t, n.Node, podmanNetwork("blue"))
		neighbour.setUp(t)
		assertAnswers(t, web.Sandbox, nil, "tcp", "169.254.0.3:65535")
		assertRefused(t, neighbour.Sandbox, "tcp", own+":65535")

		neighbour.tearDown(t)
		web.tearDown(t)
		n.assertClosed("tcp", webPort4)
		n.assertNothingLeft()
	})
}

func TestPublishTakesRangesProtocolsAndAddresses(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("red", `[{"container_port": 78, "host_ip": "198.51.100.3", "host_port": 8078, "protocol": "tcp", "range": 3},
			{"container_port": 53, "host_ip": "", "host_port": 5353, "protocol": "tcp,udp", "range": 1}]`)
		web.setUp(t)
		assertAnswers(t, web.Sandbox, n.outside, "tcp", "198.51.100.3:8080")
		assertAnswers(t, web.Sandbox, n.outside, "udp", dnsPort4)
		n.assertClosed("tcp", webPort4)
		n.assertClosed("tcp", "198.51.100.3:8081")
	})
}

func TestPublishedPortsFollowAContainerThatIsConnectedAgain(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("blue", publishedWeb)
		for _, again := range []podmanContainer{
			web.with(`{"network_options": {"static_ips": ["10.1.0.77"]}}`),
			web.with(`{"network_options": {"static_ips": ["10.1.0.78"]}}`),
			web.on(podmanNetwork("red"), "eth1").publishing(publishedWeb),
		} {
			again.setUp(t)
			n.assertServes(web.Sandbox)
			again.tearDown(t)
		}
		n.assertNothingLeft()
	})
}

func TestAPublishedPortIsNotTakenFromARunningContainer(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web, second := n.publisher("blue", publishedWeb), n.publisher("red", publishedWeb)
		web.setUp(t)
		callDriver(second.input, "setup", second.Netns).refuses(t, "host port 8080/tcp is taken", web.ContainerID)
		second.tearDown(t)
		n.assertServes(web.Sandbox)

		testbed.Must(t, web.Destroy()) // as when podman is killed before its teardown
		second.setUp(t)
		n.assertServes(second.Sandbox)
	})
}

func TestTeardownWithoutARecordClosesPublishedPorts(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		web := n.publisher("blue", publishedWeb)
		web.setUp(t)
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		web.tearDown(t)
		n.assertNothingLeft()
	})
}

func TestPublishedPortsOutlastADisconnectFromOneNetwork(t *testing.T) {
	onPublishingNodes(t, func(t *testing.T, n *hostPortNode) {
		onBlue := n.publisher("blue", publishedWeb)
		onRed := onBlue.on(podmanNetwork("red"), "eth1").publishing(publishedWeb)
		for _, leaving := range []podmanContainer{onBlue, onRed} {
			onBlue.setUp(t)
			onRed.setUp(t)
			n.assertServes(onBlue.Sandbox)
			leaving.tearDown(t)
			n.assertServes(onBlue.Sandbox)
			onBlue.tearDown(t)
			onRed.tearDown(t)
		}
		n.assertNothingLeft()
	})
}

func TestAPublishersDefaultRouteYieldsToABridges(t *testing.T) {
	onNodeWithBackend(t, "iptables", publishOptions, func(n *hostPortNode) {
		for ranges, want := range map[string]int{"null": 0, publishedWeb: 1024} {
			c := n.publisher("red", ranges)
			c.setUp(t)
			routes, err := netlinksafe.Handle{Handle: c.Netlink}.RouteList(nil, netlink.FAMILY_V4)
			testbed.Must(t, err)
			defaults := slices.DeleteFunc(routes, func(r netlink.Route) bool { return r.Gw == nil })
			testbed.AssertSame(t, "the default route's metric", want, defaults[0].Priority)
		}
	})
}

func TestAKubernetesPodsHostPortNeverGoesPastItsSecurityGroups(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		n.Configure(t, n.Config.With("network", "default-domain:default-project:pods").With("security-groups", "none"))
		web := n.MustPod(t, "web")
		serveID(t, web)
		own := testbed.AddressesIn(mustRun(t, n.mapping("ADD", web, webPorts)))[0]
		n.assertServes(web)
		testbed.AssertSays(t, strings.Join(n.rules(), "\n"), netip.AddrPortFrom(own, 80).String())
	})
}

func TestPublishIsRefusedByNameUnlessAnotherNetworkServesIt(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		network testbed.Config
		ranges  string
		says    string
	}{
		"layer 2":         {podmanNetwork("bridged"), publishedWeb, "network default-domain:demo:bridged forwards only at layer 2"},
		"IPv6 alone":      {podmanNetwork("six"), publishedWeb, "host port 8080/tcp cannot be published: the container has no IPv4 address"},
		"no introspect":   {withOption(podmanNetwork("blue"), "vrouter.introspect", "off"), publishedWeb, `"vrouter.introspect" is off`},
		"an IPv6 host IP": {podmanNetwork("blue"), tcpRange("fd00:f::1", 8080, 80, 1), "name an IPv4 address of the node, or none; if another of the container's networks is to serve the port"},
		"a bad host IP":   {podmanNetwork("blue"), tcpRange("web", 8080, 80, 1), `--publish: "web" is not an IP address`},
		"past port 65535": {podmanNetwork("blue"), tcpRange("", 65535, 80, 2), "hostPort 65536 is not between 1 and 65535"},
		"too many":        {podmanNetwork("blue"), tcpRange("", 1, 1, 65535), "--publish: there are more ports than the limit of 4096"},
	} {
		t.Run(name, func(t *testing.T) {
			onNodeWithBackend(t, "iptables", publishOptions, func(n *hostPortNode) {
				c := newPodmanContainer(t, n.Node, tc.network).publishing(tc.ranges)
				callDriver(c.input, "setup", c.Netns).refuses(t, tc.says)
				n.assertNothingLeft()

				beforeTheOther := c.on(tc.network, "eth1").publishing(tc.ranges)
				beforeTheOther.setUp(t)
				callDriver(c.input, "setup", c.Netns).refuses(t, tc.says) // that was ours, and serves nothing
				beforeTheOther.tearDown(t)

				testbed.Must(t, c.Netlink.LinkAdd(&netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "eth1"}, PeerName: "eth2"}))
				answer := callDriver(c.input, "setup", c.Netns)
				answer.Succeeds(t)
				testbed.AssertSays(t, answer.Stderr, "warning: no port is published on network", "only another network")
				testbed.AssertSame(t, "the containers' rules", nil, n.rules())
			})
		})
	}
}

func TestACNIRuntimePublishesThroughTheInstalledConfig(t *testing.T) {
	t.Parallel()
	for _, chain := range [][]string{nil, {"--chain=portmap"}} {
		for _, backend := range backends {
			t.Run(fmt.Sprint(backend, chain), func(t *testing.T) {
				onNodeWithBackend(t, backend, publishOptions, func(n *hostPortNode) {
					output(t, testbed.Installer, slices.Concat([]string{"install", "--conf-name=blue.conflist", "--name=blue", "--cni-version=1.0.0",
						"--network", blue, "--apiserver", testbed.APIAddress}, chain)...)
					list := testbed.Config(readFile(t, testbed.ConfDir+"/blue.conflist")).List()
					web := newContainer(t, n.Node)
					serveID(t, web)
					runtime := web.Runtime()
					runtime.CapabilityArgs = map[string]any{"portMappings": json.RawMessage(webPorts)}
					_, err := n.LibCNI().AddNetworkList(t.Context(), list, runtime)
					testbed.Must(t, err)
					n.assertServes(web)
					testbed.Must(t, n.LibCNI().DelNetworkList(t.Context(), list, runtime))
					n.assertNothingLeft()
				})
			})
		}
	}
}

package verbs_test

import (
	"net"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	badEnv    = types.ErrInvalidEnvironmentVariables
	badConfig = types.ErrInvalidNetworkConfig
)

type edit func(*testbed.Call)

func key(name string, value any) edit {
	return func(c *testbed.Call) { c.Config = c.Config.With(name, value) }
}
func patch(json string) edit { return func(c *testbed.Call) { c.Config = c.Config.Patch(json) } }
func stdin(text string) edit { return func(c *testbed.Call) { c.Config = testbed.Config(text) } }
func args(text string) edit  { return func(c *testbed.Call) { c.Args = text } }
func netns(path string) edit { return func(c *testbed.Call) { c.Netns = path } }
func ifName(name string) edit {
	return func(c *testbed.Call) { c.IfName = name }
}
func containerID(id string) edit { return func(c *testbed.Call) { c.ContainerID = id } }

var badInputs = []struct {
	name string
	edit edit
	code uint
	says string
}{
	{"empty stdin", stdin(""), types.ErrDecodingFailure, "config"},
	{"cut-off JSON", stdin(`{"cniVersion": "1.0.0", "name"`), types.ErrDecodingFailure, "config"},
	{"a list for a config", stdin(`[]`), types.ErrDecodingFailure, "config"},
	{"null for a config", stdin(`null`), types.ErrDecodingFailure, "config"},
	{"oversized config", key("padding", strings.Repeat("x", 1<<20)), badConfig, "1048576 bytes"},
	{"unknown version", patch(`{"cniVersion": "2.0.0"}`), types.ErrIncompatibleCNIVersion, "cniVersion"},
	{"no name", patch(`{"name": null}`), badConfig, "name"},
	{"a path for a name", patch(`{"name": "../blue"}`), badConfig, "name"},
	{"contrail is no object", patch(`{"contrail": 7}`), badConfig, "contrail"},
	{"null in prevResult", patch(`{"prevResult": {"cniVersion": "1.1.0", "ips": [null]}}`), types.ErrDecodingFailure, "prevResult"},
	{"text for prevResult", patch(`{"prevResult": "none"}`), types.ErrDecodingFailure, "prevResult"},

	{"port out of range", key("vrouter.port", 70000), badConfig, "vrouter.port"},
	{"flat port", patch(`{"contrail": {"vrouter": null, "vrouter-port": "http"}}`), badConfig, "vrouter-port"},
	{"a URL for the agent", key("vrouter.ip", "http://127.0.0.1/"), badConfig, "vrouter.ip"},
	{"API port out of range", key("apiserver.address", testbed.APIAddress+":0"), badConfig, "apiserver.address"},
	{"tls", key("apiserver.tls", "perhaps"), badConfig, "apiserver.tls"},
	{"tiny MTU", key("mtu", 10), badConfig, "mtu"},
	{"fractional MTU", key("mtu", 1400.5), badConfig, "mtu"},
	{"negative timeout", key("timeout", "-1s"), badConfig, "timeout"},
	{"poll-retries", key("poll-retries", "many"), badConfig, "poll-retries"},
	{"relative dir", key("dir", "ports"), badConfig, "dir"},
	{"lookup", key("lookup", "dns"), badConfig, "lookup"},
	{"lookup with no API", key("lookup", "apiserver"), badConfig, "apiserver.address"},
	{"short network", key("network", "demo:blue"), badConfig, `key "network"`},
	{"interfaces", key("interfaces", 2), badConfig, "interfaces"},
	{"vif-type", key("vif-type", "tap"), badConfig, "vif-type"},
	{"log level", key("log.level", "loud"), badConfig, "log.level"},

	{"unknown verb", func(c *testbed.Call) { c.Verb = "add" }, badEnv, "CNI_COMMAND"},
	{"no container ID", containerID(""), badEnv, "CNI_CONTAINERID"},
	{"a path for a container ID", containerID("../c"), badEnv, "CNI_CONTAINERID"},
	{"long container ID", containerID(strings.Repeat("c", 300)), badEnv, "CNI_CONTAINERID"},
	{"no interface name", ifName(""), badEnv, "CNI_IFNAME"},
	{"long interface name", ifName("sixteen-letters0"), badEnv, "CNI_IFNAME"},
	{"a path for an interface name", ifName("a/b"), badEnv, "CNI_IFNAME"},
	{"a pattern for an interface name", ifName("eth%d"), badEnv, "CNI_IFNAME"},
	{"an interface name that the kernel reserves", ifName("all"), badEnv, "CNI_IFNAME"},
	{"no namespace", netns(""), badEnv, "CNI_NETNS"},
	{"namespace gone", netns("/var/run/netns/gone"), badEnv, "CNI_NETNS"},
	{"a file for a namespace", netns(testbed.Installer), badEnv, "CNI_NETNS"},
	{"a folder for a namespace", netns("/var/run/netns"), badEnv, "CNI_NETNS"},
	{"another kind of namespace", netns("/proc/self/ns/mnt"), badEnv, "CNI_NETNS"},
	{"no arguments", args(""), badEnv, "K8S_POD_NAMESPACE"},
	{"no pod name", args("K8S_POD_NAMESPACE=demo"), badEnv, "K8S_POD_NAME;"},
	{"empty pod name", args("K8S_POD_NAMESPACE=demo;K8S_POD_NAME="), badEnv, "K8S_POD_NAME;"},
	{"a path for a pod name", args("K8S_POD_NAMESPACE=demo;K8S_POD_NAME=../web"), badEnv, `K8S_POD_NAME "../web"`},
	{"no pair", args("K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web;oops"), badEnv, "CNI_ARGS"},
}

func TestBadInputIsNamedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("apiserver", nil))
		pod := node.MustPod(t, "web")
		for _, tc := range badInputs {
			t.Run(tc.name, func(t *testing.T) {
				call := node.Call("ADD", pod)
				tc.edit(call)
				_, err := call.Run()
				node.AssertClean(t)
				testbed.AssertCNIError(t, err, tc.code, tc.says)
			})
		}
		node.MustAdd(t, pod) // so the edits alone were at fault
	})
}

func TestADDAcceptsTheArgumentsThatRuntimesSend(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		call := node.Call("ADD", pod)
		call.Args = "K8S_POD_NAME=web;LABEL=a=b;K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web;"
		_, err := call.Run()
		testbed.Must(t, err)
		assertAttached(t, pod)
	})
}

func TestA3xAgentNeedsTheConfigAPI(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{Release: contrailsim.R32}, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		for says, config := range map[string]testbed.Config{
			"apiserver.address": testbed.FlatConfig, "lookup": testbed.NestedConfig.With("lookup", "agent"),
		} {
			node.Configure(t, config)
			_, err := node.Add(pod)
			testbed.AssertCNIError(t, err, badConfig, says, "3.x")
			node.AssertClean(t)
		}
	})
}

func addEth0(t *testing.T, handle *netlink.Handle) {
	t.Helper()
	eth0 := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "peer0"}
	eth0.Name, eth0.Flags = "eth0", net.FlagUp
	testbed.Must(t, handle.LinkAdd(eth0))
	address, err := netlink.ParseAddr("198.51.100.7/24")
	testbed.Must(t, err)
	testbed.Must(t, handle.AddrAdd(eth0, address))
}

// A runtime follows each failed ADD with a DEL, which must be as harmless.
func TestAnotherOwnersEth0SurvivesADDAndDEL(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.MustAdd(t, node.MustPod(t, "bystander"))
		pod := node.MustPod(t, "web")
		addEth0(t, pod.Netlink)
		addEth0(t, &netlink.Handle{})
		before := snapshot(t, node, pod)
		for path, says := range map[string][]string{pod.Netns: {"CNI_IFNAME", "eth0"}, "/proc/self/ns/net": {"CNI_NETNS", "host's own"}} {
			call := node.Call("ADD", pod)
			call.Netns = path
			_, err := call.Run()
			testbed.AssertCNIError(t, err, badEnv, says...)
			call.Verb = "DEL"
			_, err = call.Run()
			testbed.Must(t, err)
			testbed.AssertSame(t, "the node after ADD and DEL in "+path, before, snapshot(t, node, pod))
		}
	})
}

func TestARepeatedADDFailsAndHarmsNothing(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		node.MustAdd(t, pod)
		before := snapshot(t, node, pod)
		_, err := node.Add(pod)
		testbed.AssertCNIError(t, err, badEnv, "CNI_IFNAME", "eth0")
		testbed.AssertSame(t, "the node", before, snapshot(t, node, pod))
		assertAttached(t, pod)
	})
}

package integration

import (
	"net"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

type callEdit func(*testbed.Call)

func setKey(name string, value any) callEdit {
	return func(c *testbed.Call) { c.Config = c.Config.With(name, value) }
}
func setPatch(json string) callEdit { return func(c *testbed.Call) { c.Config = c.Config.Patch(json) } }
func setStdin(text string) callEdit { return func(c *testbed.Call) { c.Config = testbed.Config(text) } }
func setArgs(text string) callEdit  { return func(c *testbed.Call) { c.Args = text } }
func setNetns(path string) callEdit { return func(c *testbed.Call) { c.Netns = path } }
func setIfName(name string) callEdit {
	return func(c *testbed.Call) { c.IfName = name }
}
func setContainerID(id string) callEdit { return func(c *testbed.Call) { c.ContainerID = id } }

var badInputs = []struct {
	name string
	edit callEdit
	code uint
	says string
}{
	{"empty stdin", setStdin(""), types.ErrDecodingFailure, "config"},
	{"cut-off JSON", setStdin(`{"cniVersion": "1.0.0", "name"`), types.ErrDecodingFailure, "config"},
	{"a list for a config", setStdin(`[]`), types.ErrDecodingFailure, "config"},
	{"null for a config", setStdin(`null`), types.ErrDecodingFailure, "config"},
	{"oversized config", setKey("padding", strings.Repeat("x", 1<<20)), testbed.CodeBadConfig, "1048576 bytes"},
	{"unknown version", setPatch(`{"cniVersion": "2.0.0"}`), types.ErrIncompatibleCNIVersion, "cniVersion"},
	{"no name", setPatch(`{"name": null}`), testbed.CodeBadConfig, "name"},
	{"a path for a name", setPatch(`{"name": "../blue"}`), testbed.CodeBadConfig, "name"},
	{"contrail is no object", setPatch(`{"contrail": 7}`), testbed.CodeBadConfig, "contrail"},
	{"null in prevResult", setPatch(`{"prevResult": {"cniVersion": "1.1.0", "ips": [null]}}`), types.ErrDecodingFailure, "prevResult"},
	{"text for prevResult", setPatch(`{"prevResult": "none"}`), types.ErrDecodingFailure, "prevResult"},

	{"port out of range", setKey("vrouter.port", 70000), testbed.CodeBadConfig, "vrouter.port"},
	{"flat port", setPatch(`{"contrail": {"vrouter": null, "vrouter-port": "http"}}`), testbed.CodeBadConfig, "vrouter-port"},
	{"a URL for the agent", setKey("vrouter.ip", "http://127.0.0.1/"), testbed.CodeBadConfig, "vrouter.ip"},
	{"API port out of range", setKey("apiserver.address", testbed.APIAddress+":0"), testbed.CodeBadConfig, "apiserver.address"},
	{"tls", setKey("apiserver.tls", "perhaps"), testbed.CodeBadConfig, "apiserver.tls"},
	{"tiny MTU", setKey("mtu", 10), testbed.CodeBadConfig, "mtu"},
	{"fractional MTU", setKey("mtu", 1400.5), testbed.CodeBadConfig, "mtu"},
	{"negative timeout", setKey("timeout", "-1s"), testbed.CodeBadConfig, "timeout"},
	{"poll-retries", setKey("poll-retries", "many"), testbed.CodeBadConfig, "poll-retries"},
	{"relative dir", setKey("dir", "ports"), testbed.CodeBadConfig, "dir"},
	{"lookup", setKey("lookup", "dns"), testbed.CodeBadConfig, "lookup"},
	{"lookup with no API", setKey("lookup", "apiserver"), testbed.CodeBadConfig, "apiserver.address"},
	{"short network", setKey("network", "demo:blue"), testbed.CodeBadConfig, `key "network"`},
	{"interfaces", setKey("interfaces", 2), testbed.CodeBadConfig, "interfaces"},
	{"vif-type", setKey("vif-type", "tap"), testbed.CodeBadConfig, "vif-type"},
	{"log level", setKey("log.level", "loud"), testbed.CodeBadConfig, "log.level"},

	{"unknown verb", func(c *testbed.Call) { c.Verb = "add" }, testbed.CodeBadEnvironment, "CNI_COMMAND"},
	{"no container ID", setContainerID(""), testbed.CodeBadEnvironment, "CNI_CONTAINERID"},
	{"a path for a container ID", setContainerID("../c"), testbed.CodeBadEnvironment, "CNI_CONTAINERID"},
	{"long container ID", setContainerID(strings.Repeat("c", 300)), testbed.CodeBadEnvironment, "CNI_CONTAINERID"},
	{"no interface name", setIfName(""), testbed.CodeBadEnvironment, "CNI_IFNAME"},
	{"long interface name", setIfName("sixteen-letters0"), testbed.CodeBadEnvironment, "CNI_IFNAME"},
	{"a path for an interface name", setIfName("a/b"), testbed.CodeBadEnvironment, "CNI_IFNAME"},
	{"a pattern for an interface name", setIfName("eth%d"), testbed.CodeBadEnvironment, "CNI_IFNAME"},
	{"an interface name that the kernel reserves", setIfName("all"), testbed.CodeBadEnvironment, "CNI_IFNAME"},
	{"no namespace", setNetns(""), testbed.CodeBadEnvironment, "CNI_NETNS"},
	{"namespace gone", setNetns("/var/run/netns/gone"), testbed.CodeBadEnvironment, "CNI_NETNS"},
	{"a file for a namespace", setNetns(testbed.Installer), testbed.CodeBadEnvironment, "CNI_NETNS"},
	{"a folder for a namespace", setNetns("/var/run/netns"), testbed.CodeBadEnvironment, "CNI_NETNS"},
	{"another kind of namespace", setNetns("/proc/self/ns/mnt"), testbed.CodeBadEnvironment, "CNI_NETNS"},
	{"no arguments", setArgs(""), testbed.CodeBadEnvironment, "K8S_POD_NAMESPACE"},
	{"no pod name", setArgs("K8S_POD_NAMESPACE=demo"), testbed.CodeBadEnvironment, "K8S_POD_NAME;"},
	{"empty pod name", setArgs("K8S_POD_NAMESPACE=demo;K8S_POD_NAME="), testbed.CodeBadEnvironment, "K8S_POD_NAME;"},
	{"a path for a pod name", setArgs("K8S_POD_NAMESPACE=demo;K8S_POD_NAME=../web"), testbed.CodeBadEnvironment, `K8S_POD_NAME "../web"`},
	{"no pair", setArgs("K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web;oops"), testbed.CodeBadEnvironment, "CNI_ARGS"},
}

func TestBadInputIsNamedAndLeavesNothing(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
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
	onNode(t, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		call := node.Call("ADD", pod)
		call.Args = "K8S_POD_NAME=web;LABEL=a=b;K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web;"
		_, err := call.Run()
		testbed.Must(t, err)
		assertAttached(t, pod)
	})
}

func TestA3xAgentNeedsTheConfigAPI(t *testing.T) {
	onNodeWith(t, testbed.Options{Release: contrailsim.R32}, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		for says, config := range map[string]testbed.Config{
			"apiserver.address": testbed.FlatConfig, "lookup": testbed.NestedConfig.With("lookup", "agent"),
		} {
			node.Configure(t, config)
			_, err := node.Add(pod)
			testbed.AssertCNIError(t, err, testbed.CodeBadConfig, says, "3.x")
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
	onNode(t, func(node *testbed.Node) {
		node.MustAdd(t, node.MustPod(t, "bystander"))
		pod := node.MustPod(t, "web")
		addEth0(t, pod.Netlink)
		addEth0(t, &netlink.Handle{})
		before := snapshotWithPod(t, node, pod)
		for path, says := range map[string][]string{pod.Netns: {"CNI_IFNAME", "eth0"}, "/proc/self/ns/net": {"CNI_NETNS", "host's own"}} {
			call := node.Call("ADD", pod)
			call.Netns = path
			_, err := call.Run()
			testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, says...)
			call.Verb = "DEL"
			_, err = call.Run()
			testbed.Must(t, err)
			testbed.AssertSame(t, "the node after ADD and DEL in "+path, before, snapshotWithPod(t, node, pod))
		}
	})
}

func TestARepeatedADDFailsAndHarmsNothing(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		node.MustAdd(t, pod)
		before := snapshotWithPod(t, node, pod)
		_, err := node.Add(pod)
		testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, "CNI_IFNAME", "eth0")
		testbed.AssertSame(t, "the node", before, snapshotWithPod(t, node, pod))
		assertAttached(t, pod)
	})
}

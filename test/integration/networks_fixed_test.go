package integration

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const otherMAC = "02:00:00:00:00:09"

var dualStackPods = contrailsim.Options{Networks: []contrailsim.Network{
	{Name: "pods", Subnets: contrailsim.Subnets("10.32.0.0/24", "fd00:32::/64"), DualStackPods: true},
	{Name: "default-domain:demo:blue", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
}}

// waysToAsk each add a request for a MAC, unless that is empty, and for some addresses.
var waysToAsk = map[string]func(c *testbed.Call, mac string, ips ...string){
	"runtimeConfig": func(c *testbed.Call, mac string, ips ...string) {
		c.Config = c.Config.Set("runtimeConfig", map[string]any{"mac": mac, "ips": ips})
	},
	"args.cni": func(c *testbed.Call, mac string, ips ...string) {
		c.Config = c.Config.Set("args.cni", map[string]any{"mac": mac, "ips": ips})
	},
	"CNI_ARGS": func(c *testbed.Call, mac string, ips ...string) {
		c.Args += ";MAC=" + mac + ";IP=" + strings.Join(ips, ",")
	},
	"repeated CNI_ARGS": func(c *testbed.Call, mac string, ips ...string) {
		c.Args += ";MAC=" + mac + ";MAC=" + mac + ";IP=" + strings.Join(ips, ";IP=")
	},
	"a place for each family": func(c *testbed.Call, mac string, ips ...string) {
		c.Args += ";MAC=" + mac + ";IP=" + ips[0]
		c.Config = c.Config.Set("runtimeConfig.ips", ips[1:])
	},
}

func TestPodGetsWhatItAsksForOrIsRefused(t *testing.T) {
	t.Parallel()
	for _, lookup := range []string{"agent", "apiserver"} {
		t.Run(lookup, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: dualStackPods, Instant: true}, func(node *testbed.Node) {
				node.Configure(t, node.Config.With("lookup", lookup))
				pods := 0
				for way, ask := range waysToAsk {
					for _, wrong := range []string{"", otherMAC, "10.32.0.77", "fd00:32::77"} {
						pods++
						web := node.MustPod(t, fmt.Sprint("web-", pods), "pods", "default-domain:demo:blue")
						t.Run(way+" "+wrong, func(t *testing.T) {
							given := []string{web.Pod.Interfaces[0].MAC, web.IPs()[0].String(), web.IPs()[1].String()}
							asked, instead := slices.Clone(given), ""
							if i := slices.Index([]string{otherMAC, "10.32.0.77", "fd00:32::77"}, wrong); i >= 0 {
								asked[i], instead = wrong, given[i]
							}
							add := node.Call("ADD", web)
							ask(add, strings.ToUpper(asked[0]), asked[1]+"/24", asked[2])
							_, err := add.Run()
							if wrong != "" {
								testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, wrong+" is requested for eth0", instead)
							} else {
								testbed.Must(t, err)
								testbed.AssertSame(t, "the pod's interfaces", 2, len(kernelLinks(t, web)))
								testbed.Must(t, node.Del(web))
							}
							node.AssertClean(t)
						})
					}
				}
			})
		})
	}
}

func TestRequestIsForTheCallsOwnInterface(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		web := node.MustPod(t, "web", "pods", "blue", "red")
		asking := func(a attachment, ip string) error {
			add := a.call(node, "ADD", web)
			add.Args += ";IP=" + ip
			_, err := add.Run()
			return err
		}
		ips := texts(web.IPs())
		testbed.Must(t, asking(primaryAttachment, ips[0]))
		testbed.Must(t, asking(firstBlue, ips[1]))
		// The pod has the first on another interface, and no address of the second's family.
		testbed.AssertCNIError(t, asking(firstRed, ips[0]), testbed.CodeUnsatisfied, ips[0]+" is requested for net3", ips[2])
		testbed.AssertCNIError(t, asking(firstRed, "fd00::7"), testbed.CodeUnsatisfied, "fd00::7 is requested for net3", ips[2])
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "net1"), kernelLinks(t, web))
		web.AssertReaches(t, web.Gateways()[:2]...)
		mustRun(t, primaryAttachment.call(node, "DEL", web))
		mustRun(t, firstBlue.call(node, "DEL", web))
		node.AssertClean(t)
	})
}

func TestStandaloneContainerGetsWhatItAsksFor(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods, Instant: true}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", "default-domain:demo:blue"))
		for way, ask := range waysToAsk {
			t.Run(way, func(t *testing.T) {
				box := newContainer(t, node)
				add := node.Call("ADD", box)
				ask(add, otherMAC, "10.1.0.9", "fd00:1::9")
				mustRun(t, add)
				testbed.AssertSame(t, "the link", podLink{otherMAC, []string{"10.1.0.9/24", "fd00:1::9/64"}}, kernelLinks(t, box)["eth0"])
				testbed.Must(t, node.Del(box))
			})
		}
	})
}

func TestUnreadableOrContradictoryRequestIsRefused(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web := node.MustPod(t, "web")
		for _, tc := range []struct {
			patch, args string
			code        uint
			says        string
		}{
			{`{"args": {"cni": {"ips": ["web"]}}}`, "", testbed.CodeBadConfig, `args.cni.ips "web"`},
			{`{"args": {"cni": {"ips": "10.1.0.9"}}}`, "", testbed.CodeBadConfig, "args.cni"},
			{`{"runtimeConfig": {"mac": "ff:ff:ff:ff:ff:ff"}}`, "", testbed.CodeBadConfig, "runtimeConfig.mac"},
			{`{"runtimeConfig": {"mac": "02:00:00:00:00:01"}, "args": {"cni": {"mac": "02:00:00:00:00:02"}}}`, "",
				testbed.CodeBadConfig, "args.cni.mac asks for 02:00:00:00:00:02, but 02:00:00:00:00:01"},
			{`{}`, ";IP=10.1.0", testbed.CodeBadEnvironment, `IP "10.1.0"`},
			{`{}`, ";MAC=02:00:00:00:00:01;MAC=02:00:00:00:00:02", testbed.CodeBadEnvironment, "requested too"},
		} {
			add := node.Call("ADD", web)
			add.Config, add.Args = add.Config.Patch(tc.patch), add.Args+tc.args
			_, err := add.Run()
			testbed.AssertCNIError(t, err, tc.code, tc.says)
			node.AssertClean(t)
			add.Verb = "DEL"
			mustRun(t, add)
		}
	})
}

// Multus and podman give a MAC to tuning as a capability, and to the whole chain in CNI_ARGS.
func TestMACThatIsMeantForTuningHasToBeTheVMIs(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: dualStackPods, Tools: []string{testbed.Tuning}}, func(node *testbed.Node) {
		add := func(config testbed.Config, s *testbed.Sandbox) error {
			asking := s.Runtime()
			asking.CapabilityArgs = map[string]any{"mac": otherMAC}
			asking.Args = append(asking.Args, [2]string{"MAC", otherMAC})
			_, err := node.LibCNI().AddNetworkList(t.Context(), config.Chain(`{"type": "tuning", "capabilities": {"mac": true}}`).List(), asking)
			return err
		}
		testbed.AssertCNIError(t, add(node.Config, node.MustPod(t, "web")), testbed.CodeUnsatisfied, "MAC "+otherMAC)
		node.AssertClean(t)

		box := newContainer(t, node)
		testbed.Must(t, add(node.Config.With("network", "default-domain:demo:blue"), box))
		testbed.AssertSame(t, "the link's MAC", otherMAC, kernelLinks(t, box)["eth0"].MAC)
		box.AssertReaches(t, netip.MustParseAddr("10.1.0.254"))
	})
}

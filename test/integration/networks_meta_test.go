package integration

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// attachment is what a meta-plugin makes one call for.
type attachment struct{ network, ifName string }

var (
	primaryAttachment = attachment{"opencontrail", "eth0"}
	firstBlue         = attachment{"blue", "net1"}
	secondBlue        = attachment{"blue", "net2"}
	firstRed          = attachment{"red", "net3"}
)

func (a attachment) call(node *testbed.Node, verb string, s *testbed.Sandbox) *testbed.Call {
	c := node.Call(verb, s)
	c.Binary = node.Tool(genie)
	c.IfName = a.ifName
	c.Config = c.Config.Set("name", a.network)
	return c
}

func TestEachDelegatedCallHandlesOneInterface(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		web := addPod(t, node, backwards("pods", "blue", "blue", "red"))
		all := []attachment{primaryAttachment, firstBlue, secondBlue, firstRed}
		plan, want := plannedLinks(web, "eth0", "net1", "net2", "net3"), plannedLinks(web)
		checks := map[attachment]*testbed.Call{}
		// Red goes first, so neither the order of calls nor a free default route can decide anything.
		for _, a := range []attachment{firstRed, firstBlue, primaryAttachment, secondBlue} {
			added := mustRun(t, a.call(node, "ADD", web))
			checks[a], want[a.ifName] = a.call(node, "CHECK", web).After(added), plan[a.ifName]
			testbed.AssertSame(t, "reported links", map[string]podLink{a.ifName: plan[a.ifName]}, reportedLinks(web, added))
			testbed.AssertSame(t, "reports a route", a == primaryAttachment, len(added.Routes) > 0)
			testbed.AssertSame(t, "the pod's links", want, kernelLinks(t, web))
		}
		testbed.AssertSame(t, "the pod's routes", defaultRoute(web), kernelRoutes(t, web))
		web.AssertReaches(t, web.Gateways()...)

		_, err := attachment{"blue", "net4"}.call(node, "ADD", web).Run()
		testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, "already has")
		_, err = attachment{"green", "net4"}.call(node, "ADD", web).Run()
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, "green", "blue")
		mustRun(t, attachment{"blue", "net4"}.call(node, "DEL", web))

		// The lower index is free again, and goes to the next call.
		mustRun(t, firstBlue.call(node, "DEL", web))
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "", "net2", "net3"), kernelLinks(t, web))
		web.AssertReaches(t, web.Gateways()...)
		mustRun(t, firstBlue.call(node, "ADD", web))
		testbed.AssertSame(t, "the pod's links", plan, kernelLinks(t, web))

		for _, a := range all {
			mustRun(t, checks[a])
			mustRun(t, a.call(node, "DEL", web))
		}
		node.AssertClean(t)
	})
}

func TestConcurrentDelegatedCallsGetDifferentInterfaces(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		web := addPod(t, node, backwards("pods", "blue", "blue", "blue", "red"))
		atOnce := func(verb string) {
			var calls []*testbed.Process
			for _, a := range []attachment{primaryAttachment, firstBlue, secondBlue, {"blue", "net4"}, firstRed} {
				call, err := a.call(node, verb, web).Start()
				testbed.Must(t, err)
				calls = append(calls, call)
			}
			for _, call := range calls {
				_, err := call.Wait()
				testbed.Must(t, err)
			}
		}
		for range 2 {
			atOnce("ADD")
			addresses, err := web.Addresses("")
			testbed.Must(t, err)
			var want []string
			for _, vmi := range web.Pod.Interfaces {
				want = append(want, vmi.Addresses[0].Prefix.String())
			}
			testbed.AssertSame(t, "the pod's addresses", sorted(want), sorted(texts(addresses)))
			testbed.AssertSame(t, "the pod's routes", defaultRoute(web), kernelRoutes(t, web))
			web.AssertReaches(t, web.Gateways()...)
			atOnce("DEL")
			node.AssertClean(t)
		}
	})
}

func TestNewSandboxTakesDelegatedInterfacesOver(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		old := addPod(t, node, backwards("pods", "blue", "blue"))
		fresh := node.MustSandbox(t, old.Pod)
		each := func(verb string, s *testbed.Sandbox) {
			for _, a := range []attachment{primaryAttachment, firstBlue, secondBlue} {
				mustRun(t, a.call(node, verb, s))
			}
		}
		each("ADD", old)
		each("ADD", fresh)
		each("DEL", old)
		testbed.AssertSame(t, "the pod's links", plannedLinks(fresh, "eth0", "net1", "net2"), kernelLinks(t, fresh))
		node.RestartAgent(t)
		fresh.AssertReaches(t, fresh.Gateways()...)
		each("DEL", fresh)
		node.AssertClean(t)
	})
}

func TestParentOrConfigDecidesHowManyInterfaces(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks, Tools: []string{genie}}, func(node *testbed.Node) {
		one, all := []string{"eth0"}, []string{"eth0", "eth1"}
		for _, tc := range []struct {
			parent string
			config testbed.Config
			want   []string
		}{
			{"containerd", testbed.FlatConfig.Set("type", "opencontrail"), all},
			{"multus", testbed.FlatConfig.Set("type", "opencontrail"), one},
			{"multus-daemon", node.Config, one},
			{"a-meta-plugin-with-a-long-name", node.Config.With("meta-plugin", "a-meta-plugin-with-a-long-name"), one},
			{"unknown", node.Config.With("interfaces", "one"), one},
			{"genie", node.Config.With("interfaces", "all"), all},
		} {
			t.Run(tc.parent, func(t *testing.T) {
				web := node.MustPod(t, tc.parent, "pods", "blue")
				add := node.Call("ADD", web)
				add.Binary, add.Config = filepath.Join(t.TempDir(), tc.parent), tc.config
				testbed.Must(t, os.Symlink(node.Tool(genie), add.Binary))
				mustRun(t, add)
				testbed.AssertSame(t, "the pod's links", plannedLinks(web, tc.want...), kernelLinks(t, web))
			})
		}
	})
}

// Genie sends no pod UID, and here has given eth0 and the default route to another plugin.
func TestGenieCallsUsAsItsSecondPlugin(t *testing.T) {
	t.Parallel()
	const ptp = `{"cniVersion": "0.3.0", "name": "other", "type": "ptp", "ipam": {"type": "static",
		"addresses": [{"address": "198.51.100.2/24", "gateway": "198.51.100.1"}], "routes": [{"dst": "0.0.0.0/0"}]}}`
	options := testbed.Options{Tools: []string{genie, testbed.PTP, testbed.Static}}
	testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
		if release := node.Sim.Release; release == contrailsim.R41 || release == contrailsim.R51 {
			docker, err := node.ServeDocker()
			testbed.Must(t, err)
			defer docker.Close()
		}
		node.Configure(t, node.Config.Version("0.3.0"))
		web := node.MustPod(t, "web")
		web.OmitUID = true
		other := primaryAttachment.call(node, "ADD", web)
		other.Config = testbed.Config(ptp)
		mustRun(t, other)

		added := mustRun(t, attachment{"opencontrail", "eth1"}.call(node, "ADD", web))
		testbed.AssertSame(t, "reported links", plannedLinks(web, "eth1"), reportedLinks(web, added))
		testbed.AssertSame(t, "reported routes", nil, reportedRoutes(added))
		testbed.AssertSame(t, "the other plugin's default route stays", true, slices.Contains(kernelRoutes(t, web), "0.0.0.0/0 via 198.51.100.1"))
		web.AssertReaches(t, web.Gateways()...)

		// Genie's DEL numbers the plugins backwards, so ours is given the other one's link.
		mustRun(t, primaryAttachment.call(node, "DEL", web))
		testbed.AssertSame(t, "the pod's links", []string{"eth0", "eth1"}, slices.Sorted(maps.Keys(kernelLinks(t, web))))
		testbed.Must(t, web.Destroy())
		node.AgeLastPass(t)
		next := node.MustPod(t, "next")
		mustRun(t, primaryAttachment.call(node, "ADD", next))
		mustRun(t, primaryAttachment.call(node, "DEL", next))
		node.AssertClean(t)
	})
}

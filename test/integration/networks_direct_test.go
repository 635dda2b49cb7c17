package integration

import (
	"bytes"
	"net/http"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestOneAddAttachesEveryNetwork(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		pod, names := backwards("pods", "blue", "red"), []string{"first", "eth1", "eth2"}
		if node.Sim.Release == contrailsim.R2008 {
			pod.Interfaces[0].Name = "overruled"
			pod.Interfaces[1].Name = "storage"
			names[1] = "storage"
		}
		web := addPod(t, node, pod)
		call := func(verb string) *testbed.Call {
			c := node.Call(verb, web)
			c.IfName = "first"
			return c
		}
		added := mustRun(t, call("ADD"))

		testbed.AssertSame(t, "the pod's links", plannedLinks(web, names...), kernelLinks(t, web))
		testbed.AssertSame(t, "reported links", plannedLinks(web, names...), reportedLinks(web, added))
		testbed.AssertSame(t, "the first reported address", web.IPs()[0].String(), added.IPs[0].Address.IP.String())
		testbed.AssertSame(t, "the pod's routes", defaultRoute(web), kernelRoutes(t, web))
		testbed.AssertSame(t, "reported routes", defaultRoute(web), reportedRoutes(added))

		node.RestartAgent(t)
		for i, network := range []string{"pods", "blue", "red"} {
			peer := node.MustPod(t, network+"-peer", network)
			node.MustAdd(t, peer)
			peer.AssertReaches(t, web.IPs()[i])
			testbed.Must(t, node.Del(peer))
		}

		mustRun(t, call("CHECK").After(added))
		last, err := web.HostLink("eth2")
		testbed.Must(t, err)
		testbed.Must(t, netlink.LinkSetDown(last))
		_, err = call("CHECK").After(added).Run()
		testbed.AssertCNIError(t, err, testbed.CodeDrifted, last.Attrs().Name)

		mustRun(t, call("DEL"))
		node.AssertClean(t)
	})
}

func TestAddWaitsForInterfacesThatArriveOneByOne(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		pod, err := node.Sim.PlanPod(backwards("pods", "blue", "red"))
		testbed.Must(t, err)
		web := node.MustSandbox(t, pod)
		add, err := node.Call("ADD", web).Start()
		testbed.Must(t, err)

		lookups := func() int { return node.Sim.Agent.Count(http.MethodGet, "/vm-cfg") + len(node.Sim.API.Requests()) }
		for _, index := range []int{0, 2, 1} {
			// More requests than one lookup makes, so the plugin has seen this state and asked again.
			before := lookups()
			testbed.Eventually(t, "ADD keeps looking", func() bool { return lookups() > before+6 })
			testbed.AssertSame(t, "links before all interfaces exist", plannedLinks(web), kernelLinks(t, web))
			testbed.Must(t, node.Sim.PublishPod(pod.UID, index))
		}
		added, err := add.Wait()
		testbed.Must(t, err)
		testbed.AssertSame(t, "reported links", plannedLinks(web, "eth0", "eth1", "eth2"), reportedLinks(web, added))
		web.AssertReaches(t, web.Gateways()...)
	})
}

func TestAddThatCannotAttachEveryNetworkAttachesNone(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks}, func(node *testbed.Node) {
		for _, tc := range []struct {
			name      string
			ifName    string // that the pod asks for on its second network
			published []int
			refuse    bool
			code      uint
			says      string
		}{
			{name: "second-never-comes", published: []int{0}, code: testbed.CodeTryLater, says: "1 of the pod's 2"},
			{name: "second-refused", refuse: true, code: testbed.CodeTryLater, says: "no room"},
			{name: "name-given-twice", ifName: "eth0", code: testbed.CodeUnsatisfied, says: `"eth0"`},
			{name: "name-too-long", ifName: "sixteen-letters-x", code: testbed.CodeUnsatisfied, says: "sixteen-letters-x"},
			{name: "name-taken", ifName: "lo", code: testbed.CodeBadEnvironment, says: "named lo"},
		} {
			t.Run(tc.name, func(t *testing.T) {
				pod, err := node.Sim.PlanPod(contrailsim.Pod{Name: tc.name, Interfaces: []contrailsim.Interface{{}, {Network: "blue", Name: tc.ifName}}})
				testbed.Must(t, err)
				testbed.Must(t, node.Sim.PublishPod(pod.UID, tc.published...))
				node.Sim.Agent.ClearRequests()
				node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
					if tc.refuse && bytes.Contains(r.Body, []byte(pod.Interfaces[1].VMI)) {
						return contrailsim.Fault{Status: http.StatusInternalServerError, Body: `{"error":"no room"}`}
					}
					return contrailsim.Fault{}
				})
				add := node.Call("ADD", node.MustSandbox(t, pod))
				add.Config = add.Config.With("timeout", shortTimeout)

				_, err = add.Run()
				testbed.AssertCNIError(t, err, tc.code, tc.says)
				testbed.AssertSame(t, "the first was plugged and undone", tc.refuse, node.Sim.Agent.Count(http.MethodDelete, "/port/"+pod.Interfaces[0].VMI) > 0)
				node.AssertClean(t)
			})
		}
	})
}

func TestNewSandboxTakesEveryNetworkOver(t *testing.T) {
	onMultiNetworkNodes(t, func(t *testing.T, node *testbed.Node) {
		old := addPod(t, node, backwards("pods", "blue", "blue"))
		fresh := node.MustSandbox(t, old.Pod)
		var added *types100.Result
		for _, s := range []*testbed.Sandbox{old, fresh} {
			added = node.MustAdd(t, s)
			testbed.AssertSame(t, "the pod's links", plannedLinks(s, "eth0", "eth1", "eth2"), kernelLinks(t, s))
		}
		testbed.Must(t, node.Del(old))
		testbed.Must(t, node.Check(fresh, added))
		fresh.AssertReaches(t, fresh.Gateways()...)
		testbed.Must(t, node.Del(fresh))
		node.AssertClean(t)
	})
}

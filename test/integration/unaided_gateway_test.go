package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func inMode(mode contrailsim.Forwarding) testbed.Options {
	return testbed.Options{Sim: contrailsim.Options{PodForwarding: mode}}
}

func TestAPodWhosePortCarriesNothingDoesNotStart(t *testing.T) {
	t.Parallel()
	for _, mode := range []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3, contrailsim.L2} {
		t.Run(string(mode), func(t *testing.T) {
			onNodeWith(t, inMode(mode), func(node *testbed.Node) {
				node.Configure(t, leastConfig.With("timeout", "3s"))
				web := node.MustPod(t, "web")
				node.Sim.RemoveRoutingInstance(web.VMI())
				testbed.AssertCNIError(t, run(node.Call("ADD", web)), testbed.CodeTryLater, "vrf-null", "no routing instance")
				node.AssertClean(t)
			})
		})
	}
}

func TestASilentGatewayFailsAddUnlessTheKeyOrTheUnknownModeAllowsIt(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, leastConfig.With("timeout", "4s"))
		web, db, cache := node.MustPod(t, "web"), node.MustPod(t, "db"), node.MustPod(t, "cache")
		testbed.Must(t, node.Sim.SilenceGateway(web.Pod.Interfaces[0].NetworkID))
		testbed.AssertCNIError(t, run(node.Call("ADD", web)), testbed.CodeTryLater, web.Gateways()[0].String()+" does not answer", "is active")
		node.AssertClean(t)

		mustRun(t, with(node.Call("ADD", db), "gateway-wait", "100ms"))
		node.Sim.Agent.Introspect.Stop()
		node.MustAdd(t, cache)
		testbed.AssertSame(t, "warnings", 2, strings.Count(node.Log(), "the pod may have no network yet"))
	})
}

func TestAddOutwaitsASlowGateway(t *testing.T) {
	eachCase(t, map[string]contrailsim.Fault{
		"introspect is quick":         {},
		"introspect is slow at first": {Delay: 1500 * time.Millisecond},
	}, func(t *testing.T, node *testbed.Node, fault contrailsim.Fault) {
		node.Configure(t, leastConfig)
		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: 4 * time.Second})
		node.Sim.Agent.Introspect.SetHook(func(contrailsim.Request) contrailsim.Fault {
			if len(node.Sim.Agent.Introspect.Requests()) > 2 {
				return contrailsim.Fault{}
			}
			return fault
		})
		web := attach(t, node, "web")
		web.AssertReaches(t, web.Gateways()...)
		if log := node.Log(); strings.Contains(log, "level=WARN") {
			t.Errorf("ADD did not wait:\n%s", log)
		}
	})
}

func TestNoGatewayIsWaitedForOnALayer2Network(t *testing.T) {
	onNodeWith(t, inMode(contrailsim.L2), func(node *testbed.Node) {
		node.Configure(t, leastConfig.With("timeout", "10s"))
		web, db := attach(t, node, "web"), node.MustPod(t, "db")
		mustRun(t, with(node.Call("ADD", db), "gateway-wait", "5s"))
		web.AssertReaches(t, db.IPs()...)
		if log := node.Log(); strings.Contains(log, "gateway") {
			t.Errorf("the log speaks of a gateway:\n%s", log)
		}
	})
}

func TestAPortThatIsLostWhileItsGatewayIsWaitedForIsPluggedAgain(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, leastConfig.With("timeout", "20s"))
		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: time.Hour})
		web := node.MustPod(t, "web")
		adding := start(t, node.Call("ADD", web))
		testbed.Eventually(t, "the pod to have its address", func() bool { return strings.Contains(node.Log(), "configured") })
		node.Sim.Agent.SetTiming(contrailsim.Realistic)
		tellAgent(t, node, "DELETE", "/port/"+web.VMI(), "")
		testbed.Must(t, wait(adding))
		web.AssertReaches(t, web.Gateways()...)
	})
}

func TestAPodWhoseNetworkTheAgentLacksDoesNotStart(t *testing.T) {
	// This release answers for a port whether or not it has the config.
	onNodeWith(t, testbed.Options{Release: contrailsim.R32}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("timeout", "8s"))
		node.Sim.Agent.SetControlNode(false)
		testbed.AssertCNIError(t, run(node.Call("ADD", node.MustPod(t, "web"))), testbed.CodeTryLater, "does not answer", "vn-null")
		node.AssertClean(t)
	})
}

func TestWithAGatewayWaitEvenAnInactivePortsPodStarts(t *testing.T) {
	onNodeWith(t, inMode(contrailsim.L2L3), func(node *testbed.Node) {
		node.Configure(t, leastConfig.With("timeout", "3s").With("gateway-wait", "off"))
		web := node.MustPod(t, "web")
		node.Sim.RemoveRoutingInstance(web.VMI())
		node.MustAdd(t, web)
		testbed.AssertSays(t, node.Log(), "the pod may have no network yet", "vrf-null")
	})
}

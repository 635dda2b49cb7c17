package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func hasWedged(node *testbed.Node) bool {
	return slices.ContainsFunc(node.Sim.Agent.Ports(), func(p contrailsim.Port) bool { return p.Wedged })
}

func assertNoDelete(t *testing.T, node *testbed.Node) {
	t.Helper()
	if count := node.Sim.Agent.Count("DELETE", "/"); count > 0 {
		t.Errorf("the agent was sent %d DELETEs", count)
	}
}

// eachSight runs body with the agent's introspect pages readable, and without.
func eachSight(t *testing.T, body func(*testing.T, *testbed.Node)) {
	eachCase(t, map[string]contrailsim.Fault{
		"with introspect": {}, "introspect behind TLS": {Drop: true}, "introspect silent": {Hang: true},
	}, func(t *testing.T, node *testbed.Node, fault contrailsim.Fault) {
		node.Sim.Agent.Introspect.SetHook(always(fault))
		body(t, node)
	})
}

func TestSlowPortsAreNeverDeleted(t *testing.T) {
	eachSight(t, func(t *testing.T, node *testbed.Node) {
		node.Sim.Agent.SetTiming(contrailsim.Timing{Resolve: 2 * time.Second})
		var adds []*testbed.Process
		var pods []*testbed.Sandbox
		for i := range 12 {
			pods = append(pods, node.MustPod(t, fmt.Sprint("web-", i)))
			adds = append(adds, start(t, node.Call("ADD", pods[i])))
		}
		for _, add := range adds {
			testbed.Must(t, wait(add))
		}
		assertNoDelete(t, node)
		assertConnected(t, node, pods...)
	})
}

func TestSandboxRestartDoesNotWedgeThePort(t *testing.T) {
	eachCase(t, map[string]string{"agent": "agent", "apiserver": "apiserver"}, func(t *testing.T, node *testbed.Node, lookup string) {
		node.Configure(t, node.Config.With("lookup", lookup))
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: time.Second})
		var wedged atomic.Bool
		node.Sim.Agent.SetHook(func(contrailsim.Request) contrailsim.Fault {
			wedged.CompareAndSwap(false, hasWedged(node))
			return contrailsim.Fault{}
		})
		testbed.Must(t, node.Del(first))
		node.MustAdd(t, second)
		if wedged.Load() {
			t.Error("ADD posted the port while its entry lingered")
		}
		assertConnected(t, node, second)
	})
}

// DEL deletes the config too, so the agent's 404 does not show that it has served the DELETE.
func TestStandaloneRestartWaitsForAQueuedDelete(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := podKinds["standalone"](t, node)
		node.MustAdd(t, s)
		node.Sim.Agent.SetTiming(contrailsim.Timing{Delete: time.Second, Linger: 100 * time.Millisecond})
		testbed.Must(t, node.Del(s))
		node.MustAdd(t, s)
		node.AwaitPorts(t)
		assertConnected(t, node, s)
	})
}

// realLinger is the longest that the real agent was seen to keep a deleted entry.
var realLinger = contrailsim.Timing{Linger: 5900 * time.Millisecond}

func TestSandboxRestartWithoutIntrospectWaitsTheLingerOutOnce(t *testing.T) {
	type restart struct {
		kind     podKind
		tooShort string // the timeout of a first ADD
		timeout  string // enough for one wait, or for what is left of it
	}
	eachCase(t, map[string]restart{
		"a pod":                       {kind: podKinds["managed"], timeout: "19s"},
		"a standalone container":      {kind: podKinds["standalone"], timeout: "19s"},
		"after an ADD that timed out": {kind: podKinds["managed"], tooShort: "7s", timeout: "11s"},
	}, func(t *testing.T, node *testbed.Node, c restart) {
		node.Configure(t, node.Config.With("vrouter.introspect", "off"))
		first := c.kind(t, node)
		node.MustAdd(t, first)
		second := node.MustSandbox(t, first.Pod)
		second.ContainerID = first.ContainerID
		node.Sim.Agent.SetTiming(realLinger)
		testbed.Must(t, node.Del(first))
		if c.tooShort != "" {
			testbed.AssertCNIError(t, run(with(node.Call("ADD", second), "timeout", c.tooShort)), testbed.CodeTryLater, "has not let go")
		}

		node.Sim.Agent.ClearRequests()
		mustRun(t, with(node.Call("ADD", second), "timeout", c.timeout))
		testbed.AssertSame(t, "the POSTs", 1, node.Sim.Agent.Count("POST", "/port"))
		assertNoDelete(t, node)
		assertConnected(t, node, second)
	})
}

func TestPortThatOthersWedgedIsCured(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: time.Second})
		request, err := http.NewRequest(http.MethodDelete, "http://"+node.Sim.Agent.Addr()+"/port/"+s.VMI(), nil)
		testbed.Must(t, err)
		postPort(t, node, s.VMI(), s.Pod.UID, "tapeth0-former", s.Pod.Interfaces[0].MAC)
		reply, err := http.DefaultClient.Do(request)
		testbed.Must(t, err)
		testbed.Must(t, reply.Body.Close())
		postPort(t, node, s.VMI(), s.Pod.UID, "tapeth0-former", s.Pod.Interfaces[0].MAC)
		if !hasWedged(node) {
			t.Fatal("the port did not wedge")
		}
		testbed.Must(t, run(with(node.Call("ADD", s), "timeout", "10s")))
		assertConnected(t, node, s)
	})
}

func TestAddNamesTheControlNode(t *testing.T) {
	eachCase(t, map[string]string{"agent": "agent", "apiserver": "apiserver"}, func(t *testing.T, node *testbed.Node, lookup string) {
		node.Configure(t, node.Config.With("lookup", lookup).With("timeout", shortTimeout))
		node.Sim.Agent.SetControlNode(false)
		_, err := node.Add(node.MustPod(t, "web"))
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, "connected to no control node", "192.0.2.11", "5269")
		node.AssertClean(t)
	})
}

func TestCheckFailsOnAnInactivePortOnlyIfItCanSeeThat(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		added := node.MustAdd(t, s)
		node.Sim.RemoveRoutingInstance(s.VMI())
		s.AssertCannotReach(t, s.Gateways()...)
		testbed.AssertCNIError(t, node.Check(s, added), testbed.CodeDrifted, s.VMI(), "no routing instance")

		node.Sim.Agent.Introspect.Stop()
		testbed.Must(t, node.Check(s, added))
		if !strings.Contains(node.Log(), "could not check that the port is active") {
			t.Error("the log does not say what CHECK could not see")
		}
	})
}

func TestAgentsThatCanCrashArePolledGently(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		s := planned(t, node, "web")
		testbed.AssertCNIError(t, run(with(node.Call("ADD", s), "timeout", "1s")), testbed.CodeTryLater)
		if count := node.Sim.Agent.Count("GET", "/vm-cfg/"+s.Pod.UID); count == 0 || count > 6 {
			t.Errorf("/vm-cfg was asked %d times in a second", count)
		}
	}, contrailsim.R51)
}

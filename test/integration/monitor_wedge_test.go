package integration

import (
	"io"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// longestLinger is how long the plugin expects a deleted entry to stay, where it cannot see that.
const longestLinger = 10 * time.Second

var introspectOnAndOff = map[string]string{"with introspect": "8085", "without": "off"}

func TestMonitorLetsASlowAgentResolveItsPorts(t *testing.T) {
	eachCase(t, introspectOnAndOff, func(t *testing.T, node *testbed.Node, introspect string) {
		node.Configure(t, node.Config.With("vrouter.introspect", introspect))
		pods := attachMany(t, node, "web", 3)
		m := startMonitor(t)
		m.await(portsMetric("ok"), 3)
		node.Sim.Agent.SetTiming(contrailsim.Timing{Resolve: 20 * time.Second})
		loseEverything(t, node, portFile(pods[0]))
		m.await(portsMetric("missing"), 3)
		for _, s := range pods {
			awaitResolved(t, node, s)
			s.AssertRecovers(t, s.Gateways()...)
		}
		assertNoDelete(t, node)
	})
}

func TestMonitorWithoutIntrospectNeverPostsIntoALingeringEntry(t *testing.T) {
	queued := realLinger
	queued.Delete = time.Second // so the monitor first sees a port that lacks only its file
	timings := map[string]contrailsim.Timing{"a DELETE": realLinger, "a queued DELETE": queued}
	eachCase(t, crossed(timings, map[string]bool{"one monitor": false, "a restarted monitor": true}),
		func(t *testing.T, node *testbed.Node, c rowPair[contrailsim.Timing, bool]) {
			node.Configure(t, node.Config.With("vrouter.introspect", "off"))
			s := attach(t, node, "web")
			node.Sim.Agent.SetTiming(c.first)
			m := startMonitor(t)
			m.await(portsMetric("ok"), 1)
			node.Sim.Agent.ClearRequests()
			tellAgent(t, node, "DELETE", "/port/"+s.VMI(), "")
			testbed.Eventually(t, "the monitor to notice", func() bool { return store.MayLinger(s.VMI()) })
			if c.second {
				m.Kill()
				startMonitor(t)
			}
			testbed.Eventually(t, "the monitor's POST", func() bool { return node.Sim.Agent.Count("POST", "/port") > 0 })
			s.AssertRecovers(t, s.Gateways()...)
			testbed.AssertSame(t, "the DELETEs", 1, node.Sim.Agent.Count("DELETE", "/"))
		})
}

func TestMonitorWithoutIntrospectCountsTheLingerFromTheLatestLoss(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("vrouter.introspect", "off"))
		s := attach(t, node, "web")
		node.Sim.Agent.SetTiming(realLinger)
		m := startMonitor(t)
		testbed.Must(t, os.Remove(portFile(s)))
		m.awaitLog("repaired", "write the port file")
		testbed.SetAge(t, unplugNotes, longestLinger-2*time.Second)

		node.Sim.Agent.ClearRequests()
		tellAgent(t, node, "DELETE", "/port/"+s.VMI(), "")
		testbed.Eventually(t, "the monitor's POST", func() bool { return node.Sim.Agent.Count("POST", "/port") > 0 })
		s.AssertRecovers(t, s.Gateways()...)
	})
}

func TestRepairMendsAPortThatIsDeletedWhileItLooks(t *testing.T) {
	eachCase(t, introspectOnAndOff, func(t *testing.T, node *testbed.Node, introspect string) {
		node.Configure(t, node.Config.With("vrouter.introspect", introspect))
		s := attach(t, node, "web")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/port/"+s.VMI()) {
				node.Sim.Agent.SetHook(nil)
				tellAgent(t, node, "DELETE", r.Path, "")
			}
			return contrailsim.Fault{}
		})
		testbed.AssertSays(t, byHand(t, 0, "repair").Stdout, "write the port file", "post the port")
		s.AssertRecovers(t, s.Gateways()...)
	})
}

// wedgeBehindOurBack is another program's DELETE, and its POST right after.
func wedgeBehindOurBack(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: time.Second})
	body := readFile(t, portFile(s))
	tellAgent(t, node, "DELETE", "/port/"+s.VMI(), "")
	tellAgent(t, node, "POST", "/port", body)
	if !hasWedged(node) {
		t.Fatal("the port did not wedge")
	}
}

func TestRepairKeepsTheEvidenceOfAWedgeThatComesWhileItLooks(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := attach(t, node, "web")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if !r.Is("GET", "/port/"+s.VMI()) {
				return contrailsim.Fault{}
			}
			node.Sim.Agent.SetHook(nil)
			reply, err := http.Get("http://" + node.Sim.Agent.Addr() + r.Path)
			testbed.Must(t, err)
			defer reply.Body.Close()
			answer, err := io.ReadAll(reply.Body)
			testbed.Must(t, err)
			wedgeBehindOurBack(t, node, s)
			return contrailsim.Fault{Status: reply.StatusCode, Body: string(answer)}
		})
		byHand(t, 1, "repair")
		testbed.AssertSays(t, byHand(t, 0, "repair").Stdout, "unplug the wedged port")
		s.AssertRecovers(t, s.Gateways()...)
	})
}

func TestAFailedRepairKeepsTheEvidenceOfAWedge(t *testing.T) {
	eachCase(t, map[string]string{"the look fails": "GET", "the unplug fails": "DELETE"}, func(t *testing.T, node *testbed.Node, method string) {
		s := attach(t, node, "web")
		wedgeBehindOurBack(t, node, s)
		node.Sim.Agent.SetHook(answering(method, "/port/"+s.VMI(), contrailsim.Fault{Status: 500}))
		byHand(t, 1, "repair")
		node.Sim.Agent.SetHook(nil)
		testbed.AssertSays(t, byHand(t, 0, "repair").Stdout, "unplug the wedged port")
		s.AssertRecovers(t, s.Gateways()...)
	})
}

func TestRepairReportsAPortThatItCannotLock(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := attach(t, node, "web")
		tellAgent(t, node, "DELETE", "/port/"+s.VMI(), "")
		var locks store.Locks
		defer locks.Release()
		testbed.Must(t, locks.Try(s.VMI()))
		testbed.AssertSays(t, byHand(t, 1, "repair").Stdout, "does not have port "+s.VMI())
		// The lock's holder may be a gc pass, which is about to remove an expired note.
		testbed.AssertSame(t, "the DELETE was noted without the lock", false, store.MayLinger(s.VMI()))
	})
}

// The monitor has seen none of it. Only the agent's own port file tells.
func TestMonitorCuresAPortThatWasWedgedBeforeItStarted(t *testing.T) {
	eachCase(t, introspectOnAndOff, func(t *testing.T, node *testbed.Node, introspect string) {
		node.Configure(t, node.Config.With("vrouter.introspect", introspect))
		s := attach(t, node, "web")
		body := readFile(t, portFile(s))
		wedgeBehindOurBack(t, node, s)
		m := startMonitor(t)
		awaitResolved(t, node, s)
		s.AssertRecovers(t, s.Gateways()...)
		m.awaitLog("repaired", "unplug the wedged port")
		testbed.AssertSame(t, "the port file", body, readFile(t, portFile(s)))
	})
}

func TestRepairWaitsForSilentIntrospectOnce(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attachMany(t, node, "web", 6)
		node.Sim.Agent.Introspect.ClearRequests()
		node.Sim.Agent.Introspect.SetHook(always(contrailsim.Fault{Hang: true}))
		report := byHandJSON[struct{ Ports []struct{ State string } }](t, 1, "repair")
		testbed.AssertSame(t, "the ports", 6, len(report.Ports))
		for _, port := range report.Ports {
			testbed.AssertSame(t, "a port's state", "unknown", port.State)
		}
		testbed.AssertSame(t, "the requests: one port, and a probe", 2, len(node.Sim.Agent.Introspect.Requests()))
	})
}

func TestOneSlowIntrospectReplyHidesNoOtherPort(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for _, s := range attachMany(t, node, "web", 4) {
			node.Sim.RemoveRoutingInstance(s.VMI())
		}
		var asked atomic.Int32
		node.Sim.Agent.Introspect.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Hang: r.Is("GET", "/Snh_ItfReq") && asked.Add(1)%4 == 1} // the first of each pass
		})
		m := startMonitor(t)
		m.await(portsMetric("inactive"), 3)
		m.await(portsMetric("unknown"), 1)
		m.await(portsMetric("ok"), 0)
	})
}

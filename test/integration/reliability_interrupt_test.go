package integration

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// mishap befalls a call at one of its requests.
type mishap func(*testbed.Node, *testbed.Process) contrailsim.Fault

func killed(_ *testbed.Node, p *testbed.Process) contrailsim.Fault {
	p.Kill()
	return contrailsim.Fault{Drop: true}
}

func answered(fault contrailsim.Fault) mishap {
	return func(*testbed.Node, *testbed.Process) contrailsim.Fault { return fault }
}

// readyFor makes a sandbox that is ready for the verb.
func readyFor(t *testing.T, node *testbed.Node, verb string) *testbed.Sandbox {
	t.Helper()
	s := node.MustPod(t, "web")
	if verb == "DEL" {
		node.MustAdd(t, s)
	}
	return s
}

// atEachRequest runs the verb for a fresh sandbox with a mishap at its first
// request to Contrail, then at its second, and so on until it has no more.
// After each run it calls check with the outcome.
func atEachRequest(t *testing.T, node *testbed.Node, verb string, m mishap, check func(*testbed.Sandbox, error)) {
	t.Helper()
	for nth := int32(1); ; nth++ {
		s := readyFor(t, node, verb)
		var seen atomic.Int32
		process := make(chan *testbed.Process, 1)
		hook := func(r contrailsim.Request) contrailsim.Fault {
			if seen.Add(1) != nth {
				return contrailsim.Fault{}
			}
			t.Logf("%s, at request %d: %s %s", verb, nth, r.Method, r.Path)
			return m(node, <-process)
		}
		node.Sim.Agent.SetHook(hook)
		node.Sim.API.SetHook(hook)
		p := start(t, node.Call(verb, s))
		process <- p
		err := wait(p)
		node.Sim.Agent.SetHook(nil)
		node.Sim.API.SetHook(nil)
		if seen.Load() >= nth {
			check(s, err)
			continue
		}
		if nth < 3 {
			t.Fatalf("%s made only %d requests: %v", verb, seen.Load(), err)
		}
		testbed.Must(t, errors.Join(err, node.Del(s)))
		return
	}
}

// recoveries are what a runtime does next after it killed a call for a sandbox.
var recoveries = map[string]func(*testing.T, *testbed.Node, *testbed.Sandbox){
	"DEL": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) { testbed.Must(t, run(bareDel(node, s))) },
	"GC": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
		testbed.Must(t, errors.Join(s.Destroy(), gcWithoutList(node)))
	},
	"a new sandbox": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
		next := node.MustSandbox(t, s.Pod)
		node.MustAdd(t, next)
		testbed.Must(t, node.Del(s))
		assertConnected(t, node, next)
		testbed.Must(t, node.Del(next))
	},
}

func TestKillAtEachRequest(t *testing.T) {
	type scenario struct{ lookup, recovery string }
	eachCase(t, map[string]scenario{
		"agent, then DEL":           {"agent", "DEL"},
		"agent, then GC":            {"agent", "GC"},
		"agent, then a new sandbox": {"agent", "a new sandbox"},
		"apiserver, then DEL":       {"apiserver", "DEL"},
	}, func(t *testing.T, node *testbed.Node, c scenario) {
		node.Configure(t, node.Config.With("lookup", c.lookup))
		bystander := attach(t, node, "bystander")
		for _, verb := range []string{"ADD", "DEL"} {
			atEachRequest(t, node, verb, killed, func(s *testbed.Sandbox, _ error) {
				assertFilesWhole(t)
				recoveries[c.recovery](t, node, s)
				assertOnly(t, node, bystander)
			})
		}
	})
}

// The delays are seeded fractions of what the verb takes on this machine, so
// that the kills also fall between requests: on links, files and locks.
func TestKillAtRandomMoments(t *testing.T) {
	const kills = 12
	eachCase(t, recoveries, func(t *testing.T, node *testbed.Node, recovery func(*testing.T, *testbed.Node, *testbed.Sandbox)) {
		random := rand.New(rand.NewPCG(1, uint64(len(t.Name()))))
		bystander := attach(t, node, "bystander")
		for _, verb := range []string{"ADD", "DEL"} {
			var span time.Duration
			for hits := 0; hits < kills; {
				s := readyFor(t, node, verb)
				p := start(t, node.Call(verb, s))
				began, delay := time.Now(), time.Duration(random.Float64()*float64(span))
				if span == 0 {
					delay = time.Hour
				}
				select {
				case <-p.Done():
					span = time.Since(began)
				case <-time.After(delay):
				}
				if p.Kill() {
					hits++
					t.Logf("killed %s after %v of about %v", verb, delay, span)
				}
				node.AwaitAbandoned(t)
				assertFilesWhole(t)
				recovery(t, node, s)
				assertOnly(t, node, bystander)
			}
		}
	})
}

func TestOneMishapAtEachRequestIsOvercome(t *testing.T) {
	mishaps := map[string]mishap{
		"refused":           answered(contrailsim.Fault{Status: http.StatusInternalServerError, Body: `{"error": "busy"}`}),
		"the reply is lost": answered(contrailsim.Fault{Drop: true, Apply: true}),
		"slow":              answered(contrailsim.Fault{Delay: 100 * time.Millisecond}),
		"the agent restarts": func(node *testbed.Node, _ *testbed.Process) contrailsim.Fault {
			if err := node.Sim.Agent.Restart(); err != nil {
				panic(err)
			}
			return contrailsim.Fault{Drop: true}
		},
	}
	t.Parallel()
	for name, m := range mishaps {
		t.Run(name, func(t *testing.T) {
			onReleases(t, func(t *testing.T, node *testbed.Node) {
				bystander := attach(t, node, "bystander")
				atEachRequest(t, node, "ADD", m, func(s *testbed.Sandbox, err error) {
					testbed.Must(t, err)
					if name == "the agent restarts" { // ADD waits for its own port, and not for the bystander's replay
						assertConnected(t, node, s)
						node.AwaitPorts(t)
					}
					assertOnly(t, node, bystander, s)
					testbed.Must(t, node.Del(s))
				})
				atEachRequest(t, node, "DEL", m, func(_ *testbed.Sandbox, err error) {
					testbed.Must(t, err)
					if name != "slow" { // DEL does not wait for an agent that fails
						testbed.Eventually(t, "a gc pass to finish the delete", func() bool { return gcWithoutList(node) == nil })
						node.AwaitPorts(t)
					}
					assertOnly(t, node, bystander)
				})
			}, oldestAndNewest...)
		})
	}
}

func TestAddThatFailsPartWayUndoesItsWork(t *testing.T) {
	type failure struct {
		method, path string
		fault        contrailsim.Fault
	}
	eachCase(t, map[string]failure{
		"the POST works, then hangs": {"POST", "/port", contrailsim.Fault{Hang: true, Apply: true}},
		"the port never resolves":    {"GET", "/port/", contrailsim.Fault{Status: http.StatusNotFound, Body: `{"error":"{ Not Found }"}`}},
	}, func(t *testing.T, node *testbed.Node, c failure) {
		bystander := attach(t, node, "bystander")
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is(c.method, c.path) {
				return c.fault
			}
			return contrailsim.Fault{}
		})
		s := node.MustPod(t, "web")
		testbed.AssertCNIError(t, run(with(node.Call("ADD", s), "timeout", shortTimeout)), testbed.CodeTryLater, node.Sim.Agent.Addr())
		assertOnly(t, node, bystander)
	})
}

// The margin is for the process's start and end, on a busy machine.
func TestAddEndsByItsDeadlineWhateverIsSilent(t *testing.T) {
	const timeout, margin = 3 * time.Second, 700 * time.Millisecond
	eachCase(t, map[string]string{"from the start": "GET", "from the POST on": "POST"}, func(t *testing.T, node *testbed.Node, from string) {
		leavePendingDeletes(t, node, attach(t, node, "gone"))
		node.AgeLastPass(t)
		var silent atomic.Bool
		hook := func(r contrailsim.Request) contrailsim.Fault {
			silent.CompareAndSwap(false, r.Method == from)
			return contrailsim.Fault{Hang: silent.Load()}
		}
		node.Sim.Agent.SetHook(hook)
		node.Sim.Agent.Introspect.SetHook(hook)
		s := node.MustPod(t, "web")
		add := start(t, with(node.Call("ADD", s), "timeout", timeout.String()))
		testbed.Eventually(t, "the first request", silent.Load)
		select {
		case <-add.Done():
		case <-time.After(timeout + margin):
			t.Fatal("ADD outlasts its timeout")
		}
		testbed.AssertCNIError(t, wait(add), testbed.CodeTryLater, "no answer in time")
		if _, err := s.Netlink.LinkByName("eth0"); err == nil {
			t.Error("ADD has left its link")
		}
	})
}

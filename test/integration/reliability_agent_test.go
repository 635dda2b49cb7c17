package integration

import (
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// sluggish is an agent that queues each DELETE, and wedges a port that is posted soon after.
var sluggish = contrailsim.Timing{Delete: 200 * time.Millisecond, Linger: 600 * time.Millisecond}

var emptyOK = contrailsim.Fault{Status: http.StatusOK, Body: "{}"}

func TestAddCloseToDelOfTheSamePod(t *testing.T) {
	type sequence func(t *testing.T, node *testbed.Node, del, add *testbed.Call) error
	cases := map[string]sequence{
		"back to back": func(_ *testing.T, _ *testbed.Node, del, add *testbed.Call) error {
			return errors.Join(run(del), run(add))
		},
		"started together": func(t *testing.T, _ *testbed.Node, del, add *testbed.Call) error {
			deleting := start(t, del)
			return errors.Join(run(add), wait(deleting))
		},
		"while the DELETE is queued": func(t *testing.T, node *testbed.Node, del, add *testbed.Call) error {
			deleting := start(t, del)
			testbed.Eventually(t, "DEL to poll", func() bool { return node.Sim.Agent.Count("GET", "/port/") > 0 })
			return errors.Join(run(add), wait(deleting))
		},
		"after DEL was killed with its DELETE queued": func(t *testing.T, node *testbed.Node, del, add *testbed.Call) error {
			holdFirst(node, "GET", "/port").stall(t, del).Kill()
			return run(add)
		},
	}
	eachCase(t, cases, func(t *testing.T, node *testbed.Node, calls sequence) {
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		node.Sim.Agent.SetTiming(sluggish)
		node.Sim.Agent.ClearRequests()

		testbed.Must(t, calls(t, node, node.Call("DEL", first), node.Call("ADD", second)))
		assertConnected(t, node, second)
		testbed.Must(t, errors.Join(node.Del(first), node.Del(second)))
		node.AssertClean(t)
	})
}

func TestSlowDeleteLandsDuringALaterAdd(t *testing.T) {
	type landing struct {
		before string // the method of the later ADD's request that the DELETE just precedes
		timing contrailsim.Timing
	}
	eachCase(t, map[string]landing{
		"before the POST":        {"POST", contrailsim.Timing{}},
		"after the POST":         {"GET", contrailsim.Timing{}},
		"after the POST, queued": {"GET", sluggish},
	}, func(t *testing.T, node *testbed.Node, c landing) {
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		slow := holdFirst(node, "DELETE", "/port")
		slow.stall(t, node.Call("DEL", first)).Kill()

		node.Sim.Agent.ClearRequests()
		landed := make(chan struct{})
		var caught atomic.Bool
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is(c.before, "/port") && node.Sim.Agent.Count("POST", "/port") > 0 && !caught.Swap(true) {
				return contrailsim.Fault{Until: landed}
			}
			return contrailsim.Fault{}
		})
		add := start(t, node.Call("ADD", second))
		testbed.Eventually(t, "the later ADD's "+c.before, caught.Load)
		node.Sim.Agent.SetTiming(c.timing)
		slow.open()
		testbed.Eventually(t, "the DELETE to take the new port file", func() bool { return !exists(portFile(second)) })
		close(landed)

		testbed.Must(t, wait(add))
		assertConnected(t, node, second)
	})
}

func TestPortHeldUnderAnotherNameIsReplaced(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		s := node.MustPod(t, "web")
		postPort(t, node, s.VMI(), s.Pod.UID, "tapeth0-former", s.Pod.Interfaces[0].MAC)
		node.MustAdd(t, s)
		assertConnected(t, node, s)
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

func TestPostThatDidNothingIsRepeated(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		var once sync.Once
		node.Sim.Agent.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", "/port") {
				once.Do(func() { fault = emptyOK })
			}
			return fault
		})
		assertConnected(t, node, attach(t, node, "web"))
	}, oldestAndNewest...)
}

func TestPostThatLandsAfterDelIsCollected(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		slow := holdFirst(node, "POST", "/port")
		slow.stall(t, node.Call("ADD", s)).Kill()
		testbed.Must(t, node.Del(s))
		slow.open()
		testbed.Eventually(t, "the late POST", func() bool { return len(node.Sim.Agent.Ports()) > 0 })

		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

func TestPostThatLandsAfterTheNextSandboxsAddHarmsNothing(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		first := node.MustPod(t, "web")
		slow := holdFirst(node, "POST", "/port")
		slow.stall(t, node.Call("ADD", first)).Kill()
		second := node.MustSandbox(t, first.Pod)
		node.MustAdd(t, second)
		slow.open()
		node.AwaitAbandoned(t)

		testbed.Must(t, node.Del(first))
		assertOnly(t, node, second)
	})
}

func TestAddSaysWhyThePodIsNotFound(t *testing.T) {
	type cause struct {
		pod   contrailsim.Pod
		port  int
		texts []string
	}
	indexed := func(annotations ...contrailsim.Annotation) contrailsim.Pod {
		return contrailsim.Pod{Interfaces: []contrailsim.Interface{{Annotations: annotations}}}
	}
	eachCase(t, map[string]cause{
		"the node's name differs":  {pod: contrailsim.Pod{Unlinked: true}, texts: []string{"k8s__demo__web", "node's name"}},
		"the agent is not there":   {port: 9099, texts: []string{"127.0.0.1:9099", "vrouter.port"}},
		"the index is missing":     {pod: indexed(contrailsim.Annotation{Key: "kind", Value: "Pod"}), texts: []string{"index"}},
		"the index is not i/total": {pod: indexed(contrailsim.Annotation{Key: "index", Value: "first"}), texts: []string{"index"}},
	}, func(t *testing.T, node *testbed.Node, c cause) {
		c.pod.Namespace, c.pod.Name = "demo", "web"
		s, err := node.AddPod(c.pod)
		testbed.Must(t, err)
		if c.port != 0 {
			node.Configure(t, node.Config.With("vrouter.port", c.port))
		}
		call := with(node.Call("ADD", s), "timeout", shortTimeout)
		testbed.AssertCNIError(t, run(call), testbed.CodeTryLater, c.texts...)
		node.AssertClean(t)
	})
}

func TestAddOutlastsRepliesThatItCannotUse(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		describe := func(id, annotations string) string {
			return `[{"id": "` + id + `", "vm-uuid": "` + s.Pod.UID + `", "vn-id": "` + uuid.NewString() +
				`", "vn-name": "d:p:n", "mac-address": "02:00:00:00:00:01", "vlan-id": 65535` + annotations + `}]`
		}
		replies := make(chan string, 3)
		replies <- "[]"
		replies <- describe(uuid.NewString(), "")
		replies <- describe("../escaped", `, "annotations": ["{index:0/1}"]`)
		close(replies)
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/vm-cfg/k8s__demo__web") {
				if body, ok := <-replies; ok {
					return contrailsim.Fault{Status: http.StatusOK, Body: body}
				}
			}
			return contrailsim.Fault{}
		})
		node.MustAdd(t, s)
		assertConnected(t, node, s)
		if exists(testbed.PortsDir + "/../escaped") {
			t.Error("an id from the agent became a path")
		}
	})
}

func TestALostReadIsAskedAgain(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		var lost atomic.Bool
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Hang: r.Is("GET", "/port/") && lost.CompareAndSwap(false, true)}
		})
		assertConnected(t, node, attach(t, node, "web"))
	})
}

package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestASlowAddSaysWhatItWaitsForOnceForEachReason(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		m := startMonitor(t)
		awaitReason := func(reason string) {
			t.Helper()
			m.awaitLog("a call is waiting", "verb=ADD", "pod=demo/web", reason)
		}
		node.Sim.Agent.Stop()
		web := planned(t, node, "web")
		adding := start(t, node.Call("ADD", web))
		awaitReason("connection refused")

		testbed.Must(t, node.Sim.Agent.Start())
		awaitReason("has no config for k8s__demo__web")
		awaitLookups(t, node)

		node.Sim.Agent.SetTiming(contrailsim.Timing{Activate: 3 * time.Second})
		post := holdFirst(node, "POST", "/port")
		testbed.Must(t, node.Sim.PublishPod(web.Pod.UID))
		awaitReason("has not answered the POST")
		post.open()
		awaitReason("does not answer on eth0")
		testbed.Must(t, wait(adding))

		m.await(callsMetric("ADD", 0), 1)
		testbed.AssertSame(t, "waits in the monitor's log", 4, strings.Count(m.Log(), "a call is waiting"))
		testbed.AssertSame(t, "waits in the plugin's log", 4, strings.Count(node.Log(), "msg=waiting"))
	})
}

// This ADD waits twice: for the agent, and then for its config.
func TestAnAddThatGivesUpSaysHowLongItHasTakenInAll(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Sim.Agent.Stop()
		adding := start(t, with(node.Call("ADD", planned(t, node, "web")), "timeout", "6s"))
		testbed.Eventually(t, "a wait of a second", func() bool { return strings.Contains(node.Log(), "msg=waiting") })
		testbed.Must(t, node.Sim.Agent.Start())
		err := wait(adding)
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, "gave up after")

		// A third of the timeout is kept for the undo.
		_, rest, _ := strings.Cut(err.Error(), "gave up after ")
		text, _, _ := strings.Cut(rest, ":")
		if said, _ := time.ParseDuration(text); said < 4*time.Second {
			t.Errorf("an ADD that waited for 4s says: %v", err)
		}
	})
}

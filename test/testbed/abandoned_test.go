package testbed_test

import (
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestAwaitAbandonedOutlastsAKilledCallsRequest(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		web := node.MustPod(t, "web")
		release := make(chan struct{})
		node.Sim.Agent.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", "/port") {
				fault.Until = release
			}
			return fault
		})
		add, err := node.Call("ADD", web).Start()
		testbed.Must(t, err)
		testbed.Eventually(t, "the POST", func() bool { return node.Sim.Agent.Count("POST", "/port") > 0 })
		add.Kill()

		time.AfterFunc(200*time.Millisecond, func() { close(release) })
		node.AwaitAbandoned(t)
		testbed.AssertSame(t, "the agent's ports", 1, len(node.Sim.Agent.Ports()))
	})
}

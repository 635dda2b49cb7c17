package integration

import (
	"testing"
	"time"

	"github.com/opencontrail/cni/internal/nodestatus"
	"github.com/opencontrail/cni/test/testbed"
)

func TestStatusSumsASoundNodeUp(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		attach(t, node, "web")
		attach(t, node, "db")
		leavePendingDelete(t, node, attach(t, node, "old"))
		assertUnchanged(t, node, func() {
			s := byHandJSON[nodestatus.Status](t, 0, "status")
			if s.Ports != 2 || s.PendingDeletes != 1 || s.Version == "" || s.Agent == "" || s.ControlNode == "" || s.Unseen != nil {
				t.Errorf("want two ports, one pending delete and every value, got %+v", s)
			}
			testbed.AssertSays(t, byHand(t, 0, "--version").Stdout, s.Version)
			testbed.AssertSays(t, byHand(t, 0, "status").Stdout, s.Agent, s.ControlNode, "Ports:            2")
		})
	}, oldestAndNewest...)
}

func TestStatusFailsOnWhatHurtsPodsAndSaysWhatItCannotSee(t *testing.T) {
	type state struct {
		cause  damage
		status int
		says   []string
	}
	eachCase(t, map[string]state{
		"no agent": {
			func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) { node.Sim.Agent.Stop() },
			1, []string{"Agent:            -", "Ports:            1", "check that the vRouter agent runs"},
		},
		"no control node": {
			func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) { node.Sim.Agent.SetControlNode(false) },
			1, []string{"Control node:     -", "FAIL  the agent is connected to no control node"},
		},
		"no introspect": {
			func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) { node.Sim.Agent.Introspect.Stop() },
			0, []string{"Control node:     -", "?     neither the control node"},
		},
		"a damaged port": {removePortFile, 1, []string{"FAIL  1 of 1 ports differ"}},
		"an old pending delete": {
			func(t *testing.T, node *testbed.Node, web *testbed.Sandbox) {
				leavePendingDelete(t, node, web)
				testbed.SetAge(t, pendingDir+"/*", 3*time.Hour)
			},
			1, []string{"Pending deletes:  1", "FAIL  a delete has been pending for 3h"},
		},
	}, func(t *testing.T, node *testbed.Node, s state) {
		s.cause(t, node, attach(t, node, "web"))
		testbed.AssertSays(t, byHand(t, s.status, "status").Stdout, s.says...)
	})
}

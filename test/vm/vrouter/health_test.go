//go:build vrouter

package vrouter

import (
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestDeadPortIsReported(t *testing.T) {
	begin(t)
	web, added := runningPod(t)
	testbed.Must(t, node.Check(web, added))
	command(t, 0, "ports")

	instance := routingInstanceOf(t, web.VMI())
	testbed.Must(t, node.Sim.DropRef(web.VMI(), instance))
	awaitState(t, web.VMI(), "vrf-null")
	web.AssertCannotReach(t, web.Gateways()...)
	testbed.AssertCNIError(t, node.Check(web, added), testbed.CodeDrifted, "vrf-null")
	for _, name := range []string{"ports", "doctor"} {
		if out := command(t, 1, name); !strings.Contains(out, "vrf-null") {
			t.Errorf("%s does not give the agent's reason, vrf-null", name)
		}
	}

	testbed.Must(t, node.Sim.SetRef(web.VMI(), instance))
	awaitState(t, web.VMI(), "Active")
	testbed.Must(t, node.Check(web, added))
}

func routingInstanceOf(t *testing.T, vmi string) string {
	t.Helper()
	documents := node.Sim.Documents()
	for id := range documents[vmi].Refs {
		if documents[id].Type == "routing-instance" {
			return id
		}
	}
	t.Fatalf("VMI %s has no routing instance", vmi)
	return ""
}

func TestDoctorMissesTheControlNode(t *testing.T) {
	begin(t)
	web, _ := runningPod(t)
	command(t, 0, "doctor")

	control.Stop()
	t.Cleanup(func() {
		testbed.Must(t, control.Start())
		await(t, "the agent connects again", connected)
	})
	await(t, "the agent misses its control node", func() bool { return !connected() })
	if out := command(t, 1, "doctor"); !regexp.MustCompile(`FAIL.*control node`).MatchString(out) {
		t.Error("doctor does not blame the control node")
	}
	web.AssertReaches(t, web.Gateways()...)
}

// command runs the plugin as an operator does, and wants this exit status.
func command(t *testing.T, status int, name string) string {
	t.Helper()
	out := testbed.MustExecute(t, testbed.Command(node.Plugin(), name))
	t.Log(out)
	out.AssertStatus(t, status)
	return out.Output()
}

//go:build vrouter

package vrouter

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestDeadPortIsReported(t *testing.T) {
	begin(t)
	assertDeadPortIsReported(t)
}

func assertDeadPortIsReported(t *testing.T) {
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

func TestLostControlNodeIsReported(t *testing.T) {
	begin(t)
	web, _ := runningPod(t)
	testbed.AssertSays(t, command(t, 0, "doctor"), "connected to control node")
	monitor, err := testbed.StartMonitor(time.Second)
	testbed.Must(t, err)
	defer monitor.Kill()
	awaitReadiness(t, monitor, http.StatusOK)

	control.Stop()
	t.Cleanup(func() {
		testbed.Must(t, control.Start())
		await(t, "the agent connects again", connected)
	})
	await(t, "the agent misses its control node", func() bool { return !connected() })
	if out := command(t, 1, "doctor"); !regexp.MustCompile(`FAIL.*control node`).MatchString(out) {
		t.Error("doctor does not blame the control node")
	}
	testbed.AssertSays(t, awaitReadiness(t, monitor, http.StatusServiceUnavailable), "control node")
	web.AssertReaches(t, web.Gateways()...)
}

// awaitReadiness returns the monitor's /readyz, once that has this status.
func awaitReadiness(t *testing.T, monitor *testbed.RunningMonitor, want int) (page string) {
	t.Helper()
	await(t, fmt.Sprint("/readyz gives ", want), func() bool {
		status, body, err := monitor.Get("/readyz")
		testbed.Must(t, err)
		page = body
		return status == want
	})
	return page
}

func TestDeadGatewayFailsAdd(t *testing.T) {
	const timeout = 10 * time.Second
	for _, mode := range []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3} {
		t.Run(string(mode), func(t *testing.T) {
			begin(t)
			patient := node.Config
			web := newPod(t, on(networksIn(mode).dualStack))
			await(t, "the manager has made the VMI", func() bool { return node.Sim.Documents()[web.VMI()].UUID != "" })
			instance := routingInstanceOf(t, web.VMI())
			testbed.Must(t, node.Sim.DropRef(web.VMI(), instance))

			node.Configure(t, patient.With("timeout", timeout.String()))
			start := time.Now()
			_, err := node.Add(web)
			took := time.Since(start)
			t.Logf("after %s: %v", took, err)
			testbed.AssertCNIError(t, err, types.ErrTryAgainLater, "gateway", "vrf-null")
			if took < timeout/2 || took > timeout*5/4 {
				t.Errorf("ADD gave up after %s, with a deadline of %s", took, timeout)
			}
			node.AssertClean(t)

			node.Configure(t, patient)
			testbed.Must(t, node.Sim.SetRef(web.VMI(), instance))
			node.MustAdd(t, web)
			web.AssertReaches(t, web.Gateways()...)
		})
	}
}

// command runs the plugin as an operator does, and wants this exit status.
func command(t *testing.T, status int, name string) string {
	t.Helper()
	out := testbed.MustExecute(t, testbed.Command(node.Plugin(), name))
	t.Log(out)
	out.AssertStatus(t, status)
	return out.Output()
}

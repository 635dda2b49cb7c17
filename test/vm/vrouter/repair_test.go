//go:build vrouter

package vrouter

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/testbed"
)

func TestMonitorRepairs(t *testing.T) {
	api := wire.NewClient(agentAddress)
	for name, harm := range map[string]func(*testing.T, wire.Port){
		"a port lost to a late DELETE": func(t *testing.T, port wire.Port) { testbed.Must(t, api.DeletePort(t.Context(), port.ID)) },
		"a port lost in a restart": func(t *testing.T, port wire.Port) {
			testbed.Must(t, agent.kill())
			testbed.Must(t, os.Remove(filepath.Join(testbed.PortsDir, port.ID)))
			testbed.Must(t, agent.start())
		},
		"a wedged port": wedge,
	} {
		t.Run(name, func(t *testing.T) {
			begin(t)
			neighbour, _ := runningPod(t)
			web, added := runningPod(t)
			link, err := web.HostLink("eth0")
			testbed.Must(t, err)
			harm(t, portFor(t, web, link.Attrs().Name))
			await(t, "the pod is cut off", func() bool { // the agent answers a DELETE before it serves it
				return web.PingUntilAnswered(web.Gateways()[0], time.Second) != nil
			})
			web.AssertCannotReach(t, web.Gateways()[0])

			monitor, err := testbed.StartMonitor(2 * time.Second)
			testbed.Must(t, err)
			defer monitor.Kill()
			await(t, "the monitor has both ports well", func() bool { return monitor.Metric(`opencontrail_ports{state="ok"}`) == 2 })
			t.Logf("the monitor's log:\n%s", monitor.Log())
			web.AssertRecovers(t, neighbour.IPs()...)
			testbed.Must(t, node.Check(web, added))
			if repairs := monitor.Metric("opencontrail_repairs_total"); !(repairs >= 1) {
				t.Errorf("the monitor counts %v repairs", repairs)
			}
		})
	}
}

package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var (
	totalSteps = flag.Int("steps", 540, "the number of steps, shared among the nodes")
	modelSeed  = flag.Uint64("seed", 1, "fixes the steps, though not the moment at which a kill lands")
)

const (
	modelNetwork = "default-domain:default-project:pods"
	sideNetwork  = "default-domain:default-project:side"
	shownSteps   = 25
)

// slowAgent makes a POST that closely follows a DELETE wedge the port.
var slowAgent = contrailsim.Timing{Subscribe: 5 * time.Millisecond, Activate: 5 * time.Millisecond, Delete: 25 * time.Millisecond, Linger: 60 * time.Millisecond}

var modelNodes = []struct {
	name         string
	release      contrailsim.Release
	timing       contrailsim.Timing
	standalone   bool
	noIntrospect bool
}{
	{name: "4.1-slow", release: contrailsim.R41, timing: slowAgent},
	{name: "2008-slow", release: contrailsim.R2008, timing: slowAgent},
	{name: "standalone-2008-slow", release: contrailsim.R2008, timing: slowAgent, standalone: true},
	{name: "3.2", release: contrailsim.R32},
	{name: "5.1", release: contrailsim.R51},
	{name: "2008", release: contrailsim.R2008},
	{name: "standalone-3.2", release: contrailsim.R32, standalone: true},
	{name: "2008-slow-no-introspect", release: contrailsim.R2008, timing: slowAgent, noIntrospect: true},
	{name: "standalone-2008-slow-no-introspect", release: contrailsim.R2008, timing: slowAgent, standalone: true, noIntrospect: true},
}

// TestModel plays a container runtime on a bad day: it sends the real plugin a seeded
// random sequence of calls, accidents and changes of config, state folder and speed,
// and compares the node with a model after each of them.
func TestModel(t *testing.T) {
	t.Parallel()
	for i, kind := range modelNodes {
		t.Run(kind.name, func(t *testing.T) {
			t.Parallel()
			sim := contrailsim.Options{Release: kind.release, Timing: kind.timing, Networks: []contrailsim.Network{
				{Name: modelNetwork, Subnets: contrailsim.Subnets("10.32.0.0/24")},
				{Name: sideNetwork, Subnets: contrailsim.Subnets("10.33.0.0/24")},
			}}
			testbed.Run(t, testbed.Options{Sim: sim}, func(node *testbed.Node) {
				docker, err := node.ServeDocker()
				testbed.Must(t, err)
				defer docker.Close()
				node.Configure(t, node.Config.With("timeout", "20s"))
				if kind.standalone {
					node.Configure(t, node.Config.With("network", modelNetwork))
				}
				if kind.noIntrospect {
					node.Configure(t, node.Config.With("vrouter.introspect", "off"))
				}
				stop := shortenLinger()
				defer stop()
				m := &model{t: t, node: node, standalone: kind.standalone, timing: kind.timing, rand: rand.New(rand.NewPCG(*modelSeed, uint64(i))), took: map[string]time.Duration{}}
				m.settings = modelSettings{name: networkNames[0], mtu: 1500, stateDir: testbed.StateDir}
				m.folders, m.installedFolder = []string{testbed.StateDir}, testbed.StateDir
				m.play((*totalSteps + i) / len(modelNodes))
			})
		})
	}
}

func (m *model) play(count int) {
	defer killMonitor(m)
	defer func() {
		if m.t.Failed() {
			m.t.Logf("repeat with: go test ./test/integration -run '^%s$' -seed %d -steps %d\nthe last steps:\n%s",
				m.t.Name(), *modelSeed, *totalSteps, strings.Join(m.history[max(0, len(m.history)-shownSteps):], "\n"))
			m.t.Logf("the agent's ports: %+v", m.node.Sim.Agent.Ports())
			if m.monitor != nil {
				m.t.Logf("the monitor's log:\n%s", m.monitor.Log())
			}
		}
	}()
	var deck []modelStep
	for _, s := range modelSteps {
		for range s.weight {
			deck = append(deck, s)
		}
	}
	for len(m.history) < count {
		if s := pick(m, deck); s.when == nil || s.when(m) {
			m.take(s)
		}
	}
	m.take(modelStep{name: "the end", do: drain})
	m.t.Logf("seed %d: %d steps, %d calls, %d killed while running, %d pings", *modelSeed, count, m.calls, m.kills, m.pings)
}

func (m *model) take(s modelStep) {
	m.history = append(m.history, fmt.Sprintf("%5d %s:", len(m.history)+1, s.name))
	s.do(m)
	m.assertTraffic()
	m.evict()
}

// note adds a detail to the current step's line in the history.
func (m *model) note(format string, args ...any) {
	m.history[len(m.history)-1] += " " + fmt.Sprintf(format, args...) + ";"
}

// assertTraffic has each live sandbox reach its gateways and the one that was
// attached before it. In that direction, no ARP entry for a reused address is stale.
func (m *model) assertTraffic() {
	live := m.where(isLive)
	for i, s := range live {
		for _, ip := range s.result.IPs {
			s.AssertReaches(m.t, addrOf(ip.Gateway))
			m.pings++
		}
		if i > 0 {
			s.AssertReaches(m.t, addrOf(live[i-1].result.IPs[0].Address.IP))
			m.pings++
		}
	}
}

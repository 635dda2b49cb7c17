package integration

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

const (
	monitorInterval = 100 * time.Millisecond
	repairsMetric   = "opencontrail_repairs_total"
)

type monitor struct {
	*testbed.RunningMonitor
	t *testing.T
}

func startMonitor(t *testing.T, flags ...string) monitor {
	t.Helper()
	m, err := testbed.StartMonitor(monitorInterval, flags...)
	testbed.Must(t, err)
	t.Cleanup(func() {
		m.Kill()
		if t.Failed() {
			t.Logf("the monitor's log:\n%s", m.Log())
		}
	})
	return monitor{m, t}
}

func portsMetric(state string) string { return fmt.Sprintf("opencontrail_ports{state=%q}", state) }

func (m monitor) await(series string, want float64) {
	m.t.Helper()
	testbed.Eventually(m.t, fmt.Sprint(series, " to be ", want), func() bool { return m.Metric(series) == want })
}

func (m monitor) awaitLog(parts ...string) {
	m.t.Helper()
	testbed.Eventually(m.t, fmt.Sprintf("a log line with %q", parts), func() bool {
		return slices.ContainsFunc(strings.Split(m.Log(), "\n"), func(line string) bool {
			return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) })
		})
	})
}

func (m monitor) assertPage(path string, want int, text string) {
	m.t.Helper()
	if status, body, err := m.Get(path); status != want || !strings.Contains(body, text) {
		m.t.Errorf("%s gives %d %q (%v); want %d with %q", path, status, body, err, want, text)
	}
}

// awaitPasses returns once that many more passes have begun, each of which pings the agent.
func awaitPasses(t *testing.T, node *testbed.Node, count int) {
	t.Helper()
	begun := func() int { return node.Sim.Agent.Count("GET", "/port/0bad0bad") }
	want := begun() + count
	testbed.Eventually(t, "the monitor's passes", func() bool { return begun() >= want })
}

// attachWith makes a pod or, for a config with "network", a standalone container.
func attachWith(t *testing.T, node *testbed.Node, name string, config testbed.Config) (s *testbed.Sandbox, portFile string) {
	t.Helper()
	if strings.Contains(config.String(), `"network"`) {
		s = newContainer(t, node)
	} else {
		s = node.MustPod(t, name)
	}
	// The node has that config only for now, so the monitor has to go by the record.
	testbed.Must(t, node.RunConfigured(t, node.Call("ADD", s), config))
	return s, filepath.Join(testbed.PortsDir, agentPortOf(t, node, s).VMI)
}

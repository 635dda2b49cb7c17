// Package monitor_test runs the real monitor, with no capabilities, beside the real plugin.
package monitor_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	interval   = 100 * time.Millisecond
	podNetwork = "default-domain:default-project:pod-network"
	repairs    = "opencontrail_repairs_total"
)

var must = testbed.Must

func onNode(t *testing.T, body func(*testbed.Node)) {
	t.Helper()
	t.Parallel()
	testbed.Run(t, testbed.Options{}, body)
}

func eachCase[Case any](t *testing.T, cases map[string]Case, body func(*testing.T, *testbed.Node, Case)) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { onNode(t, func(node *testbed.Node) { body(t, node, c) }) })
	}
}

type monitor struct {
	*testbed.RunningMonitor
	t *testing.T
}

func startMonitor(t *testing.T) monitor {
	t.Helper()
	m, err := testbed.StartMonitor(interval)
	must(t, err)
	t.Cleanup(func() {
		if m.Kill(); t.Failed() {
			t.Logf("the monitor's log:\n%s", m.Log())
		}
	})
	return monitor{m, t}
}

func ports(state string) string { return fmt.Sprintf("opencontrail_ports{state=%q}", state) }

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

// attach makes a pod or, for a config with "network", a standalone container.
func attach(t *testing.T, node *testbed.Node, name string, config testbed.Config) (s *testbed.Sandbox, portFile string) {
	t.Helper()
	if strings.Contains(config.String(), `"network"`) {
		s = node.MustSandbox(t, contrailsim.Pod{})
	} else {
		s = node.MustPod(t, name)
	}
	// The node has that config only for now, so the monitor has to go by the record.
	node.ReplaceInstalled(t, config)
	defer node.ReplaceInstalled(t, node.Config)
	add := node.Call("ADD", s)
	add.Config = config
	_, err := add.Run()
	must(t, err)
	return s, filepath.Join(testbed.PortsDir, portOf(t, node, s).VMI)
}

func portOf(t *testing.T, node *testbed.Node, s *testbed.Sandbox) contrailsim.Port {
	t.Helper()
	link, err := s.HostLink("eth0")
	must(t, err)
	for _, port := range node.Sim.Agent.Ports() {
		if port.Link == link.Attrs().Name {
			return port
		}
	}
	return contrailsim.Port{}
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// tellAgent sends a request as another program on the node would.
func tellAgent(t *testing.T, node *testbed.Node, method, path, body string) {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+node.Sim.Agent.Addr()+path, strings.NewReader(body))
	must(t, err)
	reply, err := http.DefaultClient.Do(request)
	must(t, err)
	must(t, reply.Body.Close())
}

func assertOnlyRead(t *testing.T, node *testbed.Node) {
	t.Helper()
	for _, r := range slices.Concat(node.Sim.Agent.Requests(), node.Sim.API.Requests()) {
		if r.Method != http.MethodGet {
			t.Errorf("Contrail was sent %s %s", r.Method, r.Path)
		}
	}
}

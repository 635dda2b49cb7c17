package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func callsMetric(verb string, code int) string {
	return fmt.Sprintf(`opencontrail_calls_total{code="%d",verb=%q}`, code, verb)
}

func TestCallsAreCountedAndFailuresLogged(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		m := startMonitor(t)
		m.await(callsMetric("ADD", 11), 0)
		web := node.MustPod(t, "web")
		testbed.Must(t, node.Check(web, node.MustAdd(t, web)))
		testbed.Must(t, node.Del(web))
		unknown := node.Call("ADD", node.MustSandbox(t, contrailsim.Pod{Namespace: "demo", Name: "unknown"}))
		unknown.Config = node.Config.With("timeout", shortTimeout)
		_, err := unknown.Run()
		testbed.AssertCNIError(t, err, testbed.CodeTryLater)
		unknown.Config = node.Config.With("mtu", 7)
		_, err = unknown.Run()
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig)

		for _, series := range []string{callsMetric("ADD", 0), callsMetric("CHECK", 0), callsMetric("DEL", 0), callsMetric("ADD", 11), callsMetric("ADD", 7)} {
			m.await(series, 1)
		}
		m.await(`opencontrail_call_duration_seconds_count{verb="ADD"}`, 3)
		if took := m.Metric(`opencontrail_call_duration_seconds_sum{verb="ADD"}`); took < 2 {
			t.Errorf("three ADDs, one of which timed out, took %v s", took)
		}
		m.awaitLog("a call failed", "verb=ADD", "code=11", "demo/unknown", "has no config")
		if _, page, err := m.Get("/metrics"); err != nil || strings.Contains(page, "demo") || strings.Contains(page, web.ContainerID[:12]) {
			t.Errorf("a label names a pod (%v):\n%s", err, page)
		}
	})
}

func TestStoppedMonitorHoldsUpNoCall(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.Must(t, os.WriteFile("/proc/sys/net/unix/max_dgram_qlen", []byte("2"), 0))
		m := startMonitor(t)
		testbed.Must(t, m.Process.Signal(syscall.SIGSTOP))
		for i := range 5 {
			s, _ := attachWith(t, node, fmt.Sprint("web-", i), node.Config)
			testbed.Must(t, node.Del(s))
		}
		testbed.Must(t, m.Process.Signal(syscall.SIGCONT))
		m.await(callsMetric("ADD", 0), 2) // its queue was full after three calls
		node.AssertClean(t)
	})
}

func TestMonitorDoesTheHousekeeping(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		standalone := node.Config.With("network", podNetwork)
		lost, _ := attachWith(t, node, "lost", node.Config)
		gone, _ := attachWith(t, node, "", standalone)
		node.Sim.API.SetHook(always(contrailsim.Fault{Status: 503}))
		testbed.Must(t, node.Del(gone))
		testbed.Must(t, lost.Destroy())

		m := startMonitor(t)
		m.awaitLog("removed", "demo/lost")
		m.await("opencontrail_pending_deletes", 1)
		testbed.Eventually(t, "the pending delete to age", func() bool { return m.Metric("opencontrail_oldest_pending_delete_seconds") > 0.3 })

		// While the monitor has just run, a DEL leaves the pending delete to it.
		testbed.Must(t, m.Process.Signal(syscall.SIGSTOP))
		node.Sim.API.SetHook(nil)
		unrelated := newContainer(t, node)
		testbed.Must(t, node.Del(unrelated))
		if pending, _ := filepath.Glob(pendingDir + "/*"); len(pending) != 1 {
			t.Errorf("a DEL did the monitor's work; pending: %q", pending)
		}
		testbed.Must(t, m.Process.Signal(syscall.SIGCONT))
		m.await("opencontrail_pending_deletes", 0)
		node.AssertClean(t)
	})
}

func TestCallsTakeTheHousekeepingBackFromAMonitorThatHasGone(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, _ := attachWith(t, node, "web", node.Config)
		testbed.Must(t, os.RemoveAll(testbed.RunDir))
		m := startMonitor(t)
		testbed.Eventually(t, "the monitor's mark", func() bool { return testbed.SetAge(t, testbed.PassMarks, 0) == 1 })
		m.Kill()
		testbed.Must(t, errors.Join(s.Destroy(), delUnknown(node)))
		if !exists(recordFile(s)) {
			t.Error("a DEL has made a pass right after the monitor's")
		}
		housekeep(t, node)
		node.AssertClean(t)
	})
}

func TestReadyFollowsWhetherAnAddCouldWork(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		const config = configFile
		testbed.Must(t, os.Remove(config))
		m := startMonitor(t)
		m.assertPage("/readyz", 503, "has no config")
		testbed.Must(t, os.WriteFile(config, node.Config.With("mtu", 7), 0o644))
		m.assertPage("/readyz", 503, "mtu")
		testbed.Must(t, os.WriteFile(config, node.Config, 0o644))
		m.assertPage("/readyz", 200, "ok")
		m.await("opencontrail_agent_up", 1)

		node.Sim.Agent.Introspect.Stop()
		m.assertPage("/readyz", 200, "ok")
		node.Sim.Agent.Stop()
		m.assertPage("/readyz", 503, "127.0.0.1:9091")
		m.await("opencontrail_agent_up", 0)
		m.awaitLog("problem", "127.0.0.1:9091")
		m.assertPage("/healthz", 200, "ok")

		node.Sim.Agent.SetControlNode(false)
		testbed.Must(t, node.Sim.Agent.Start())
		m.assertPage("/readyz", 503, "no control node")
		node.Sim.Agent.SetControlNode(true)
		testbed.Must(t, os.WriteFile(config, node.Config.With("lookup", "apiserver"), 0o644))
		node.Sim.API.Stop()
		m.assertPage("/readyz", 503, testbed.APIAddress)
	})
}

func TestStuckPassIsUnhealthy(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, _ := attachWith(t, node, "web", node.Config)
		record := recordFile(s)
		testbed.Must(t, os.Remove(record))
		testbed.Must(t, syscall.Mkfifo(record, 0o644)) // opening it hangs, as on a disk that has stopped
		m := startMonitor(t)
		m.assertPage("/healthz", 200, "ok")
		time.Sleep(46 * time.Second)
		m.assertPage("/healthz", 503, "stuck")
	})
}

func TestPodWhoseRecordCannotBeSeenIsUnknown(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attachWith(t, node, "web", node.Config)
		attachWith(t, node, "db", node.Config.With("state-dir", "/var/lib/other"))
		testbed.Must(t, os.Rename("/var/lib/other", "/var/lib/unmounted"))
		m := startMonitor(t)
		m.await(portsMetric("unknown"), 1)
		m.await(portsMetric("ok"), 1)
		m.awaitLog("cannot be looked after: 1", "/var/lib/other")
	})
}

func TestMonitorNamesAPodWhoseAgentIsDown(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		node.Sim.Agent.Stop()
		m := startMonitor(t)
		m.awaitLog("cannot be looked after: 1, such as that of demo/web")
		m.awaitLog(node.Sim.Agent.Addr() + ": probe: unreachable")
	})
}

func TestReadyGoesByAddsRightsAndNotTheMonitors(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attachWith(t, node, "web", node.Config)
		testbed.Must(t, os.Chmod(testbed.PortsDir, 0o555))
		m := startMonitor(t)
		m.assertPage("/readyz", 200, "ok")
		attachWith(t, node, "db", node.Config)

		testbed.Must(t, syscall.Mount("tmpfs", testbed.PortsDir, "tmpfs", syscall.MS_RDONLY, ""))
		m.assertPage("/readyz", 503, "read-only")
	})
}

func TestReadyLeavesNoConnectionOpen(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		m := startMonitor(t)
		for range 300 {
			m.assertPage("/readyz", 200, "ok")
		}
		if open := m.Metric("process_open_fds"); !(open < 30) {
			t.Errorf("the monitor has %v descriptors", open)
		}
	})
}

func TestMonitorClearsAContainerWithNoRecordBesideAKubernetesConfig(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		standalone := caller{node, node.Config.Set("name", "blue").With("network", podNetwork)}
		testbed.Must(t, node.WriteConfig("20-blue.conf", standalone.config))
		node.Configure(t, node.Config.With("apiserver", nil))
		c := newContainer(t, node)
		mustRun(t, standalone.call("ADD", c))
		testbed.Must(t, errors.Join(os.RemoveAll(recordsDir), c.Destroy()))

		startMonitor(t).awaitLog("removed", "neither a record nor a link")
		node.AssertClean(t)
	})
}

package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// monitorInterval is the monitor's default.
const monitorInterval = 45 * time.Second

// monitorCost is what the monitor takes on a healthy node.
type monitorCost struct {
	pods             int
	coreShare, peak  float64 // percent, and MB
	requests, atMost int     // to the agent: in a pass, and in its busiest second
}

// askEvery has the chart's periods for the probes. The scrapes come three times as often as
// the Prometheus Operator's 30 s. Each period is a multiple of that of /readyz.
var askEvery = map[string]time.Duration{"/readyz": 5 * time.Second, "/healthz": 10 * time.Second, "/metrics": 10 * time.Second}

// measureMonitor runs the monitor for two passes, with per-pod metrics.
func (b *bench) measureMonitor(r *results, pods int) error {
	progress("the monitor beside %d pods, for %v", pods, 2*monitorInterval)
	b.node.Sim.Agent.ClearRequests()
	b.node.Sim.Agent.Introspect.ClearRequests()
	start := time.Now()
	monitor, err := testbed.StartMonitor(monitorInterval, "--per-pod-metrics")
	if err != nil {
		return err
	}
	defer monitor.Kill()
	if err := askUntil(monitor, start.Add(2*monitorInterval-time.Second)); err != nil {
		return err
	}
	if err := verifyMetrics(monitor, pods); err != nil {
		return fmt.Errorf("%w; its log:\n%s", err, monitor.Log())
	}
	r.monitor = monitorCost{pods: pods, coreShare: 100 * monitor.Metric("process_cpu_seconds_total") / time.Since(start).Seconds()}
	perSecond := map[int64]int{}
	for _, request := range slices.Concat(b.node.Sim.Agent.Requests(), b.node.Sim.Agent.Introspect.Requests()) {
		perSecond[request.Time.Unix()]++
		r.monitor.requests++
		r.monitor.atMost = max(r.monitor.atMost, perSecond[request.Time.Unix()])
	}
	r.monitor.requests /= 2
	r.monitor.peak, err = testbed.PeakMemory(monitor.Process.Pid)
	return err
}

// askUntil does what the kubelet and Prometheus would.
func askUntil(monitor *testbed.RunningMonitor, end time.Time) error {
	step := askEvery["/readyz"]
	for elapsed := time.Duration(0); time.Now().Before(end); elapsed += step {
		for path, period := range askEvery {
			if elapsed%period != 0 {
				continue
			}
			if status, body, err := monitor.Get(path); status != http.StatusOK {
				return errors.Join(err, fmt.Errorf("the monitor's %s: %d %s", path, status, body))
			}
		}
		time.Sleep(min(step, time.Until(end)))
	}
	return nil
}

// verifyMetrics keeps the monitor from looking cheap by not doing the work.
func verifyMetrics(monitor *testbed.RunningMonitor, pods int) error {
	_, page, err := monitor.Get("/metrics")
	if err != nil {
		return err
	}
	for text, want := range map[string]int{
		fmt.Sprintf(`opencontrail_ports{state="ok"} %d`+"\n", pods): 1,
		`opencontrail_pod_bytes_total{direction="sent"`:             pods,
		testbed.DropsSeries("flow_action_drop"):                     1,
	} {
		if got := strings.Count(page, text); got != want {
			return fmt.Errorf("the monitor's metrics have %q %d times, and not %d", text, got, want)
		}
	}
	return nil
}

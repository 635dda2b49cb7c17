package main

import (
	"errors"
	"fmt"
	"os"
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

// watch runs the monitor for two passes, with a scrape and both probes every ten seconds.
func (b *bench) watch(r *results, pods int) error {
	progress("the monitor beside %d pods, for %v", pods, 2*monitorInterval)
	b.node.Sim.Agent.ClearRequests()
	b.node.Sim.Agent.Introspect.ClearRequests()
	start := time.Now()
	monitor, err := testbed.StartMonitor(monitorInterval)
	if err != nil {
		return err
	}
	defer monitor.Kill()
	for end := start.Add(2*monitorInterval - time.Second); time.Now().Before(end); time.Sleep(min(10*time.Second, time.Until(end))) {
		for _, path := range []string{"/metrics", "/healthz", "/readyz"} {
			if status, body, err := monitor.Get(path); status != 200 {
				return errors.Join(err, fmt.Errorf("the monitor's %s: %d %s", path, status, body))
			}
		}
	}
	if well := monitor.Metric(`opencontrail_ports{state="ok"}`); well != float64(pods) {
		return fmt.Errorf("the monitor finds %v of %d ports well:\n%s", well, pods, monitor.Log())
	}
	r.monitor = monitorCost{pods: pods, coreShare: 100 * monitor.Metric("process_cpu_seconds_total") / time.Since(start).Seconds()}
	perSecond := map[int64]int{}
	for _, request := range slices.Concat(b.node.Sim.Agent.Requests(), b.node.Sim.Agent.Introspect.Requests()) {
		perSecond[request.Time.Unix()]++
		r.monitor.requests, r.monitor.atMost = r.monitor.requests+1, max(r.monitor.atMost, perSecond[request.Time.Unix()])
	}
	r.monitor.requests /= 2
	r.monitor.peak, err = peakOf(monitor.Process.Pid)
	return err
}

// peakOf returns a process's peak resident size in MB.
func peakOf(pid int) (float64, error) {
	status, readErr := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, scanErr := fmt.Sscan(line, &kibibytes)
	return kibibytes * 1024 / 1e6, errors.Join(readErr, scanErr)
}

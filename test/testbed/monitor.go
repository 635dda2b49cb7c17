package testbed

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

const monitorLog = "/run/testbed/monitor.log"

// RunningMonitor is the real monitor, on its default address.
type RunningMonitor struct{ Process *os.Process }

// StartMonitor returns once the monitor serves. It has no capabilities.
func StartMonitor(interval time.Duration, flags ...string) (*RunningMonitor, error) {
	cmd := exec.Command(Monitor, append([]string{"--interval", interval.String()}, flags...)...)
	cmd.Env = []string{}
	return StartMonitorCommand(cmd)
}

// StartMonitorCommand is StartMonitor for a command that the test has prepared.
func StartMonitorCommand(cmd *exec.Cmd) (*RunningMonitor, error) {
	log, err := os.Create(monitorLog)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := StartWithoutCapabilities(cmd); err != nil {
		return nil, err
	}
	m := &RunningMonitor{cmd.Process}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if _, _, err = m.Get("/healthz"); err == nil {
			return m, nil
		}
	}
	m.Kill()
	return nil, fmt.Errorf("the monitor does not serve: %w\n%s", err, m.Log())
}

// Kill ends the monitor, waits for that, and reports whether it was still running.
func (m *RunningMonitor) Kill() bool {
	_ = m.Process.Kill() // it may have ended already
	state, err := m.Process.Wait()
	return err == nil && !state.Exited()
}

// Log returns what the monitor has printed.
func (*RunningMonitor) Log() string {
	data, _ := os.ReadFile(monitorLog)
	return string(data)
}

// Get reads one of the monitor's pages.
func (*RunningMonitor) Get(path string) (status int, body string, err error) {
	reply, err := (&http.Client{Timeout: patience}).Get("http://127.0.0.1:9746" + path)
	if err != nil {
		return 0, "", err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	return reply.StatusCode, string(data), err
}

// Metric returns one series, such as `opencontrail_ports{state="ok"}`, or NaN.
func (m *RunningMonitor) Metric(series string) float64 {
	_, page, _ := m.Get("/metrics")
	for line := range strings.Lines(page) {
		if text, ok := strings.CutPrefix(line, series+" "); ok {
			if value, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
				return value
			}
		}
	}
	return math.NaN()
}

// DropsSeries names the count of vRouter's drops for one reason.
func DropsSeries(reason string) string {
	return fmt.Sprintf("opencontrail_vrouter_drops_total{reason=%q}", reason)
}

// PodSeries names the "packets", "bytes" or "errors" that a pod's eth0 has "sent" or "received".
func PodSeries(s *Sandbox, what, direction string) string {
	const format = `opencontrail_pod_%s_total{direction=%q,interface="eth0",pod_name=%q,pod_namespace=%q}`
	return fmt.Sprintf(format, what, direction, s.Pod.Name, s.Pod.Namespace)
}

// AssertCountsAsThePod waits until the monitor's packets and bytes are those of the pod's own eth0.
func (m *RunningMonitor) AssertCountsAsThePod(t testing.TB, s *Sandbox) {
	t.Helper()
	Eventually(t, "the monitor to count as "+s.String()+" does", func() bool {
		eth0, err := s.Netlink.LinkByName("eth0")
		Must(t, err)
		own := eth0.Attrs().Statistics
		return m.Metric(PodSeries(s, "packets", "sent")) == float64(own.TxPackets) &&
			m.Metric(PodSeries(s, "bytes", "sent")) == float64(own.TxBytes) &&
			m.Metric(PodSeries(s, "packets", "received")) == float64(own.RxPackets) &&
			m.Metric(PodSeries(s, "bytes", "received")) == float64(own.RxBytes)
	})
}

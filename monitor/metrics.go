package main

import (
	"runtime"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/reconcile"
)

type metrics struct {
	registry *prometheus.Registry

	agentUp, pendingDeletes, oldestPending prometheus.Gauge
	controlNodeUp, ports                   *prometheus.GaugeVec
	repairs                                prometheus.Counter
	calls                                  *prometheus.CounterVec
	durations                              *prometheus.HistogramVec

	drops *dropCollector
	pods  *podCollector
}

func newMetrics(perPod bool, complain func(subject string, problem error)) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	gauge := func(name, help string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{Name: "opencontrail_" + name, Help: help}
	}
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts(gauge(name, help)) }
	m := &metrics{
		registry:       registry,
		agentUp:        with.NewGauge(gauge("agent_up", "Whether the vRouter agent answers.")),
		controlNodeUp:  with.NewGaugeVec(gauge("control_node_up", "Whether the agent has a control node. Absent if introspect cannot be read."), nil),
		ports:          with.NewGaugeVec(gauge("ports", "Running pods' ports."), []string{"state"}),
		pendingDeletes: with.NewGauge(gauge("pending_deletes", "Removals that Contrail has not confirmed.")),
		oldestPending:  with.NewGauge(gauge("oldest_pending_delete_seconds", "Age of the oldest pending delete that no other object in Contrail holds up, or 0.")),
		repairs:        with.NewCounter(counter("repairs_total", "Times that a running pod's port was repaired.")),
		calls:          with.NewCounterVec(counter("calls_total", "The plugin's calls, by CNI error code; 0 is success."), []string{"verb", "code"}),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "opencontrail_call_duration_seconds", Help: "How long the plugin's calls took.",
			Buckets: []float64{.01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60},
		}, []string{"verb"}),
		drops: &dropCollector{complain: complain},
		pods:  &podCollector{complain: complain},
	}
	registry.MustRegister(m.drops)
	if perPod {
		registry.MustRegister(m.pods)
	}
	buildInfo := with.NewGaugeVec(gauge("build_info", "Always 1. The labels say what the monitor was built from."), []string{"version", "goversion"})
	buildInfo.WithLabelValues(version, runtime.Version()).Set(1)
	m.setPorts(nil)
	// A rate misses the first step of a series that does not start at zero.
	for _, code := range fault.Codes {
		m.calls.WithLabelValues("ADD", codeLabel(code))
	}
	m.calls.WithLabelValues("DEL", "0")
	m.durations.WithLabelValues("ADD")
	return m
}

func codeLabel(code fault.Code) string {
	if !slices.Contains(fault.Codes, code) {
		code = fault.Internal
	}
	return strconv.Itoa(int(code))
}

func (m *metrics) setPorts(outcomes []reconcile.Outcome) {
	counts := map[reconcile.State]float64{}
	for _, o := range outcomes {
		counts[o.State]++
	}
	for _, state := range reconcile.States {
		m.ports.WithLabelValues(string(state)).Set(counts[state])
	}
	m.pods.setPorts(outcomes)
}

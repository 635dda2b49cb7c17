package main

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/runtimeconf"
)

// monitor runs the repair pass and the gc pass in separate goroutines, so that a config API that hangs delays no repair.
type monitor struct {
	options
	log     *slog.Logger
	metrics *metrics

	repairing, cleaning pulse

	mu        sync.Mutex
	stateDirs map[string]bool   // all that were ever seen: one may still hold pending deletes after its last pod
	said      map[string]string // the last complaint on each subject
}

func newMonitor(o options, log *slog.Logger) *monitor {
	m := &monitor{options: o, log: log, stateDirs: map[string]bool{}, said: map[string]string{}}
	m.metrics = newMetrics(o.perPodMetrics, m.complain)
	m.repairing.beat()
	m.cleaning.beat()
	return m
}

// every starts a pass once in each interval.
func (m *monitor) every(ctx context.Context, alive *pulse, pass func(context.Context, []*port.Node)) {
	for ctx.Err() == nil {
		next := time.Now().Add(m.interval)
		if nodes := m.nodes(ctx); nodes != nil {
			pass(ctx, nodes)
		}
		alive.beat()
		_ = poll.Sleep(ctx, time.Until(next))
	}
}

// runtime gives the usual folders while the runtime's config cannot be read.
func (m *monitor) runtime() runtimeconf.Runtime {
	runtime, err := runtimeconf.Find("/")
	m.complain("runtime", err)
	return runtime
}

// nodes reads the configs afresh. Without a valid one, the records still say enough.
func (m *monitor) nodes(ctx context.Context) []*port.Node {
	files := confdir.Ours(m.runtime().ConfDir, m.config, m.confDir)
	m.complain("config", files[0].Err)
	configs := confdir.Valid(files)
	if configs == nil {
		configs = append(configs, netconf.Defaults())
	}
	m.mu.Lock()
	seen := slices.Sorted(maps.Keys(m.stateDirs))
	m.mu.Unlock()
	nodes, err := reconcile.Nodes(ctx, configs, seen, slog.New(slog.DiscardHandler))
	m.complain("links", err)
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range nodes {
		m.stateDirs[n.Config.StateDir] = true
	}
	return nodes
}

// complain logs a problem when it begins or changes, and not at every pass.
func (m *monitor) complain(subject string, problem error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.said) > 4096 { // an attachment that is removed while it has a problem is never reported well again
		clear(m.said)
	}
	last, had := m.said[subject]
	switch {
	case problem == nil && had:
		delete(m.said, subject)
		m.log.Info("well again", "subject", subject)
	case problem != nil && last != fault.Message(problem):
		m.said[subject] = fault.Message(problem)
		m.log.Warn("problem", "subject", subject, "error", m.said[subject])
	}
}

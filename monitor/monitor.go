package main

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
)

// monitor runs two passes apart, so that a config API that hangs delays no repair.
type monitor struct {
	options
	log     *slog.Logger
	metrics *metrics

	repairing, cleaning pulse
	repairer            attach.Repairer

	mu        sync.Mutex
	stateDirs map[string]bool   // all that were ever seen: one may still hold pending deletes after its last pod
	said      map[string]string // the last complaint on each subject
}

func newMonitor(o options, log *slog.Logger) *monitor {
	m := &monitor{options: o, log: log, metrics: newMetrics(), stateDirs: map[string]bool{}, said: map[string]string{}}
	m.repairing.beat()
	m.cleaning.beat()
	return m
}

// every starts a pass once in each interval, which ends at the given time.
func (m *monitor) every(ctx context.Context, alive *pulse, pass func(context.Context, []*port.Node, time.Time)) {
	for ctx.Err() == nil {
		next := time.Now().Add(m.interval)
		pass(ctx, m.nodes(), next)
		alive.beat()
		_ = poll.Sleep(ctx, time.Until(next))
	}
}

// nodes reads the configs afresh. Without a valid one, the records still say enough.
func (m *monitor) nodes() []*port.Node {
	files := confdir.Ours(m.config, m.confDir)
	m.complain("config", files[0].Err)
	configs := confdir.Valid(files)
	if configs == nil {
		defaults, _ := netconf.ParseLeniently([]byte("{}"))
		configs = append(configs, defaults)
	}
	m.mu.Lock()
	nodes, err := attach.Nodes(configs, slices.Sorted(maps.Keys(m.stateDirs)), slog.New(slog.DiscardHandler))
	for _, n := range nodes {
		m.stateDirs[n.Config.StateDir] = true
	}
	m.mu.Unlock()
	m.complain("links", err)
	return nodes
}

// complain logs a problem when it begins or changes, and not at every pass.
func (m *monitor) complain(subject string, problem error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.said) > 4096 { // subjects that have ended without a last word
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

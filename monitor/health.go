package main

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/opencontrail/cni/internal/fault"
)

// pulse is when a pass last got further.
type pulse struct{ last atomic.Pointer[time.Time] }

func (p *pulse) beat() { p.last.Store(new(time.Now())) }

// longestStep is more than the deadlines between two beats add up to.
const longestStep = 45 * time.Second

// checkHealth fails only if a pass is stuck, as on a disk that hangs. An agent that
// is down is no reason to restart the monitor.
func (m *monitor) checkHealth(context.Context) error {
	for name, p := range map[string]*pulse{"repair": &m.repairing, "clean-up": &m.cleaning} {
		if stuck := time.Since(*p.last.Load()); stuck > m.interval+longestStep {
			return fmt.Errorf("the %s pass has been stuck for %v", name, stuck.Round(time.Second))
		}
	}
	return nil
}

// probe answers 200, or 503 with the reason.
func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := check(r.Context()); err != nil {
			http.Error(w, fault.Message(err), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

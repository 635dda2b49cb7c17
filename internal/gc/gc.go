// Package gc is the one pass over a node: it removes what is stale, and finishes
// the pending deletes. It passes over whatever another call has locked.
package gc

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// Finding is something that no live pod needs.
type Finding struct {
	Kind   string `json:"kind"` // one of the constants below
	Name   string `json:"name"` // an attachment's key, or a port's uuid
	Pod    string `json:"pod,omitempty"`
	Reason string `json:"reason"`
	Err    error  `json:"-"` // why it could not be removed
}

// The kinds of Finding, as the gc command prints them.
const (
	Attachment    = "attachment"
	Port          = "port"
	PendingDelete = "owed delete"
)

// Pass is one look at everything.
type Pass struct {
	*port.Node
	// Valid, unless nil, is the runtime's list of this config's attachments. The others are stale.
	Valid  map[store.Key]bool
	DryRun bool
	// Wait also waits for the pending deletes that other calls are finishing.
	Wait bool
	// Monitor means that the pass recurs, and may lack the rights that ADD and DEL have.
	Monitor bool

	Findings []Finding
	marked   []store.Owner // ports whose pending delete this pass has made
	unjudged bool          // it has kept an attachment whose pod it cannot see
}

// Run goes on past failures, which are in the Findings. It fails if it could not look.
func (p *Pass) Run(ctx context.Context) error {
	if err := p.CheckNotBlind(); err != nil {
		return err
	}
	err := fault.Join(p.removeStale(ctx), p.finishPending(ctx, -1))
	// A monitor takes the housekeeping over, unless it fails where ADD and DEL may not.
	if p.Monitor && err == nil && !p.unjudged &&
		!slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Err != nil && fault.CodeOf(f.Err) != fault.TryLater }) {
		_ = p.Store.MarkPass(store.MonitorPass, p.Now.Boot)
	}
	return fault.Join(err, ctx.Err())
}

// Err is every failure among the Findings.
func (p *Pass) Err() (failures error) {
	for _, finding := range p.Findings {
		failures = fault.Join(failures, finding.Err)
	}
	return failures
}

// Effort says how long Housekeep may take.
type Effort int

const (
	// Brief is for a call that a pod is waiting for.
	Brief Effort = iota
	// Patient gives a slow config API the time to answer.
	Patient
)

// Housekeep is what ADD and DEL do for runtimes that never send GC: they try the
// pending deletes, and look for what is stale if nobody has in the last minute.
// A monitor spares them both.
func Housekeep(ctx context.Context, n *port.Node, effort Effort) {
	if n.Store.PassedLately(store.MonitorPass, n.Now.Boot) {
		return
	}
	limit := time.Second
	if effort == Patient && n.Config.Network != nil {
		limit = 5 * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	p := &Pass{Node: n}
	var err error
	if !n.Store.PassedLately(store.CallPass, n.Now.Boot) {
		err = p.locked(false, func(locks *store.Locks) error {
			if err := cmp.Or(locks.Take(ctx, "gc"), n.CheckNotBlind()); err != nil {
				return err
			}
			return p.removeStale(ctx)
		})
	}
	if err := fault.Join(err, p.finishPending(ctx, 3), p.Err()); err != nil {
		n.Log.Warn("housekeeping is left to a later call", "reason", err)
	}
}

// AllRecorded reports whether a recent pass has found that the store knows every port of ours.
func AllRecorded(n *port.Node) bool {
	lately := func(pass store.Pass) bool { return n.Store.PassedLately(pass, n.Now.Boot) }
	return (lately(store.CallPass) || lately(store.MonitorPass)) && !lately(store.UnrecordedPass)
}

// locked gives work an empty set of locks. A lock that is busy is no failure.
func (p *Pass) locked(wait bool, work func(*store.Locks) error) error {
	locks, err := p.Locks(wait)
	if err != nil {
		return err
	}
	defer locks.Release()
	if err := work(locks); !errors.Is(err, store.ErrBusy) {
		return err
	}
	return nil
}

// finishPending goes in random order, so that a delete that always fails starves no other.
func (p *Pass) finishPending(ctx context.Context, maxFailures int) error {
	ids, err := p.Store.PendingPorts()
	if len(ids) > 0 && err == nil {
		err = p.CheckNotBlind()
	}
	for _, vmi := range shuffled(ids) {
		if err != nil || ctx.Err() != nil || maxFailures == 0 {
			break
		}
		if p.finish(ctx, vmi) != nil {
			maxFailures--
		}
	}
	return err
}

func (p *Pass) finish(ctx context.Context, vmi string) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second) // a server that hangs leaves time for the others
	defer cancel()
	var owner store.Owner
	pending := false
	err := p.locked(p.Wait, func(locks *store.Locks) error {
		if err := locks.Take(ctx, vmi); err != nil {
			return err
		}
		if owner, pending = p.Store.Pending(vmi); p.DryRun {
			return nil
		}
		return p.FinishPending(ctx, vmi)
	})
	if err != nil || pending && !slices.ContainsFunc(p.marked, func(o store.Owner) bool { return o.VMI == vmi }) {
		p.Findings = append(p.Findings, Finding{Kind: PendingDelete, Name: vmi, Reason: "an earlier call could not finish it", Err: err})
	}
	if !p.DryRun && p.Store.Has(owner.Key) { // the call that marked it was cut short
		p.removeIfStale(ctx, owner.Key)
	}
	return err
}

func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

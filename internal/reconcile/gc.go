package reconcile

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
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

// The kinds of Finding, as programs read them.
const (
	StaleAttachment = "attachment"
	StalePort       = "port"
	PendingDelete   = "owed delete"
)

// KindForPeople is the kind in the docs' words.
func (f Finding) KindForPeople() string {
	if f.Kind == PendingDelete {
		return "pending delete"
	}
	return f.Kind
}

// removalTime bounds one removal, so that a server that hangs leaves time for the others.
const removalTime = 20 * time.Second

// GC is the one pass over a state folder: it finishes the pending deletes, and removes
// what is stale. It passes over whatever another call has locked.
type GC struct {
	Node *port.Node
	// Valid, unless nil, is the runtime's list of this config's attachments. The others are stale.
	Valid  map[store.Key]bool
	DryRun bool
	// Wait also waits for the pending deletes that other calls are finishing.
	Wait bool
	// Doubt is the result of CheckInHostNetns. With one, nothing is removed.
	Doubt error

	Findings []Finding

	silences  silences
	undecided bool // it has kept something that an ADD or a DEL might know to be stale
}

// Run goes on past failures, which are in the Findings. It fails if it could not look.
//
// It spares ADD and DEL their own pass for a minute, unless they might do more: a
// monitor lacks their rights and their mounts.
func (g *GC) Run(ctx context.Context) error {
	if err := g.Node.Migrate(ctx); err != nil {
		return err
	}
	if err := fault.Join(g.finishPending(ctx), g.removeStale(ctx), ctx.Err()); err != nil || g.DryRun {
		return err
	}
	store.TidyRunDir()
	denied := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Err != nil && fault.CodeOf(f.Err) != fault.TryLater })
	if !denied && !g.undecided && g.Doubt == nil {
		g.Node.Store.NotePass()
	}
	return nil
}

// Err is every failure among the Findings.
func (g *GC) Err() (failures error) {
	for _, finding := range g.Findings {
		failures = fault.Join(failures, finding.Err)
	}
	return failures
}

// Housekeep is what ADD and DEL do for runtimes that never send GC: a pass, if
// nobody has made one in the last minute.
func Housekeep(ctx context.Context, n *port.Node, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var locks store.Locks
	defer locks.Release()
	if ctx.Err() != nil || n.Store.PassedLately() || locks.Try("gc") != nil {
		return
	}
	g := GC{Node: n}
	if err := fault.Join(g.Run(ctx), g.Err()); err != nil {
		n.Log.Warn("housekeeping is left to a later call", "reason", err)
	}
	// A pass that ran out of time while it was getting further is still due.
	progressed := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Err == nil })
	if ctx.Err() == nil || !progressed {
		n.Store.NotePass()
	}
}

func (g *GC) finishPending(ctx context.Context) error {
	n := g.Node
	ids, err := n.Store.PendingPorts()
	for _, vmi := range shuffled(ids) {
		g.handle(ctx, Finding{Kind: PendingDelete, Name: vmi}, func(locks *store.Locks, found *Finding) error {
			locks.Wait = g.Wait
			if err := locks.Take(ctx, vmi); err != nil {
				return err
			}
			record := n.Pending(vmi)
			if record == nil {
				return g.unlessDryRun(func() error { return n.Store.DropPending(vmi) }) // a killed call may have left half of one
			}
			found.Reason, found.Pod = "an earlier call could not finish it", record.Pod
			return g.remove(ctx, *found, record, func(ctx context.Context) error { return n.FinishPending(ctx, vmi) })
		})
	}
	return err
}

// handle gives work an empty set of locks, and notes the finding if work gives it a reason or fails.
func (g *GC) handle(ctx context.Context, found Finding, work func(*store.Locks, *Finding) error) {
	if ctx.Err() != nil {
		return
	}
	var locks store.Locks
	defer locks.Release()
	found.Err = work(&locks, &found)
	if !errors.Is(found.Err, store.ErrBusy) && (found.Reason != "" || found.Err != nil) {
		g.Findings = append(g.Findings, found)
	}
}

// remove runs the removal of a record's ports, unless their servers have been silent in this pass.
func (g *GC) remove(ctx context.Context, found Finding, record *store.Record, removal func(context.Context) error) error {
	return g.unlessDryRun(func() error {
		g.Node.Log.Info("removing", "kind", found.KindForPeople(), "name", found.Name, "reason", found.Reason)
		ctx, cancel := context.WithTimeout(ctx, removalTime)
		defer cancel()
		if len(record.Ports) == 0 {
			return removal(ctx)
		}
		return g.silences.ask(contrail.ServersOf(record.Site, record.Ports[0].VMI), func() error { return removal(ctx) }, nil)
	})
}

func (g *GC) unlessDryRun(change func() error) error {
	if g.Doubt != nil || g.DryRun {
		return g.Doubt
	}
	return change()
}

// shuffled keeps a removal that always fails from starving the others.
func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

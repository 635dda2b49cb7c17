package reconcile

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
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
	// Hold is set by a dry run, for a pending delete that somebody else's object held when it was last tried.
	Hold *store.Hold `json:"-"`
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

// GC is the one pass over a state folder: it removes what is stale from the node, and
// then finishes the pending deletes. So a silent server holds up no work on the node.
// It passes over whatever another call has locked.
type GC struct {
	Node *port.Node
	// Valid, unless nil, is the runtime's list of this config's attachments. The others are stale.
	Valid  map[store.Key]bool
	DryRun bool
	// Wait also waits for the pending deletes that other calls are finishing.
	Wait bool
	// ByRuntime means that a runtime has started this process, and so on the host's network.
	ByRuntime bool

	Findings []Finding

	doubt     func() error   // why a link that is not seen may still be there
	origins   map[string]int // by VMI, the Finding whose removal has made its delete pending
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
	g.begin(ctx)
	if err := fault.Join(g.removeStale(ctx), g.finishPending(ctx), ctx.Err()); err != nil || g.DryRun {
		return err
	}
	store.TidyRunDir()
	denied := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Err != nil && fault.CodeOf(f.Err) != fault.TryLater })
	if !denied && !g.undecided {
		g.Node.Store.NotePass()
	}
	return nil
}

func (g *GC) begin(ctx context.Context) {
	g.doubt, g.origins = sync.OnceValue(func() error { return g.checkSight(ctx) }), map[string]int{}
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
	g := GC{Node: n, ByRuntime: true}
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
				return g.change(func() error { return n.Store.DropPending(vmi) }) // a killed call may have left half of one
			}
			err := g.change(func() error { return g.finish(ctx, record) })
			if i, ours := g.origins[vmi]; ours {
				g.Findings[i].Err = fault.Join(g.Findings[i].Err, err)
				return nil
			}
			found.Reason, found.Pod = "an earlier call could not finish it", record.Pod
			if g.DryRun && record.Hold != nil {
				found.Hold = record.Hold
				found.Reason += ": " + record.Hold.Problem + "; " + record.Hold.Advice
			}
			return err
		})
	}
	return err
}

// finish leaves out Contrail's part of a pending delete if its servers have been silent in this pass.
func (g *GC) finish(ctx context.Context, pending *store.Record) error {
	n, vmi := g.Node, pending.Ports[0].VMI
	if err := n.RemoveFromNode(pending); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, removalTime)
	defer cancel()
	return g.silences.ask(contrail.ServersOf(pending.Site, vmi), func() error { return n.FinishPending(ctx, vmi) }, nil)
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

// remove takes a stale record's ports off the node, and leaves their deletes to finishPending.
// It is called by the work that handle runs for found.
func (g *GC) remove(ctx context.Context, found Finding, record *store.Record) error {
	n := g.Node
	n.Log.Info("removing", "kind", found.KindForPeople(), "name", found.Name, "reason", found.Reason)
	if n.Postpone(ctx, record) != nil { // Remove needs no room on the disk, and goes on without portmap
		return n.Remove(ctx, record, removalTime)
	}
	for _, vmi := range record.VMIs() {
		g.origins[vmi] = len(g.Findings)
	}
	return n.RemoveFromNode(record)
}

// change makes a change, unless this is a dry run or the pass may be blind to the links.
func (g *GC) change(do func() error) error {
	if err := g.doubt(); err != nil {
		g.undecided = true
		return err
	}
	if g.DryRun {
		return nil
	}
	return do()
}

func (g *GC) checkSight(ctx context.Context) error {
	err := CheckInHostNetns(ctx, []*port.Node{g.Node})
	if g.ByRuntime && !errors.Is(err, ErrElsewhere) {
		return nil
	}
	return err
}

// shuffled keeps a removal that always fails from starving the others.
func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

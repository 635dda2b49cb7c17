package reconcile

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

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

	netnsErr  func() error   // the result of checkNetns, which is asked only before the first change
	origins   map[string]int // by VMI, the index of the Finding whose removal has made its delete pending
	silences  silences
	undecided bool // it has kept something that an ADD or a DEL might know to be stale
}

// Run goes on past failures, which are in the Findings. It fails if it could not look.
//
// After it, ADD and DEL make no pass of their own for a minute. That does not hold if they
// might remove more than this pass could, since a monitor lacks their rights and their mounts.
func (g *GC) Run(ctx context.Context) error {
	if err := g.Node.Migrate(ctx); err != nil {
		return err
	}
	g.begin(ctx)
	if err := fault.Join(g.removeStale(ctx), g.finishPending(ctx), ctx.Err()); err != nil || g.DryRun {
		return err
	}
	store.TidyRunDir()
	denied := slices.ContainsFunc(g.Findings, func(f Finding) bool { return f.Failed() && fault.CodeOf(f.Err) != fault.TryLater })
	if !denied && !g.undecided {
		g.Node.Store.NotePass()
	}
	return nil
}

func (g *GC) begin(ctx context.Context) {
	g.netnsErr = sync.OnceValue(func() error { return g.checkNetns(ctx) })
	g.origins = map[string]int{}
}

// Err is every failure among the Findings.
func (g *GC) Err() (failures error) {
	for _, finding := range g.Findings {
		if finding.Failed() {
			failures = fault.Join(failures, finding.Err)
		}
	}
	return failures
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

// change makes a change, unless this is a dry run or the pass may be outside the host's network namespace.
func (g *GC) change(do func() error) error {
	if err := g.netnsErr(); err != nil {
		g.undecided = true
		return err
	}
	if g.DryRun {
		return nil
	}
	return do()
}

// checkNetns fails if a link that is not seen may still be there. A runtime's call is
// taken to be in the host's network namespace, unless it is shown not to be.
func (g *GC) checkNetns(ctx context.Context) error {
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

package diagnose

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/terminal"
)

// removal is a reconcile.Finding as it is printed.
type removal struct {
	reconcile.Finding
	Error string `json:"error,omitempty"`
}

type removalList struct {
	DryRun   bool      `json:"dryRun"`
	Removals []removal `json:"leaks"`
}

// GC runs the gc pass.
func GC(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return nil, err
	}
	if !o.DryRun {
		flush := openLog(nodes, "gc")
		defer flush()
	}
	return runPasses(ctx, nodes, o.DryRun)
}

func runPasses(ctx context.Context, nodes []*port.Node, dryRun bool) (list removalList, failures error) {
	list = removalList{dryRun, []removal{}}
	for i, n := range nodes {
		if _, err := os.Stat(n.Config.StateDir); i > 0 && err != nil {
			continue // no pod has been there yet, or this container does not have the folder
		}
		ctx, cancel := context.WithTimeout(ctx, n.Config.Timeout)
		pass := reconcile.GC{Node: n, DryRun: dryRun}
		failures = fault.Join(failures, pass.Run(ctx))
		cancel()
		for _, found := range pass.Findings {
			entry := removal{Finding: found}
			if found.Err != nil {
				entry.Error = fault.Message(found.Err)
			}
			list.Removals = append(list.Removals, entry)
		}
	}
	return list, failures
}

func (l removalList) Sound() bool {
	return !slices.ContainsFunc(l.Removals, removal.Failed)
}

func (l removalList) Print(w io.Writer) {
	if len(l.Removals) == 0 {
		fmt.Fprintln(w, "Nothing to remove.")
	}
	for _, entry := range l.Removals {
		if entry.Pod != "" {
			entry.Name += " (" + entry.Pod + ")"
		}
		switch {
		case entry.Hold != nil && l.DryRun:
			terminal.PrintLine(w, "would try %s %s again; when last tried: %s; %s", entry.KindForPeople(), entry.Name, entry.Hold.Problem, entry.Hold.Advice)
		case entry.Hold != nil:
			terminal.PrintLine(w, "Contrail keeps the port of %s %s: %s; %s", entry.KindForPeople(), entry.Name, entry.Hold.Problem, entry.Hold.Advice)
		case entry.Error != "":
			terminal.PrintLine(w, "could not remove %s %s: %s", entry.KindForPeople(), entry.Name, entry.Error)
		case l.DryRun:
			terminal.PrintLine(w, "would remove %s %s: %s", entry.KindForPeople(), entry.Name, entry.Reason)
		case entry.Kind == reconcile.PendingDelete:
			terminal.PrintLine(w, "finished the pending delete of port %s", entry.Name)
		default:
			terminal.PrintLine(w, "removed %s %s: %s", entry.KindForPeople(), entry.Name, entry.Reason)
		}
	}
}

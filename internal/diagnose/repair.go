package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/terminal"
)

// settleTime is how long a mended port is given to get its config.
const settleTime = 20 * time.Second

// repairList has each port that needed something: as it is now, with all that was done to it.
type repairList struct {
	DryRun bool                `json:"dryRun"`
	Ports  []reconcile.Outcome `json:"ports"`
}

// Repair makes the repairs of one of the monitor's passes.
func Repair(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return nil, err
	}
	if !o.DryRun {
		flush := openLog(nodes, "repair")
		defer flush()
	}
	repair := reconcile.Repair{DryRun: o.DryRun, Settle: settleTime}
	outcomes, err := repair.Run(ctx, nodes)
	list := &repairList{DryRun: o.DryRun, Ports: []reconcile.Outcome{}}
	for _, outcome := range outcomes {
		if outcome.Repairs != nil {
			nodes[0].Log.Info("repaired", "pod", outcome.Pod, "vmi", outcome.VMI, "problem", outcome.Cause, "repairs", outcome.Repairs)
		}
		if outcome.State != reconcile.OK || outcome.Repairs != nil {
			list.Ports = append(list.Ports, outcome)
		}
	}
	return list, err
}

func (l *repairList) Sound() bool {
	return !slices.ContainsFunc(l.Ports, func(o reconcile.Outcome) bool { return o.State != reconcile.OK && (!l.DryRun || o.Repairs == nil) })
}

func (l *repairList) Print(w io.Writer) {
	if len(l.Ports) == 0 {
		fmt.Fprintln(w, "Nothing to repair.")
	}
	for _, o := range l.Ports {
		name, repairs := cmp.Or(o.Pod, o.Attachment), strings.Join(o.Repairs, ", ")
		switch {
		case o.State == reconcile.OK:
			terminal.PrintLine(w, "repaired %s (%s): %s", name, o.VMI, repairs)
		case l.DryRun && o.Repairs != nil:
			terminal.PrintLine(w, "would repair %s (%s): %s; because %s", name, o.VMI, repairs, o.Problem)
		case o.State == reconcile.Unknown:
			terminal.PrintLine(w, "could not look at %s (%s): %s", name, o.VMI, o.Problem)
		default:
			terminal.PrintLine(w, "could not repair %s (%s): %s", name, o.VMI, strings.TrimSuffix(o.Problem+"; "+o.Error, "; "))
		}
	}
}

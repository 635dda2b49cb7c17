package diagnose

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// repairTime is enough to find a port wedged, unplug it, and post it again.
const repairTime = 45 * time.Second

// repairList has each port that needed something: as it is now, with all that was done to it.
type repairList struct {
	DryRun bool             `json:"dryRun"`
	Ports  []attach.Outcome `json:"ports"`
}

// Repair makes the repairs of one of the monitor's passes.
func Repair(ctx context.Context, o Options) (Report, error) {
	nodes, err := o.openNodes()
	if err != nil {
		return nil, err
	}
	list := &repairList{DryRun: o.DryRun, Ports: []attach.Outcome{}}
	for _, n := range nodes {
		if !o.DryRun {
			flush := openLog(n, "repair")
			defer flush()
		}
		err = fault.Join(err, list.repair(ctx, n))
	}
	list.Ports = append(list.Ports, attach.Unrecorded(nodes)...)
	return list, err
}

func (l *repairList) repair(ctx context.Context, n *port.Node) error {
	keys, err := n.Store.Keys()
	if err != nil {
		return err
	}
	repairer := attach.Repairer{DryRun: l.DryRun}
	for deadline := time.Now().Add(repairTime); ; {
		keys = repairer.Round(ctx, n, keys, func(_ store.Key, outcomes []attach.Outcome) {
			for _, o := range outcomes {
				l.note(n.Log, o)
			}
		})
		if l.DryRun || keys == nil || time.Now().After(deadline) {
			return nil
		}
		_ = poll.Sleep(ctx, attach.LookAgain)
	}
}

func (l *repairList) note(log *slog.Logger, o attach.Outcome) {
	if o.Repeat || o.Error != "" {
		o.Repairs = nil
	} else if o.Repairs != nil {
		log.Info("repaired", "pod", o.Pod, "vmi", o.VMI, "problem", o.Problem, "repairs", o.Repairs)
	}
	if i := slices.IndexFunc(l.Ports, func(p attach.Outcome) bool { return p.Attachment == o.Attachment && p.VMI == o.VMI }); i >= 0 {
		o.Repairs = append(l.Ports[i].Repairs, o.Repairs...)
		l.Ports[i] = o
	} else if o.State != attach.OK {
		l.Ports = append(l.Ports, o)
	}
}

func (l *repairList) Sound() bool {
	return !slices.ContainsFunc(l.Ports, func(o attach.Outcome) bool { return o.State != attach.OK && (!l.DryRun || o.Repairs == nil) })
}

func (l *repairList) Print(w io.Writer) {
	if len(l.Ports) == 0 {
		fmt.Fprintln(w, "Nothing to repair.")
	}
	for _, o := range l.Ports {
		name, repairs := cmp.Or(o.Pod, o.Attachment), strings.Join(o.Repairs, ", ")
		switch {
		case o.State == attach.OK:
			printLine(w, "repaired %s (%s): %s", name, o.VMI, cmp.Or(repairs, "it came back by itself"))
		case l.DryRun && o.Repairs != nil:
			printLine(w, "would repair %s (%s): %s; because %s", name, o.VMI, repairs, o.Problem)
		case o.State == attach.Unknown:
			printLine(w, "could not look at %s (%s): %s", name, o.VMI, o.Problem)
		default:
			printLine(w, "could not repair %s (%s): %s", name, o.VMI, strings.TrimSuffix(o.Problem+"; "+o.Error, "; "))
		}
	}
}

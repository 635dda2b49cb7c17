package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// followPause is the shortest pause between two passes of --follow.
const followPause = 500 * time.Millisecond

// Flows prints the vRouter's flows to out as it reads them, and what is no flow to notes.
func Flows(ctx context.Context, o Options, out, notes io.Writer) error {
	nodes, err := o.openNodes(ctx)
	if err != nil {
		return err
	}
	known := completed{}
	ports := flowPorts(known.list(ctx, nodes))
	if o.Pod != "" && !slices.ContainsFunc(ports, func(p *flows.Port) bool { return p.IsOf(o.Pod) }) {
		return trace.NotHere(o.Pod)
	}
	raiseIntrospectTimeout(nodes[0])
	cluster := nodes[0].Contrail
	pages, err := cluster.Pages(ctx)
	if err != nil {
		return fault.Advise(err, "%s", cmp.Or(fault.AdviceOf(err), "run opencontrail doctor, which checks the vRouter agent and its introspect pages"))
	}
	list := &flows.List{
		Table: &flows.Table{Pages: pages}, Printer: &flows.Printer{Out: out, JSON: o.JSON},
		Pod: o.Pod, Dropped: o.Dropped, Limit: o.Limit, OnlyNews: o.Follow,
	}
	if o.Follow {
		return follow(ctx, func() []*flows.Port { return flowPorts(known.list(ctx, nodes)) }, list, notes)
	}
	if err := printPass(ctx, ports, list, notes); err != nil {
		return err
	}
	if list.Printer.Printed() == 0 {
		fmt.Fprintln(notes, "No such flow now. An idle one lasts for three minutes, and --follow waits for new ones.")
	}
	return nil
}

func printPass(ctx context.Context, ports []*flows.Port, list *flows.List, notes io.Writer) error {
	more := false
	err := list.Table.SetPorts(ctx, ports)
	if err == nil {
		more, err = list.Print(ctx)
	}
	if _, unanswered := errors.AsType[*vrouter.Error](err); unanswered {
		return fault.Advise(err, "try again, or run opencontrail doctor")
	}
	if more {
		fmt.Fprintf(notes, "There are more than the %d flows shown. Name a pod, add --dropped, or raise --limit (0 for all).\n", list.Limit)
	}
	// This tells the reader that it has the whole pass, and finds out if a pipe has been closed.
	if err == nil && list.Printer.JSON {
		_, err = fmt.Fprintln(list.Printer.Out)
	}
	return err
}

// follow pauses for as long as a pass took, so that a large table keeps the agent busy only half of the time.
// It outlasts an agent that is busy or restarts, and says so once.
func follow(ctx context.Context, ports func() []*flows.Port, list *flows.List, notes io.Writer) error {
	for failing := false; ; {
		start := time.Now()
		err := printPass(ctx, ports(), list, notes)
		unanswered := errors.Is(err, vrouter.ErrUnreachable) && ctx.Err() == nil
		if err != nil && !unanswered {
			return err
		}
		if unanswered && !failing {
			terminal.PrintLine(notes, "Flows are missed until the agent answers again: %v", err)
		}
		failing = unanswered
		if err := poll.Sleep(ctx, max(followPause, time.Since(start))); err != nil {
			return err
		}
	}
}

package command

import (
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// flowsAtOnce bounds the streams that are open at a time, and so the memory. --follow has to open them all.
const flowsAtOnce = 128

type flowsOptions struct {
	nodeFlags
	dropped, follow bool
	limit           int
	limitIsGiven    bool
}

func flowsCommand(s *session) *cobra.Command {
	var o flowsOptions
	command := &cobra.Command{
		Use:   "flows [POD | SERVICE]",
		Short: "List the flows of a pod, of a Service's pods, or of every node",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			o.limitIsGiven = command.Flags().Changed("limit")
			return s.flows(command.Context(), o, args)
		},
	}
	o.addFlags(command, 2*time.Minute)
	command.Flags().BoolVar(&o.dropped, "dropped", false, "List only the flows that are dropped")
	command.Flags().BoolVarP(&o.follow, "follow", "f", false, "Go on listing new flows, until Ctrl-C")
	command.Flags().IntVar(&o.limit, "limit", 0, "The most flows to list for each node or pod, or 0 for all (default: the node's own limit)")
	s.addJSONFlag(command)
	return command
}

func (s *session) flows(ctx context.Context, o flowsOptions, names []string) error {
	if o.limit < 0 {
		return usageError{errors.New("--limit must not be negative")}
	}
	c, targets, err := s.choose(ctx, o.nodeFlags, names)
	if err != nil {
		return err
	}
	out := &flowOutput{session: s, cluster: c, printer: flows.Printer{Out: s.stdout, JSON: s.json, WithNode: len(targets) > 1}}
	limit := flowsAtOnce
	if o.follow {
		limit = len(targets)
	}
	var failed atomic.Bool
	err = askEach(ctx, targets, limit, func(ctx context.Context, _ int, t target) error {
		err := streamFlows(ctx, c, t, o, out)
		if err != nil && !failsEveryNode(err) && ctx.Err() == nil {
			failed.Store(true)
			out.note(t.node, err.Error())
		}
		return err
	})
	switch {
	case err != nil && (!o.follow || ctx.Err() == nil): // Ctrl-C is how --follow ends
		return err
	case failed.Load():
		return errUnsound
	case out.printer.Printed() == 0 && !o.follow:
		s.note("there is no such flow now; --follow waits for new ones")
	}
	return nil
}

func (o flowsOptions) nodeArgs(t target) []string {
	args := []string{"flows"}
	if t.pod != nil {
		args = append(args, cluster.NameOf(t.pod))
	}
	if o.dropped {
		args = append(args, "--dropped")
	}
	if o.follow {
		args = append(args, "--follow")
	}
	if o.limitIsGiven {
		args = append(args, "--limit", strconv.Itoa(o.limit))
	}
	return append(args, "--until-eof", "--json")
}

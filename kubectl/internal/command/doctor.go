package command

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/internal/finding"
	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// checkup is what doctor found on one node, or why it could not look.
type checkup struct {
	Node string `json:"node"`
	Pod  string `json:"pod,omitempty"`
	finding.List
	Error string `json:"error,omitempty"`
}

func (c checkup) failed() bool { return c.Error != "" || !c.Sound() }

type doctorReport struct {
	Checkups []checkup `json:"checkups"`
}

func doctorCommand(s *session) *cobra.Command {
	var flags nodeFlags
	command := &cobra.Command{
		Use:   "doctor [POD | SERVICE]",
		Short: "Check a pod and its node, a Service's pods, or every node",
		Long: `Run opencontrail doctor on a pod's node, on those of a Service's pods, or on every node.

Where there are several, only what is not ok is printed. --json has everything.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return s.doctor(command.Context(), flags, args) },
	}
	flags.addFlags(command, time.Minute)
	s.addJSONFlag(command)
	return command
}

func (s *session) doctor(ctx context.Context, flags nodeFlags, names []string) error {
	c, targets, err := s.choose(ctx, flags, names)
	if err != nil {
		return err
	}
	checkups := make([]checkup, len(targets))
	err = askEach(ctx, targets, nodesAtOnce, func(ctx context.Context, i int, t target) error {
		ctx, cancel := cluster.Within(ctx, flags.timeout)
		defer cancel()
		result := &checkups[i]
		result.Node = t.node.Name
		args := []string{"doctor"}
		if t.pod != nil {
			result.Pod = cluster.NameOf(t.pod)
			// Contrail knows a static pod by its mirror's UID too, and not by the kubelet's.
			args = append(args, result.Pod, "--uid", string(t.pod.UID))
		}
		err := c.Ask(ctx, t.node, &result.List, args...)
		if err == nil && len(result.Findings) == 0 {
			err = errors.New("its answer is no report")
		}
		if err != nil {
			result.Error = err.Error()
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.print(ctx, doctorReport{checkups})
}

func (r doctorReport) Sound() bool { return !slices.ContainsFunc(r.Checkups, checkup.failed) }

func (r doctorReport) Print(w io.Writer) {
	for _, c := range r.Checkups {
		heading := "On " + c.Node
		if c.Pod != "" {
			heading += ", for pod " + c.Pod
		}
		shown := c.Findings
		if len(r.Checkups) > 1 {
			shown = slices.DeleteFunc(slices.Clone(shown), func(f finding.Finding) bool { return f.Status == finding.OK })
		}
		switch {
		case c.Error != "":
			terminal.PrintLine(w, "%s: FAIL: %s", heading, c.Error)
		case len(shown) == 0:
			terminal.PrintLine(w, "%s: all %d checks are ok", heading, len(c.Findings))
		default:
			terminal.PrintLine(w, "%s:", heading)
			finding.List{Findings: shown}.Print(w)
		}
	}
}

package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/internal/nodestatus"
	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// patience is how long the table waits for its slowest rows. Those follow as they come.
const patience = 2 * time.Second

// startTime is how long a new pod of the DaemonSet may take to turn ready.
const startTime = time.Minute

// nodeRow has either the node's status or an error.
type nodeRow struct {
	Node string `json:"node"`
	*nodestatus.Status
	Error string `json:"error,omitempty"`
}

func (r nodeRow) failed() bool { return r.Status == nil || !r.Sound() }

type statusReport struct {
	Nodes []nodeRow `json:"nodes"`
}

func statusCommand(s *session) *cobra.Command {
	var flags nodeFlags
	command := &cobra.Command{
		Use:   "status",
		Short: "List each node's version, agent, control node, ports and pending deletes",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return s.status(command.Context(), flags) },
	}
	flags.addFlags(command, 15*time.Second)
	s.addJSONFlag(command)
	return command
}

func (s *session) status(ctx context.Context, flags nodeFlags) error {
	c, targets, err := s.choose(ctx, flags, nil)
	if err != nil {
		return err
	}
	answers := make(chan nodeRow, len(targets))
	var askErr error
	go func() {
		defer close(answers)
		askErr = askEach(ctx, targets, nodesAtOnce, func(ctx context.Context, _ int, t target) error {
			status, err := askStatus(ctx, c, t.node, flags.timeout)
			row := nodeRow{Node: t.node.Name, Status: status}
			if err != nil {
				row.Error = err.Error()
			}
			if !failsEveryNode(err) && ctx.Err() == nil {
				answers <- row
			}
			return err
		})
	}()
	table := newStatusTable(s.stdout, targets)
	showEarly := table.printNew
	if s.json {
		showEarly = func([]nodeRow) {}
	}
	rows := collect(answers, showEarly)
	if askErr != nil {
		return askErr
	}
	if s.json {
		terminal.PrintJSON(s.stdout, statusReport{sortedRows(rows)})
	} else {
		table.printNew(rows)
		table.printSum(rows)
	}
	if slices.ContainsFunc(rows, nodeRow.failed) {
		return errUnsound
	}
	return nil
}

// collect returns all the rows. If they take longer than patience, it calls show with those that it has, and
// again at each new one.
func collect(answers <-chan nodeRow, show func([]nodeRow)) []nodeRow {
	var rows []nodeRow
	var late bool
	impatient := time.After(patience)
	for {
		select {
		case <-impatient:
			late = true
		case row, more := <-answers:
			if !more {
				return rows
			}
			rows = append(rows, row)
		}
		if late {
			show(rows)
		}
	}
}

func askStatus(ctx context.Context, c *cluster.Cluster, node cluster.Node, timeout time.Duration) (*nodestatus.Status, error) {
	ctx, cancel := cluster.Within(ctx, timeout)
	defer cancel()
	status := &nodestatus.Status{}
	err := c.Ask(ctx, node, status, "status")
	switch {
	case err != nil && node.Removes && !failsEveryNode(err): // the node's own advice is to install the plugin again
		return nil, errors.New(describeRemoval(node))
	case err != nil:
		return nil, err
	case status.Version == "":
		return nil, errors.New("its answer is no status")
	case node.Removes:
		status.Problems = slices.Insert(status.Problems, 0, describeRemoval(node))
	case !node.Ready && status.Sound():
		status.Problems = append(status.Problems, describeUnready(node))
	}
	return status, nil
}

func describeRemoval(node cluster.Node) string {
	const removal = "the DaemonSet is set to remove the plugin, and that is "
	if node.Ready {
		return removal + "done on this node"
	}
	return removal + "not done yet on this node; doctor says what it waits for"
}

func describeUnready(node cluster.Node) string {
	if time.Since(node.Created) < startTime {
		return fmt.Sprintf("its pod %s is still starting; if that lasts, run doctor", node.Pod)
	}
	return fmt.Sprintf("its pod %s is not ready; run doctor", node.Pod)
}

func sortedRows(rows []nodeRow) []nodeRow {
	return slices.SortedFunc(slices.Values(rows), func(a, b nodeRow) int { return strings.Compare(a.Node, b.Node) })
}

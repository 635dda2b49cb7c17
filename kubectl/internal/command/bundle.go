package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/archive"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// bundlesAtOnce bounds the memory, since a node's bundle is held until it is known to be whole.
const bundlesAtOnce = 128

func bundleCommand(s *session) *cobra.Command {
	var flags nodeFlags
	command := &cobra.Command{
		Use:   "bundle [FILE]",
		Short: "Collect every node's bundle into one tar.gz, for a bug report",
		Long: `Collect every node's doctor --bundle into one tar.gz, by default opencontrail-bundle-TIME.tar.gz.

It has the names and addresses of pods, but no secrets.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := time.Now().UTC().Format("opencontrail-bundle-20060102T150405Z.tar.gz")
			if len(args) > 0 {
				path = args[0]
			}
			return s.bundle(command.Context(), flags, path)
		},
	}
	flags.addFlags(command, time.Minute)
	return command
}

func (s *session) bundle(ctx context.Context, flags nodeFlags, path string) error {
	if path == "" || path == "-" {
		return usageError{errors.New("name a file: the archive is written whole or not at all, which stdout does not allow")}
	}
	c, targets, err := s.choose(ctx, flags, nil)
	if err != nil {
		return err
	}
	out, err := archive.Create(path)
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	defer out.Discard()

	failures := make([]error, len(targets))
	err = askEach(ctx, targets, bundlesAtOnce, func(ctx context.Context, i int, t target) error {
		bundle, err := fetchBundle(ctx, c, t.node, flags.timeout)
		if err != nil {
			failures[i] = err
			return err
		}
		if err := out.AddBundle(bundle); err != nil {
			return outputError{fmt.Errorf("write %s: %w", path, err)}
		}
		return nil
	})
	if err != nil {
		return err
	}
	var failed strings.Builder
	collected := len(targets)
	for i, failure := range failures {
		if failure != nil {
			collected--
			s.note("node %s: %v", targets[i].node.Name, failure)
			terminal.PrintLine(&failed, "%s: %v", targets[i].node.Name, failure)
		}
	}
	if collected == 0 {
		return fmt.Errorf("no node gave its bundle, so %s is not written", path)
	}
	if err := s.finishBundle(out, failed.String()); err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	terminal.PrintLine(s.stdout, "Wrote %s, with %d of %d nodes.", path, collected, len(targets))
	if collected < len(targets) {
		return errUnsound
	}
	return nil
}

func fetchBundle(ctx context.Context, c *cluster.Cluster, node cluster.Node, timeout time.Duration) (archive.Bundle, error) {
	ctx, cancel := cluster.Within(ctx, timeout)
	defer cancel()
	data, err := c.Output(ctx, node, archive.MaxPacked, "doctor", "--bundle", "-")
	if err != nil {
		return archive.Bundle{}, err
	}
	return archive.Check(node.Name, data)
}

func (s *session) finishBundle(out *archive.Archive, failed string) error {
	if err := out.AddText("version.txt", "kubectl-opencontrail "+s.version+"\n"); err != nil {
		return err
	}
	if err := out.AddText("failed-nodes.txt", failed); err != nil {
		return err
	}
	return out.Finish()
}

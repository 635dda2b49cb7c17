package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/client-go/util/exec"
)

// maxReport is the most that a node's report may have, in bytes.
const maxReport = 1 << 20

// ErrUnsound is exit status 1, with which a node's command says that something is wrong.
var ErrUnsound = errors.New("opencontrail failed there")

// RefusalError is a node's own answer that it cannot do what was asked.
type RefusalError struct{ error }

// Run runs opencontrail on a node, and hands each line of its stderr to note. The error does not name the node.
func (c *Cluster) Run(ctx context.Context, node Node, args []string, stdin io.Reader, stdout io.Writer, note func(string)) error {
	if node.Unfit != nil {
		return node.Unfit
	}
	var tooOld bool
	stderr := &Lines{Each: func(line []byte) error {
		text := strings.TrimPrefix(string(line), "opencontrail: ")
		tooOld = tooOld || strings.HasPrefix(text, "there is no command")
		if !tooOld { // what follows that line is the command's usage, which would not help
			note(text)
		}
		return nil
	}}
	err := c.Exec(ctx, c.DaemonSet.Namespace, node.Pod, Container, append([]string{"opencontrail"}, args...), stdin, stdout, stderr)
	exit, exited := errors.AsType[exec.ExitError](err)
	switch {
	case !exited:
		return err
	case tooOld:
		return fmt.Errorf("its image is an older release, which has no command %q; upgrade the DaemonSet", args[0])
	case exit.ExitStatus() == 1:
		return ErrUnsound
	}
	return fmt.Errorf("opencontrail %s ended there with status %d", args[0], exit.ExitStatus())
}

// Output is Run for an answer of at most limit bytes. Exit status 1 is no error here, if the command has
// printed an answer.
func (c *Cluster) Output(ctx context.Context, node Node, limit int, args ...string) ([]byte, error) {
	stdout := &limited{limit: limit}
	var said string
	err := c.Run(ctx, node, args, nil, stdout, func(line string) { said = cmp.Or(said, line) })
	switch {
	case len(stdout.data) > 0 && (err == nil || errors.Is(err, ErrUnsound)):
		return stdout.data, nil
	case err == nil:
		return nil, errors.New("its answer is empty; the connection may have been cut")
	case said != "" && len(stdout.data) == 0:
		return nil, fmt.Errorf("%w: %s", err, said)
	}
	return nil, err
}

// Ask runs a command with --json on a node, and decodes its report, sound or not.
func (c *Cluster) Ask(ctx context.Context, node Node, report any, args ...string) error {
	answer, err := c.Output(ctx, node, maxReport, append(args, "--json")...)
	if err != nil {
		return err
	}
	var failure struct{ Error string }
	if json.Unmarshal(answer, &failure) == nil && failure.Error != "" {
		return RefusalError{errors.New(failure.Error)}
	}
	if err := json.Unmarshal(answer, report); err != nil {
		return fmt.Errorf("the report of opencontrail %s cannot be read: %w", args[0], err)
	}
	return nil
}

type limited struct {
	data  []byte
	limit int
}

func (l *limited) Write(data []byte) (int, error) {
	if len(l.data)+len(data) > l.limit {
		return 0, fmt.Errorf("its answer is longer than the limit of %d MiB", l.limit>>20)
	}
	l.data = append(l.data, data...)
	return len(data), nil
}

package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/client-go/util/exec"
)

// The most that is kept of a node's answer, and of what it says on stderr.
const (
	maxAnswer = 1 << 20
	maxStderr = 16 << 10
)

// ErrUnsound is exit status 1, with which a node's command says that something is wrong.
var ErrUnsound = errors.New("opencontrail failed there")

// Within bounds the wait for a node.
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, NoAnswer(timeout))
}

// NoAnswer is the error of a node that has been silent for so long.
func NoAnswer(timeout time.Duration) error {
	return fmt.Errorf("no answer in %s; check that the node and its kubelet run", timeout)
}

// Run runs opencontrail on a node, and returns the start of its stderr. The error does not name the node.
func (c *Cluster) Run(ctx context.Context, node Node, args []string, stdout io.Writer) (string, error) {
	if node.Unfit != nil {
		return "", node.Unfit
	}
	stderr := &head{limit: maxStderr}
	err := c.Exec(ctx, c.DaemonSet.Namespace, node.Pod, container, append([]string{"opencontrail"}, args...), stdout, stderr)
	said := strings.TrimSpace(string(stderr.data))
	exit, exited := errors.AsType[exec.ExitError](err)
	if !exited {
		return said, err
	}
	firstLine, _, _ := strings.Cut(strings.TrimPrefix(said, "opencontrail: "), "\n")
	switch {
	case exit.ExitStatus() == 1:
		return said, ErrUnsound
	case strings.HasPrefix(firstLine, "there is no command"):
		return "", fmt.Errorf("its image is an older release, which has no command %q; upgrade the DaemonSet", args[0])
	}
	return "", fmt.Errorf("opencontrail %s ended there with status %d: %s", args[0], exit.ExitStatus(), cmp.Or(firstLine, "it gave no reason"))
}

// Ask runs a command with --json on a node, and decodes its report, sound or not. The error does not name the node.
func (c *Cluster) Ask(ctx context.Context, node Node, report any, args ...string) error {
	stdout := &head{limit: maxAnswer}
	said, err := c.Run(ctx, node, append(args, "--json"), stdout)
	if err != nil && !errors.Is(err, ErrUnsound) {
		return err
	}
	var failure struct{ Error string }
	switch {
	case len(bytes.TrimSpace(stdout.data)) == 0:
		return fmt.Errorf("opencontrail %s gave no report: %s", args[0], cmp.Or(said, "the connection may have been cut"))
	case json.Unmarshal(stdout.data, &failure) == nil && failure.Error != "":
		return errors.New(failure.Error)
	}
	if err := json.Unmarshal(stdout.data, report); err != nil {
		return fmt.Errorf("the report of opencontrail %s cannot be read: %w", args[0], err)
	}
	return nil
}

// head keeps the start of what is written to it.
type head struct {
	data  []byte
	limit int
}

func (h *head) Write(data []byte) (int, error) {
	h.data = append(h.data, data[:min(len(data), h.limit-len(h.data))]...)
	return len(data), nil
}

package command

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// streamFlows prints one node's flows as they come.
func streamFlows(ctx context.Context, c *cluster.Cluster, t target, o flowsOptions, out *flowOutput) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(o.timeout, func() { cancel(cluster.NoAnswer(o.timeout)) })
	defer silence.Stop()

	// Until there is a flow, a note is held back. It may only say that there is none, as hundreds of nodes might.
	var hasFlows bool
	var held string
	note := func(line string) {
		if hasFlows {
			out.note(t.node, line)
		} else {
			held = cmp.Or(held, line)
		}
	}
	lines := &cluster.Lines{Each: func(line []byte) error {
		var flow flows.Flow
		if err := json.Unmarshal(line, &flow); err != nil || flow.Verdict == "" {
			return fmt.Errorf("its answer has a line that is no flow: %.100s", line)
		}
		hasFlows = true
		flow.Node = t.node.Name
		return out.print(ctx, flow)
	}}
	// The node goes on only while its stdin is open, and that closes however this program ends.
	stdin, open := io.Pipe()
	defer open.Close()
	err := c.Run(ctx, t.node, o.nodeArgs(t), stdin, &awaited{lines, out, silence, o.timeout}, note)
	switch {
	case errors.Is(err, cluster.ErrUnsound) && held != "":
		return errors.New(held)
	case held != "" && (hasFlows || err != nil && ctx.Err() == nil):
		out.note(t.node, held)
	}
	// A cut connection can look like a clean exit. Only a whole list ends with an empty line.
	if err == nil && (o.follow || !lines.EndsWithEmptyLine()) {
		return errors.New("the connection was cut")
	}
	return err
}

// awaited takes a node's stdout. The time that a slow reader keeps it waiting is not the node's silence.
type awaited struct {
	lines   io.Writer
	out     *flowOutput
	silence *time.Timer
	timeout time.Duration
}

func (a *awaited) Write(data []byte) (int, error) {
	a.silence.Stop()
	defer a.silence.Reset(a.timeout)
	// A node that follows sends empty lines while it has no news, so this is asked also then.
	if readerHasGone(a.out.session.stdout.out) {
		return 0, outputError{errReaderGone}
	}
	return a.lines.Write(data)
}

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

// flowStream prints one node's flows as they come. It is the node's stdout.
type flowStream struct {
	node    cluster.Node
	options flowsOptions
	out     *flowOutput

	lines   cluster.Lines
	stdin   io.Closer   // the node runs until this is closed
	silence *time.Timer // ends the stream if the node sends nothing for too long

	// Until there is a flow, a note is held back. It may only say that there is none, as hundreds of nodes might.
	hasFlows bool
	heldNote string
}

func streamFlows(ctx context.Context, c *cluster.Cluster, t target, o flowsOptions, out *flowOutput) error {
	if t.pod != nil {
		if err := cluster.CheckHasNetwork(t.pod); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The node goes on only while its stdin is open, and that closes however this program ends.
	nodesStdin, stdin := io.Pipe()
	defer stdin.Close()

	s := &flowStream{node: t.node, options: o, out: out, stdin: stdin}
	s.lines.Each = func(line []byte) error { return s.takeLine(ctx, line) }
	s.silence = time.AfterFunc(o.timeout, func() { cancel(cluster.NoAnswer(o.timeout)) })
	defer s.silence.Stop()

	err := c.Run(ctx, t.node, o.nodeArgs(t), nodesStdin, s, s.takeNote)
	switch {
	case errors.Is(err, cluster.ErrUnsound) && s.heldNote != "":
		return errors.New(s.heldNote)
	case s.heldNote != "" && (s.hasFlows || err != nil && ctx.Err() == nil):
		out.note(t.node, s.heldNote)
	}
	// A cut connection can look like a clean exit. Only a whole list ends with an empty line.
	if err == nil && (o.follow || !s.lines.EndsWithEmptyLine()) {
		return errors.New("the connection was cut")
	}
	return err
}

// Write stops the timer meanwhile, since the time that a slow reader takes is not the node's silence.
func (s *flowStream) Write(data []byte) (int, error) {
	s.silence.Stop()
	defer s.silence.Reset(s.options.timeout)
	// A node that follows sends empty lines while it has no news, so this is asked also then.
	if readerHasGone(s.out.session.stdout.out) {
		return 0, outputError{errReaderGone}
	}
	return s.lines.Write(data)
}

// takeLine takes a flow, or the empty line that ends each pass through the node's table.
func (s *flowStream) takeLine(ctx context.Context, line []byte) error {
	if len(line) == 0 {
		if s.options.follow {
			return nil
		}
		return s.stdin.Close() // the whole list is here, so the node may end
	}
	var flow flows.Flow
	if err := json.Unmarshal(line, &flow); err != nil || flow.Verdict == "" {
		return fmt.Errorf("its answer has a line that is no flow: %.100s", line)
	}
	s.hasFlows = true
	flow.Node = s.node.Name
	return s.out.print(ctx, flow)
}

// takeNote takes a line of the node's stderr. An empty one only shows that the node is still at work.
func (s *flowStream) takeNote(line string) {
	s.silence.Stop()
	defer s.silence.Reset(s.options.timeout)
	switch {
	case line == "":
	case s.hasFlows:
		s.out.note(s.node, line)
	default:
		s.heldNote = cmp.Or(s.heldNote, line)
	}
}

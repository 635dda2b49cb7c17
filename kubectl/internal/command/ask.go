package command

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// nodesAtOnce is how many nodes are asked at a time. It is high, so that many silent nodes do not hold up the
// others.
const nodesAtOnce = 256

// askEach calls ask for each target, at most limit at a time. The failure of one node does not stop it, so ask
// has to report that itself. It stops at a missing right, at an outputError, and when ctx ends.
func askEach(ctx context.Context, targets []target, limit int, ask func(ctx context.Context, index int, t target) error) error {
	group, each := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, t := range targets {
		group.Go(func() error {
			if each.Err() != nil {
				return nil
			}
			if err := ask(each, i, t); failsEveryNode(err) {
				return err
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

func failsEveryNode(err error) bool {
	_, unwritten := errors.AsType[outputError](err)
	return unwritten || errors.Is(err, cluster.ErrForbidden)
}

// outputError is a failure to write what the user gets, which is no node's fault.
type outputError struct{ error }

func (e outputError) Unwrap() error { return e.error }

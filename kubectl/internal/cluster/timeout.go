package cluster

import (
	"context"
	"fmt"
	"time"
)

// Within bounds the wait for a node.
func Within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, NoAnswer(timeout))
}

// NoAnswer is the error of a node that has been silent for so long.
func NoAnswer(timeout time.Duration) error {
	return fmt.Errorf("no answer in %s; check that the node and its kubelet run", timeout)
}

package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// call is the time that a call's waits share.
type call struct{ start, deadline time.Time }

type callKey struct{}

// WithTimeout is context.WithTimeout for a call whose waits share one deadline. The wait that
// meets the deadline may have only just begun, so its error gives the time of the whole call.
// A wait that meets a shorter deadline gives its own time.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	now := time.Now()
	return withCall(ctx, call{now, now.Add(timeout)})
}

// WithReserve moves the deadline of WithTimeout forward, to leave time for what has to follow.
func WithReserve(ctx context.Context, reserve time.Duration) (context.Context, context.CancelFunc) {
	whole, _ := ctx.Value(callKey{}).(call)
	deadline, _ := ctx.Deadline()
	return withCall(ctx, call{whole.start, deadline.Add(-reserve)})
}

func withCall(ctx context.Context, c call) (context.Context, context.CancelFunc) {
	return context.WithDeadline(context.WithValue(ctx, callKey{}, c), c.deadline)
}

// gaveUp is the error of a wait whose context has ended.
type gaveUp struct{ error }

func (e gaveUp) Unwrap() error { return e.error }

// giveUp says how long was waited, unless a wait inside the last attempt has said so already.
func giveUp(ctx context.Context, start time.Time, reason error) error {
	if _, said := errors.AsType[gaveUp](reason); said {
		return reason
	}
	deadline, _ := ctx.Deadline()
	if whole, ok := ctx.Value(callKey{}).(call); ok && whole.deadline.Equal(deadline) {
		start = whole.start
	}
	return gaveUp{fmt.Errorf("gave up after %v: %w", time.Since(start).Round(100*time.Millisecond), reason)}
}

// expired asks the clock too, because a dial notices a deadline before ctx does.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

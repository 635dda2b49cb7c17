package poll

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type startKey struct{}

// WithTimeout is context.WithTimeout for a call whose waits share one deadline. The wait that
// meets the deadline may have only just begun, so its error gives the time of the whole call.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithValue(ctx, startKey{}, time.Now()), timeout)
}

// gaveUp is the error of a wait whose context has ended.
type gaveUp struct{ error }

func (e gaveUp) Unwrap() error { return e.error }

// giveUp says how long was waited, unless a wait inside the last attempt has said so already.
func giveUp(ctx context.Context, start time.Time, reason error) error {
	if _, said := errors.AsType[gaveUp](reason); said {
		return reason
	}
	if callsStart, ok := ctx.Value(startKey{}).(time.Time); ok {
		start = callsStart
	}
	return gaveUp{fmt.Errorf("gave up after %v: %w", time.Since(start).Round(100*time.Millisecond), reason)}
}

// expired asks the clock too, because a dial notices a deadline before ctx does.
func expired(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ctx.Err() != nil || ok && !time.Now().Before(deadline)
}

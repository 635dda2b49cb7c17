// Package poll repeats an attempt for as long as it says "try later".
package poll

import (
	"context"
	"time"

	"github.com/opencontrail/cni/internal/fault"
)

// Pace spaces the attempts. The pause grows by a factor from first to brisk. Once
// a wait has lasted fifty such pauses it is no longer a race but an outage, and
// the pause grows with the wait, up to slowest.
type Pace struct {
	factor                float64
	first, brisk, slowest time.Duration
}

// The paces, by who has to answer.
var (
	// Soon is for work that we have just set off, in the kernel or the agent. It
	// sees the end an eighth of the wait late at most, and eases off on a busy node.
	Soon   = Pace{1.125, time.Millisecond, 20 * time.Millisecond, 200 * time.Millisecond}
	Local  = Pace{2, 2 * time.Millisecond, 20 * time.Millisecond, 200 * time.Millisecond}
	Shared = Pace{2, 20 * time.Millisecond, 100 * time.Millisecond, time.Second}  // a server that all nodes use
	Gentle = Pace{2, 100 * time.Millisecond, 250 * time.Millisecond, time.Second} // a request that can do harm
)

func (p Pace) next(last, waited time.Duration) time.Duration {
	return min(max(time.Duration(p.factor*float64(last)), p.first), max(p.brisk, waited/50), p.slowest)
}

// Until calls attempt at least once, and again while its error has the code
// TryLater and ctx lasts.
func Until(ctx context.Context, pace Pace, attempt func() error) error {
	_, err := For(ctx, pace, func() (struct{}, error) { return struct{}{}, attempt() })
	return err
}

// For is Until for an attempt that has a result.
func For[T any](ctx context.Context, pace Pace, attempt func() (T, error)) (result T, reason error) {
	start := time.Now()
	for range Attempts(ctx, pace) {
		began := time.Now()
		var err error
		if result, err = attempt(); err == nil || fault.CodeOf(err) != fault.TryLater {
			return result, err
		}
		// An attempt that the deadline cut short says less than the one before it.
		if reason == nil || !expired(ctx) || time.Since(began) > time.Second {
			reason = err
		}
		if time.Since(start) > noticeable {
			tell(ctx, reason)
		}
	}
	return result, giveUp(ctx, start, reason)
}

// Attempts runs a loop's body at least once, and again after each pause while ctx lasts. A slow
// attempt shows that the other side is busy, so the pause after it is as long, up to the slowest.
func Attempts(ctx context.Context, pace Pace) func(yield func() bool) {
	return func(yield func() bool) {
		var pause time.Duration
		start := time.Now()
		for began := start; yield(); began = time.Now() {
			pause = pace.next(pause, time.Since(start))
			if Sleep(ctx, max(pause, min(time.Since(began), pace.slowest))) != nil {
				return
			}
		}
	}
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
	return ctx.Err()
}

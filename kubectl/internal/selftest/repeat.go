package selftest

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const pause = 500 * time.Millisecond

// repeat calls attempt at least once, and again until it is done, the time is up or ctx ends.
// The limit cuts no attempt short, so the last one still has its reason.
func repeat(ctx context.Context, limit time.Duration, attempt func() (done bool)) {
	// The attempt knows more than this error would say.
	_ = wait.PollUntilContextTimeout(ctx, pause, limit, true, func(context.Context) (bool, error) { return attempt(), nil })
}

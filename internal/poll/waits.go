package poll

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode"
)

const (
	// noticeable is how long a wait lasts before it is worth telling. Every ADD has shorter ones.
	noticeable = time.Second
	// maxReasons bounds what a server that answers differently each time can add to a log.
	maxReasons = 20
)

type listenerKey struct{}

// listener hears why a call is waiting.
type listener struct {
	hear func(reason error)

	mu    sync.Mutex
	heard map[string]bool
}

// WithListener has each noticeable wait under ctx tell why it waits, once for each reason.
func WithListener(ctx context.Context, hear func(reason error)) context.Context {
	return context.WithValue(ctx, listenerKey{}, &listener{hear: hear, heard: map[string]bool{}})
}

// Waiting is for a wait that is no series of attempts, such as one request. Call the result when it ends.
func Waiting(ctx context.Context, reason error) (ended func() bool) {
	return time.AfterFunc(noticeable, func() { tell(ctx, reason) }).Stop
}

func tell(ctx context.Context, reason error) {
	l, listening := ctx.Value(listenerKey{}).(*listener)
	if !listening || expired(ctx) {
		return
	}
	// One reason may come with another time, or another port of ours, at each attempt.
	gist := strings.Join(strings.FieldsFunc(reason.Error(), unicode.IsDigit), "")
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.heard[gist] && len(l.heard) < maxReasons {
		l.heard[gist] = true
		l.hear(reason)
	}
}

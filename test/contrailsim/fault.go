package contrailsim

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// Request is a request as a hook and the request log see it.
type Request struct {
	Time   time.Time
	Local  string // the address on which it arrived
	Method string
	Path   string // not percent-decoded
	Query  string
	Header http.Header
	Body   []byte
}

// Is reports whether the request has this method and a path with this prefix.
func (r Request) Is(method, pathPrefix string) bool {
	return r.Method == method && strings.HasPrefix(r.Path, pathPrefix)
}

// Fault says what goes wrong with one request. With the zero value nothing does.
type Fault struct {
	// Delay and Until hold the request back. It then goes on even if the
	// client has left, but not if the server has stopped.
	Delay time.Duration
	Until <-chan struct{}

	// Each of these takes the place of the real answer.
	Hang   bool   // say nothing until the client leaves
	Drop   bool   // close the connection
	Raw    string // send these bytes, then close the connection
	Status int    // answer with this status and Body
	Body   string

	// Apply lets the request take effect although its answer is replaced.
	Apply bool
}

// Hook sees each request before it takes effect. It runs on the connection's
// goroutine with no lock held, so it may block or call the simulator.
type Hook func(Request) Fault

func (f Fault) hold(ctx context.Context) error {
	if f.Delay > 0 {
		select {
		case <-time.After(f.Delay):
		case <-ctx.Done():
		}
	}
	if f.Until != nil {
		select {
		case <-f.Until:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

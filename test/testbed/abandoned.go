package testbed

import (
	"os"
	"regexp"
	"testing"
)

// closeWait matches a socket whose state, after its two addresses, is 08: CLOSE_WAIT.
var closeWait = regexp.MustCompile(`(?m)^ *\d+: \S+ \S+ 08 `)

// AwaitAbandoned returns when the simulator has served the requests of clients
// that have left. Until then, such a request may land after those of the next call.
// It shows as a half-closed socket, since the simulator serves it before it closes its end.
func (n *Node) AwaitAbandoned(t testing.TB) {
	t.Helper()
	Eventually(t, "the abandoned requests to be served", func() bool {
		sockets, err := os.ReadFile("/proc/thread-self/net/tcp")
		Must(t, err)
		return !closeWait.Match(sockets)
	})
}

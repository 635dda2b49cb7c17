package cluster

import (
	"net/http"
	"time"

	"k8s.io/client-go/transport/websocket"
)

// upgrade is how an exec's request for a stream has ended, which client-go keeps to itself.
type upgrade struct {
	forbidden bool                       // when an upgrade to SPDY fails, client-go's error is mere text
	socket    websocket.ConnectionHolder // nil with SPDY
}

// liftReadDeadline keeps a slow writer from breaking a WebSocket. client-go expects the answer to a
// ping within a minute, but reads none while it waits for the writer. The next answer sets a new deadline.
func (u *upgrade) liftReadDeadline() {
	if u.socket != nil {
		_ = u.socket.Connection().SetReadDeadline(time.Time{}) // a broken connection fails the next read
	}
}

// upgradeWatcher fills in an upgrade.
type upgradeWatcher struct {
	next     http.RoundTripper
	upgraded *upgrade
}

func (w upgradeWatcher) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	w.upgraded.forbidden = err == nil && response.StatusCode == http.StatusForbidden
	w.upgraded.socket, _ = w.next.(websocket.ConnectionHolder)
	return response, err
}

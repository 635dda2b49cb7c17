//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// The recorded Service leads to this port of web-1 and web-2.
const backendPort = 8080

var webService = netip.MustParseAddrPort("10.96.0.80:80")

func TestService(t *testing.T) {
	cluster := useRecordedCluster(t)
	backend := func(t *testing.T, name string) placedPod {
		p := cluster.runningPod(t, name)
		p.serve(t, backendPort)
		return p
	}

	t.Run("a backend on the other node", func(t *testing.T) {
		beginOnBoth(t)
		backend(t, "web-2")
		for _, from := range []tcpClient{cluster.runningPod(t, "client-1").asClient(), node1.asClient()} {
			testbed.AssertSame(t, "who answers "+from.name, "web-2", from.whoAnswers(t, webService))
		}
	})
	t.Run("two backends share the connections, until one is deleted", func(t *testing.T) {
		beginOnBoth(t)
		backend(t, "web-1")
		web2 := backend(t, "web-2")
		clients := []tcpClient{cluster.runningPod(t, "client-1").asClient(), cluster.runningPod(t, "client-2").asClient()}
		for _, from := range clients {
			testbed.AssertSame(t, "who answers "+from.name, map[string]bool{"web-1": true, "web-2": true}, backendsSeenBy(t, from))
		}

		web2.mustRun(t, "DEL")
		for _, from := range clients {
			testbed.AssertSame(t, "who answers "+from.name+" now", map[string]bool{"web-1": true}, backendsSeenBy(t, from))
		}
	})
}

// backendsSeenBy makes so many connections that chance would hide one of two backends once in a million runs.
func backendsSeenBy(t *testing.T, from tcpClient) map[string]bool {
	t.Helper()
	seen := map[string]bool{}
	for range 21 {
		seen[from.whoAnswers(t, webService)] = true
		if t.Failed() {
			t.FailNow()
		}
	}
	return seen
}

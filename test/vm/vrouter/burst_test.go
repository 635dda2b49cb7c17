//go:build vrouter

package vrouter

import (
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestBurstSendsNoDelete(t *testing.T) {
	const pods = 12
	begin(t)
	deletes := countDeletes(t)
	sandboxes := newPods(t, pods, routed.dualStack)
	atOnce(t, "ADD", sandboxes)
	testbed.AssertSame(t, "DELETEs during the ADDs", 0, deletes.Load())
	for _, warning := range warnings() { // the DELs will push these out of the log's tail
		t.Log(warning)
	}
	for i, s := range sandboxes {
		s.AssertReaches(t, sandboxes[(i+1)%pods].IPs()[0])
	}

	// This shows that the proxy can count. A DELETE that is answered late is sent again.
	atOnce(t, "DEL", sandboxes)
	if got := deletes.Load(); got < pods {
		t.Errorf("%d DELs sent only %d DELETEs", pods, got)
	}
}

// countDeletes puts a proxy between the plugin and the agent.
func countDeletes(t *testing.T) *atomic.Int32 {
	var deletes atomic.Int32
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: agentAddress})
	forward.Transport = client.Transport
	forward.ErrorLog = log.New(t.Output(), "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			deletes.Add(1)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	node.Configure(t, node.Config.With("vrouter.port", proxy.Listener.Addr().(*net.TCPAddr).Port))
	return &deletes
}

func atOnce(t *testing.T, verb string, sandboxes []*testbed.Sandbox) {
	t.Helper()
	var processes []*testbed.Process
	for _, s := range sandboxes {
		process, err := node.Call(verb, s).Start()
		testbed.Must(t, err)
		processes = append(processes, process)
	}
	for i, process := range processes {
		if _, err := process.Wait(); err != nil {
			t.Errorf("%s %s: %v", verb, sandboxes[i], err)
		}
	}
}

package integration

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

// decoyPort serves 404s on the node's loopback, and fails the test on a DELETE.
func decoyPort(t *testing.T) uint16 {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodDelete {
			t.Errorf("DELETE %s went to a server that the ADD never used", r.URL)
		}
		http.NotFound(w, r)
	}))
	t.Cleanup(server.Close)
	return netip.MustParseAddrPort(server.Listener.Addr().String()).Port()
}

func TestRemovalGoesWhereTheAddWent(t *testing.T) {
	type removal func(t *testing.T, before, after caller, s *testbed.Sandbox) *testbed.Call
	eachCase(t, crossed(podKinds, map[string]removal{
		"DEL": func(_ *testing.T, _, after caller, s *testbed.Sandbox) *testbed.Call { return after.call("DEL", s) },
		"GC":  func(_ *testing.T, _, after caller, _ *testbed.Sandbox) *testbed.Call { return after.gcOfAll() },
		"pending delete by DEL": func(t *testing.T, before, after caller, s *testbed.Sandbox) *testbed.Call {
			before.leavePending(t, s)
			return after.idleDel(t)
		},
		"pending delete by GC": func(t *testing.T, before, after caller, s *testbed.Sandbox) *testbed.Call {
			before.leavePending(t, s)
			return after.call("GC", nil)
		},
	}), func(t *testing.T, node *testbed.Node, c rowPair[podKind, removal]) {
		c.first(t, node)
		// Without "network", a DEL has no objects of its own to look for in the config API that it names.
		managed, decoy := node.Config.With("network", nil), decoyPort(t)
		changed := map[string]testbed.Config{
			"another agent":        node.Config.With("vrouter.port", decoy),
			"another port folder":  node.Config.With("dir", otherPortsDir).With("state-dir", testbed.StateDir),
			"another config API":   managed.With("apiserver.address", "127.0.0.1").With("apiserver.port", decoy),
			"no config API":        managed.With("apiserver", nil),
			"another kind of link": managed.With("vif-type", "macvlan"),
			"standalone":           node.Config.With("network", podNetwork),
		}
		for _, name := range slices.Sorted(maps.Keys(changed)) {
			s := c.first(t, node)
			node.ReplaceInstalled(t, node.Config)
			node.MustAdd(t, s)
			removal := c.second(t, caller{node, node.Config}, caller{node, changed[name]}, s)
			node.ReplaceInstalled(t, changed[name])
			if err := run(removal); err != nil {
				t.Errorf("with %s: %v", name, err)
			}
			if left := inventory(t, node); len(left) > 0 {
				t.Fatalf("with %s, this is left: %q", name, left)
			}
		}
	})
}

func TestStandaloneDelUsesTheConfigAPIOfItsAdd(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := podKinds["standalone"](t, node)
		node.MustAdd(t, s)
		node.Configure(t, node.Config.With("apiserver.address", "127.0.0.1").With("apiserver.port", decoyPort(t)))
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

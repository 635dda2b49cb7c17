//go:build vrouter

package vrouter

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

const hostPort = 30080

func (m *machine) hostPort() netip.AddrPort { return netip.AddrPortFrom(m.vhost.Addr(), hostPort) }

var portMappings = fmt.Sprintf(`[{"hostPort": %d, "containerPort": %d, "protocol": "tcp"}]`, hostPort, servedPort)

// withHostPort returns the installed config, as a runtime sends it for a pod with a hostPort.
func withHostPort() testbed.Config {
	return node.Config.Set("runtimeConfig.portMappings", json.RawMessage(portMappings))
}

func TestHostPort(t *testing.T) {
	cluster := useRecordedCluster(t)

	t.Run("leads to its pod from everywhere, until DEL", func(t *testing.T) {
		beginOnBoth(t)
		clients := []tcpClient{
			node1.asClient(), node2.asClient(),
			cluster.runningPod(t, "client-1").asClient(), cluster.runningPod(t, "client-2").asClient(),
		}
		web := cluster.newPod(t, "web-1")
		web.serve(t, servedPort)
		cluster.add(t, web, withHostPort())
		for _, from := range append(clients, web.asClient()) {
			testbed.AssertSame(t, "who answers "+from.name, "web-1", from.whoAnswers(t, node1.hostPort()))
		}
		testbed.AssertSame(t, "the rules that lead to the pod", 1, rulesTo(t, web))

		web.mustRun(t, "DEL")
		testbed.AssertSame(t, "the rules after DEL", 0, rulesTo(t, web))
		for _, from := range clients {
			from.assertFails(t, node1.hostPort(), "refused")
		}
	})
	t.Run("works where the site chains portmap, with no rule twice", func(t *testing.T) {
		beginOnBoth(t)
		web := cluster.newPod(t, "web-1")
		web.serve(t, servedPort)
		del := addBeforePortmap(t, sandboxOf(web.containerID))
		for _, from := range []tcpClient{node1.asClient(), node2.asClient(), cluster.runningPod(t, "client-2").asClient()} {
			testbed.AssertSame(t, "who answers "+from.name, "web-1", from.whoAnswers(t, node1.hostPort()))
		}
		testbed.AssertSame(t, "the rules that lead to the pod", 1, rulesTo(t, web))
		testbed.Must(t, del())
		testbed.AssertSame(t, "the rules after DEL", 0, rulesTo(t, web))
	})
	t.Run("is no way around a NetworkPolicy", func(t *testing.T) {
		beginOnBoth(t)
		db := cluster.newPod(t, "db-2")
		db.serve(t, servedPort)
		cluster.add(t, db, withHostPort())
		web := cluster.runningPod(t, "web-1").asClient()
		direct := netip.AddrPortFrom(addressOf("db-2"), servedPort)
		testbed.AssertSame(t, "who answers web-1 at the pod's address", "db-2", web.whoAnswers(t, direct))

		// The policy takes every client for the pod's node, and so shuts out web-1 too.
		for _, from := range []tcpClient{node1.asClient(), node2.asClient(), cluster.runningPod(t, "other-1").asClient(), web} {
			from.assertFails(t, node2.hostPort(), "timeout") // a refusal would mean that there is no rule
		}
	})
}

// addBeforePortmap runs ADD as a runtime does where portmap, with no settings, follows our plugin.
func addBeforePortmap(t *testing.T, s *testbed.Sandbox) (del func() error) {
	t.Helper()
	const file = "10-chained.conflist"
	chain := node.Config.Version("1.0.0").Set("name", "chained").Chain(`{"type": "portmap", "capabilities": {"portMappings": true}}`)
	testbed.Must(t, node.WriteConfig(file, chain))
	t.Cleanup(func() { testbed.Must(t, os.Remove(filepath.Join(testbed.ConfDir, file))) })

	pod := s.Runtime()
	pod.CapabilityArgs = map[string]any{"portMappings": json.RawMessage(portMappings)}
	del = func() error { return node.LibCNI().DelNetworkList(context.Background(), chain.List(), pod) }
	t.Cleanup(func() { testbed.Must(t, del()) })
	_, err := node.LibCNI().AddNetworkList(t.Context(), chain.List(), pod)
	testbed.Must(t, err)
	return del
}

// rulesTo counts node1's NAT rules that lead to the pod's served port.
func rulesTo(t *testing.T, pod placedPod) int {
	t.Helper()
	rules, err := exec.Command("nft", "list", "ruleset").CombinedOutput()
	if err != nil {
		t.Fatalf("nft: %v: %s", err, rules)
	}
	return strings.Count(string(rules), "dnat to "+netip.AddrPortFrom(addressOf(pod.Name), servedPort).String())
}

//go:build vrouter

package vrouter

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

func TestFlows(t *testing.T) {
	cluster := useRecordedCluster(t)

	t.Run("has the pods' names, and the policy that drops", func(t *testing.T) {
		beginOnBoth(t)
		db := cluster.runningPod(t, "db-2")
		db.serve(t, servedPort)
		web, client, other := cluster.runningPod(t, "web-2"), cluster.runningPod(t, "client-2"), cluster.runningPod(t, "other-1")
		letFlowsSettle()
		web.assertReaches(t, addressOf("db-2"))
		client.asClient().assertFails(t, served("db-2"), "timeout")
		other.asClient().assertFails(t, served("db-2"), "timeout")

		assertRows(t, node2.flowRows(t, "demo/web-2"), `demo/web-2 demo/db-2 icmp \d+ pass`, `demo/db-2 demo/web-2 icmp \d+ pass`)
		const denied = ` tcp \d+ drop: firewall policy k8s-denyall`
		assertRows(t, node2.flowRows(t, "--dropped"), fmt.Sprint(`demo/client-2:\d+ demo/db-2:`, servedPort, denied))
		assertRows(t, node1.flowRows(t, "--dropped"), `demo/other-1:\d+ `+served("db-2").String()+denied)
	})
	t.Run("pages through the table", func(t *testing.T) {
		beginOnBoth(t)
		// With so many flows, the emulated agent can take longer to drop a port than DEL waits. gc finishes such a delete.
		t.Cleanup(func() {
			node1.awaitNoPods(t)
			command(t, 0, "gc")
		})
		const count = 250
		client := cluster.runningPod(t, "client-1")
		cluster.runningPod(t, "web-1")
		await(t, "each datagram has a flow", func() bool {
			for port := range uint16(count) { // the agent may miss some in a burst
				to := netip.AddrPortFrom(addressOf("web-1"), 20000+port)
				_, err := sendUnanswered(node1, probe{ContainerID: client.containerID, To: to, Within: replyWithin})
				testbed.Must(t, err)
			}
			ports := map[string]bool{}
			for _, port := range regexp.MustCompile(`demo/web-1:2\d+ +udp`).FindAllString(node1.byHand(t, "flows", "demo/client-1", "--limit", "0"), -1) {
				ports[port] = true
			}
			return len(ports) == count
		})
	})
}

// letFlowsSettle waits out the moment after an ADD in which the agent may still delete a new port's flows.
func letFlowsSettle() { time.Sleep(2 * time.Second) }

// assertRows wants exactly these rows under the heading, in any order.
func assertRows(t *testing.T, table string, patterns ...string) {
	t.Helper()
	testbed.AssertSame(t, "the number of rows", len(patterns), strings.Count(table, "\n"))
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(table) {
			t.Errorf("no row is like %s", pattern)
		}
	}
}

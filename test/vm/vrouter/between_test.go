//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

const servedPort = 80

// inEachDirection calls body with a node for the pod that sends, and the other node.
func inEachDirection(t *testing.T, body func(t *testing.T, from, to *machine)) {
	t.Helper()
	t.Run("from node1", func(t *testing.T) { body(t, node1, node2) })
	t.Run("from node2", func(t *testing.T) { body(t, node2, node1) })
}

// servingPod is a running pod that answers on servedPort.
func (m *machine) servingPod(t *testing.T, network string) placedPod {
	t.Helper()
	p := m.runningPod(t, on(network))
	p.serve(t, servedPort)
	return p
}

func (p placedPod) probe(to netip.Addr, bytes int) probe {
	return probe{ContainerID: p.containerID, To: netip.AddrPortFrom(to, servedPort), Bytes: bytes, Within: replyWithin}
}

func TestFirstPingReachesTheOtherNode(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		inEachDirection(t, func(t *testing.T, from, to *machine) {
			beginOnBoth(t)
			db := to.runningPod(t, on(in.dualStack))
			web := from.runningPod(t, on(in.dualStack))
			web.assertReaches(t, db.ips()...)
		})
	})
}

func TestFirstSYNReachesTheOtherNode(t *testing.T) {
	inEachDirection(t, func(t *testing.T, from, to *machine) {
		beginOnBoth(t)
		db := to.servingPod(t, routed.dualStack)
		web := from.runningPod(t, on(routed.dualStack))
		for _, addr := range db.ips() {
			got, err := echoTCP(from, web.probe(addr, 1))
			testbed.Must(t, err)
			testbed.AssertSame(t, "who answered at "+addr.String(), db.Name, got.Server)
			testbed.AssertSame(t, "SYNs sent again to "+addr.String(), 0, got.SYNsResent)
		}
	})
}

func TestBulkTCPBetweenNodes(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		beginOnBoth(t)
		db := node2.servingPod(t, in.dualStack)
		web := node1.runningPod(t, on(in.dualStack))
		for _, addr := range db.ips() {
			bulk := web.probe(addr, 4*megabyte)
			bulk.Within = patience
			got, err := echoTCP(node1, bulk)
			testbed.Must(t, err)
			t.Logf("4 MiB to %s and back took %s", addr, got.Took.Round(time.Millisecond))
		}
	})
}

func TestSandboxRestartSeenFromTheOtherNode(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		for name, deleted := range map[string]bool{"DEL then ADD": true, "takeover with no DEL": false} {
			t.Run(name, func(t *testing.T) {
				beginOnBoth(t)
				neighbour := node2.runningPod(t, on(in.dualStack))
				old := node1.runningPod(t, on(in.dualStack))
				neighbour.assertReaches(t, old.ips()...)

				next := node1.newSandbox(t, old.Pod)
				if deleted {
					old.mustRun(t, "DEL")
				}
				next.mustRun(t, "ADD")
				neighbour.assertReaches(t, next.ips()...)
				next.assertReaches(t, neighbour.ips()...)
			})
		}
	})
}

func TestAddressMovesToTheOtherNode(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		beginOnBoth(t)
		neighbours := []placedPod{node2.runningPod(t, on(in.dualStack)), node1.runningPod(t, on(in.dualStack))}
		old := node2.runningPod(t, on(in.dualStack))
		for _, neighbour := range neighbours {
			neighbour.assertReaches(t, old.ips()...)
		}
		old.mustRun(t, "DEL")
		node.Sim.RemovePod(old.UID)

		next := node1.runningPod(t, on(in.dualStack))
		testbed.AssertSame(t, "the next pod's addresses", old.ips(), next.ips())
		for _, neighbour := range neighbours {
			neighbour.assertReaches(t, next.ips()...)
		}
	})
}

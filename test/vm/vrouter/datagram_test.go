//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// fullSize is a datagram that makes a packet of 1500 bytes.
func (p placedPod) fullSize(to netip.Addr) probe {
	if to.Is4() {
		return p.probe(to, 1472)
	}
	return p.probe(to, 1452)
}

func (p placedPod) assertDelivers(t *testing.T, datagram probe) {
	t.Helper()
	received, err := sendDatagram(p.node, datagram)
	if err != nil {
		t.Errorf("from %s: %v", p, err)
		return
	}
	testbed.AssertSame(t, "the bytes that arrived at "+datagram.To.String(), datagram.Bytes, received)
}

func TestFirstFullSizeDatagramReachesTheOtherNode(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		inEachDirection(t, func(t *testing.T, from, to *machine) {
			beginOnBoth(t)
			db := to.servingPod(t, in.dualStack)
			web := from.runningPod(t, on(in.dualStack))
			for _, addr := range db.ips() {
				web.assertDelivers(t, web.fullSize(addr))
			}
		})
	})
}

func TestDatagramFromASenderWithNoLimit(t *testing.T) {
	beginOnBoth(t)
	near, far := node1.servingPod(t, routed.dualStack), node2.servingPod(t, routed.dualStack)
	sender := node1.runningPod(t, on(routed.dualStack))
	t.Run("arrives on its own node", func(t *testing.T) {
		for _, addr := range near.ips() {
			whole := sender.fullSize(addr)
			whole.NoLimit = true
			sender.assertDelivers(t, whole)
		}
	})
	// If it did, the fabric would be too wide for the other datagram test to prove anything.
	t.Run("does not fit the fabric", func(t *testing.T) {
		for _, addr := range far.ips() {
			sender.assertDelivers(t, sender.probe(addr, 1))
			whole := sender.fullSize(addr)
			whole.NoLimit, whole.Within = true, 2*time.Second
			_, err := sendDatagram(node1, whole)
			if err == nil {
				t.Fatalf("a packet of 1500 bytes reached %s", addr)
			}
			testbed.AssertSays(t, err.Error(), "no receipt")
		}
	})
}

//go:build vrouter

package vrouter

import (
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

// The recorded NetworkPolicy lets web-1 into db-2, and keeps other-1 out.
func TestMetrics(t *testing.T) {
	const datagrams, size = 20, 1000
	cluster := useRecordedCluster(t)
	beginOnBoth(t)
	db := netip.AddrPortFrom(addressOf("db-2"), servedPort)
	cluster.runningPod(t, "db-2").serve(t, servedPort)
	web, other := cluster.runningPod(t, "web-1"), cluster.runningPod(t, "other-1")
	testbed.AssertSame(t, "who answers web-1", "db-2", web.asClient().whoAnswers(t, db))
	monitor, err := testbed.StartMonitor(time.Second, "--per-pod-metrics")
	testbed.Must(t, err)
	defer monitor.Kill()

	policyDrops := func() (count float64) {
		await(t, "the monitor has the drop counters", func() bool {
			count = monitor.Metric(testbed.DropsSeries("flow_action_drop"))
			return count >= 0
		})
		return count
	}
	before := policyDrops()
	sandboxOf(web.containerID).SendDatagrams(t, db, datagrams, size)
	monitor.AssertCountsAsThePod(t, sandboxOf(web.containerID))
	testbed.AssertSame(t, "drops by policy after allowed datagrams", before, policyDrops())

	// vRouter holds only a few packets of a new flow, and drops the rest for another reason.
	await(t, "the denied datagrams are counted", func() bool {
		sandboxOf(other.containerID).SendDatagrams(t, db, datagrams, size)
		return policyDrops() >= before+datagrams
	})
	monitor.AssertCountsAsThePod(t, sandboxOf(other.containerID))
}

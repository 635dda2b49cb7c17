//go:build nested

package nested

import (
	"net/netip"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// A VLAN link sends what its pod sends, whereas the host's end of a veth receives that.
func TestPodsAreCountedInTheirOwnSense(t *testing.T) {
	opts := testbed.Options{Nested: true, Prebuilt: guestBinaries, Sim: dualStack, Release: contrailsim.R2008}
	testbed.Run(t, opts, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("vif-type", "macvlan"))
		web, db := taggedPod(t, node, "web", 1), taggedPod(t, node, "db", 2)
		node.MustAdd(t, web)
		node.MustAdd(t, db)
		web.AssertReaches(t, db.IPs()...)
		web.SendDatagrams(t, netip.AddrPortFrom(db.IPs()[0], 9), 100, 1000)

		monitor, err := testbed.StartMonitor(time.Second, "--per-pod-metrics")
		testbed.Must(t, err)
		defer monitor.Kill()
		for _, series := range []string{testbed.PodSeries(web, "bytes", "sent"), testbed.PodSeries(db, "bytes", "received")} {
			testbed.Eventually(t, series+" to hold the datagrams", func() bool { return monitor.Metric(series) >= 100*1000 })
		}
		delAll(t, node, web, db)
	})
}

package integration

import (
	"fmt"
	"math"
	"net/http"
	"net/netip"
	"runtime"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	perPod      = "--per-pod-metrics"
	discardPort = 9
)

var policyDrops = testbed.DropsSeries("flow_action_drop")

// assertLacks also fails if the scrape does, or loses the other metrics.
func (m monitor) assertLacks(text string) {
	m.t.Helper()
	status, page, err := m.Get("/metrics")
	if status != http.StatusOK || !strings.Contains(page, "\nopencontrail_agent_up ") || strings.Contains(page, text) {
		m.t.Errorf("want the metrics without %q; got %d (%v):\n%s", text, status, err, page)
	}
}

func TestBuildInfoHasTheVersion(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		startMonitor(t).await(fmt.Sprintf(`opencontrail_build_info{goversion=%q,version="dev"}`, runtime.Version()), 1)
	})
}

func TestDropsAreCountedByReason(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		m := startMonitor(t)
		m.await(policyDrops, 0)
		node.Sim.Agent.CountDrops("flow_action_drop", 7)
		node.Sim.Agent.CountDrops("invalid_nh", 2)
		m.await(policyDrops, 7)
		m.await(testbed.DropsSeries("invalid_nh"), 2)
		m.assertLacks("cloned_original")
		m.assertLacks("duplicated")
	})
}

func TestDropsThatCannotBeReadAreAbsent(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, _ := attachWith(t, node, "web", node.Config)
		node.Sim.Agent.CountDrops("flow_action_drop", 7)
		m := startMonitor(t, perPod)
		m.await(portsMetric("ok"), 1)
		for _, fault := range []contrailsim.Fault{{Hang: true}, {Drop: true}, {Status: 404}, {Status: 200, Body: "<html></html>"}} {
			m.await(policyDrops, 7)
			node.Sim.Agent.Introspect.SetHook(always(fault))
			m.assertLacks("opencontrail_vrouter_drops_total")
			m.assertPage("/metrics", http.StatusOK, testbed.PodSeries(web, "bytes", "sent"))
			node.Sim.Agent.Introspect.SetHook(nil)
		}
		m.awaitLog("problem", "drop counters", "no answer in time")
	})
}

func TestDropsAreNotAskedFor(t *testing.T) {
	for name, setting := range map[string][2]string{
		"with introspect off": {"vrouter.introspect", "off"},
		"in nested mode":      {"vif-type", "macvlan"},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				node.Configure(t, node.Config.With(setting[0], setting[1]))
				m := startMonitor(t)
				m.await("opencontrail_agent_up", 1)
				m.assertLacks("opencontrail_vrouter_drops_total")
				if strings.Contains(m.Log(), "drop counters") {
					t.Error("the monitor complains of the drop counters")
				}
			})
		})
	}
}

func TestPodsAreCountedInTheirOwnSense(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, _ := attachWith(t, node, "web", node.Config)
		db, _ := attachWith(t, node, "db", node.Config)
		m := startMonitor(t, perPod)
		web.AssertReaches(t, db.IPs()...)
		toDB := netip.AddrPortFrom(db.IPs()[0], discardPort)
		web.SendDatagrams(t, toDB, 100, 1000)
		m.AssertCountsAsThePod(t, web)
		m.AssertCountsAsThePod(t, db)

		errorsBefore := m.Metric(testbed.PodSeries(db, "errors", "received"))
		eth0, err := db.Netlink.LinkByName("eth0")
		testbed.Must(t, err)
		testbed.Must(t, db.Netlink.LinkSetMTU(eth0, 576))
		web.SendDatagrams(t, toDB, 5, 1000)
		m.await(testbed.PodSeries(db, "errors", "received"), errorsBefore+5)
	})
}

func TestPodsSeriesGoWithItsLink(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, _ := attachWith(t, node, "web", node.Config)
		db, _ := attachWith(t, node, "db", node.Config)
		m := startMonitor(t, perPod)
		m.AssertCountsAsThePod(t, db)
		testbed.Must(t, node.Del(db))
		m.assertLacks(`pod_name="db"`)

		node.Sim.Agent.Stop()
		m.await("opencontrail_agent_up", 0)
		m.await(portsMetric("unknown"), 1)
		m.AssertCountsAsThePod(t, web)
	})
}

func TestNewerOfTwoPodsWithOneNameIsCounted(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		old, _ := attachWith(t, node, "web", node.Config)
		old.SendDatagrams(t, netip.AddrPortFrom(old.Gateways()[0], discardPort), 100, 1000)
		node.Sim.RemovePod(old.Pod.UID)
		web, _ := attachWith(t, node, "web", node.Config)
		m := startMonitor(t, perPod)
		m.await(portsMetric("missing"), 1)
		m.await(portsMetric("ok"), 1)
		m.AssertCountsAsThePod(t, web)
	})
}

func TestEachInterfaceAndEachContainerHasItsSeries(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		container, _ := attachWith(t, node, "", node.Config.With("network", podNetwork))
		node.MustAdd(t, node.MustPod(t, "web", podNetwork, podNetwork))
		m := startMonitor(t, perPod)
		for _, labels := range []string{
			`interface="eth0",pod_name="web",pod_namespace="demo"`,
			`interface="eth1",pod_name="web",pod_namespace="demo"`,
			fmt.Sprintf(`interface="eth0",pod_name=%q,pod_namespace=""`, container.ContainerID),
		} {
			series := `opencontrail_pod_packets_total{direction="sent",` + labels + "}"
			testbed.Eventually(t, series, func() bool { return !math.IsNaN(m.Metric(series)) })
		}
	})
}

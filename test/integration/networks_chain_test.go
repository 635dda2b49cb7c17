package integration

import (
	"net"
	"os"
	"slices"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

func TestPrevResultIsCarriedThrough(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for _, version := range []string{"0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"} {
			t.Run(version, func(t *testing.T) {
				node.Configure(t, node.Config.Version(version))
				web := node.MustPod(t, "web-"+version)
				gateway, subnet := net.ParseIP("198.51.100.1"), net.CIDRMask(24, 32)
				earlier := &types100.Result{
					CNIVersion: types100.ImplementedSpecVersion,
					Interfaces: []*types100.Interface{{Name: "bridge0"}, {Name: "other0", Mac: "02:00:00:00:00:07", Sandbox: web.Netns}},
					IPs:        []*types100.IPConfig{{Interface: types100.Int(1), Address: net.IPNet{IP: net.ParseIP("198.51.100.7"), Mask: subnet}, Gateway: gateway}},
					Routes:     []*types.Route{{Dst: net.IPNet{IP: net.ParseIP("203.0.113.0"), Mask: subnet}, GW: gateway}},
					DNS:        types.DNS{Nameservers: []string{"198.51.100.53"}, Domain: "example", Search: []string{"svc.example"}, Options: []string{"ndots:2"}},
				}
				added := mustRun(t, node.Call("ADD", web).After(earlier))

				links, dns := plannedLinks(web, "eth0"), earlier.DNS.Copy()
				links["other0"] = podLink{"02:00:00:00:00:07", []string{"198.51.100.7/24"}}
				dns.Nameservers = append(dns.Nameservers, web.Pod.Interfaces[0].Addresses[0].DNS.String())
				testbed.AssertSame(t, "earlier interfaces", earlier.Interfaces, added.Interfaces[:2])
				testbed.AssertSame(t, "reported links", links, reportedLinks(web, added))
				testbed.AssertSame(t, "reported routes", append(defaultRoute(web), "203.0.113.0/24 via 198.51.100.1"), reportedRoutes(added))
				testbed.AssertSame(t, "DNS", *dns, added.DNS)
				if version >= "0.4.0" {
					testbed.Must(t, node.Check(web, added))
				}
				mustRun(t, node.Call("DEL", web).After(added))
				node.AssertClean(t)
			})
		}
	})
}

func TestTuningAndBandwidthRunAfterUs(t *testing.T) {
	t.Parallel()
	const (
		tuning    = `{"type": "tuning", "mtu": 1400, "sysctl": {"net.ipv4.conf.IFNAME.arp_notify": "1"}}`
		bandwidth = `{"type": "bandwidth", "ingressRate": 8000000, "ingressBurst": 800000, "egressRate": 8000000, "egressBurst": 800000}`
	)
	testbed.Run(t, testbed.Options{Sim: ipv6Networks, Tools: []string{testbed.Tuning, testbed.Bandwidth}}, func(node *testbed.Node) {
		for _, tc := range []struct {
			version  string
			networks []string
		}{{"0.3.1", nil}, {"0.4.0", nil}, {"1.0.0", []string{"dual", "six"}}, {"1.1.0", nil}} {
			t.Run(tc.version, func(t *testing.T) {
				web := node.MustPod(t, "web-"+tc.version, tc.networks...)
				installed := node.Config.Version(tc.version).Chain(tuning, bandwidth)
				node.ReplaceInstalled(t, installed)
				runtime, chain := node.LibCNI(), installed.List()
				_, err := runtime.AddNetworkList(t.Context(), chain, web.Runtime())
				testbed.Must(t, err)

				podEnd, err := web.Netlink.LinkByName("eth0")
				testbed.Must(t, err)
				testbed.AssertSame(t, "the tuned MTU", 1400, podEnd.Attrs().MTU)
				testbed.Must(t, web.Do(func() error {
					value, err := os.ReadFile("/proc/sys/net/ipv4/conf/eth0/arp_notify")
					testbed.AssertSame(t, "the tuned sysctl", "1\n", string(value))
					return err
				}))
				hostEnd, err := web.HostLink("eth0")
				testbed.Must(t, err)
				qdiscs, err := netlinksafe.QdiscList(hostEnd)
				testbed.Must(t, err)
				testbed.AssertSame(t, "the host's end is shaped", true, slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Type() == "tbf" }))
				web.AssertReaches(t, web.Gateways()...)

				if tc.version >= "0.4.0" {
					testbed.Must(t, runtime.CheckNetworkList(t.Context(), chain, web.Runtime()))
					testbed.Must(t, web.Netlink.RouteDel(&netlink.Route{Gw: web.Gateways()[0].AsSlice()}))
					testbed.AssertCNIError(t, runtime.CheckNetworkList(t.Context(), chain, web.Runtime()), testbed.CodeDrifted, "default route")
				}
				testbed.Must(t, runtime.DelNetworkList(t.Context(), chain, web.Runtime()))
				node.AssertClean(t)
			})
		}
	})
}

func TestCheckAllowsAMACThatALaterPluginReported(t *testing.T) {
	onNodeWith(t, testbed.Options{Tools: []string{testbed.Tuning}}, func(node *testbed.Node) {
		web, runtime := node.MustPod(t, "web"), node.LibCNI()
		chain := node.Config.Chain(`{"type": "tuning", "mac": "02:00:00:00:00:09"}`).List()
		_, err := runtime.AddNetworkList(t.Context(), chain, web.Runtime())
		testbed.Must(t, err)
		testbed.AssertSame(t, "the tuned MAC", "02:00:00:00:00:09", kernelLinks(t, web)["eth0"].MAC)
		testbed.Must(t, runtime.CheckNetworkList(t.Context(), chain, web.Runtime()))
	})
}

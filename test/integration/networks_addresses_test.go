package integration

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var (
	parseAddr   = netip.MustParseAddr
	parsePrefix = netip.MustParsePrefix
)

func hostRoute(to, via string) []contrailsim.Route {
	return []contrailsim.Route{{Prefix: parsePrefix(to), NextHop: parseAddr(via)}}
}

var ipv6Networks = contrailsim.Options{Networks: []contrailsim.Network{
	{Name: "dual", DualStackPods: true, Subnets: []contrailsim.Subnet{
		{Prefix: parsePrefix("10.1.0.0/24"), FromStart: true}, {Prefix: parsePrefix("fd01::/64"), FromStart: true},
	}},
	{Name: "six", Subnets: []contrailsim.Subnet{{Prefix: parsePrefix("fd02::/80"), FromStart: true}}},
	{
		Name: "routed", DualStackPods: true,
		Subnets: []contrailsim.Subnet{
			{
				Prefix: parsePrefix("10.3.0.0/24"), FromStart: true, NameServers: []netip.Addr{parseAddr("10.3.0.53"), parseAddr("10.3.0.54")},
				HostRoutes: slices.Concat(hostRoute("198.51.100.0/26", "10.3.0.91"), hostRoute("0.0.0.0/0", "10.3.0.90")),
			},
			{Prefix: parsePrefix("fd03::/64"), FromStart: true, HostRoutes: hostRoute("2001:db8::/48", "fd03::91")},
		},
		HostRoutes: slices.Concat(hostRoute("198.51.100.0/26", "10.3.0.92"), hostRoute("198.51.100.64/26", "10.3.0.92")),
		IPAMRoutes: slices.Concat(hostRoute("198.51.100.64/26", "10.3.0.93"), hostRoute("198.51.100.128/26", "10.3.0.93")),
	},
}}

// source is a way to find a container's interface: "agent", "apiserver" or "standalone".
type source string

func onEachSource(t *testing.T, body func(*testing.T, *testbed.Node, source)) {
	t.Helper()
	t.Parallel()
	for from, releases := range map[source][]contrailsim.Release{
		"agent": contrailsim.Releases[1:], "apiserver": contrailsim.Releases, "standalone": contrailsim.Releases,
	} {
		t.Run(string(from), func(t *testing.T) {
			t.Parallel()
			testbed.EachRelease(t, testbed.Options{Sim: ipv6Networks}, func(t *testing.T, node *testbed.Node) { body(t, node, from) }, releases...)
		})
	}
}

// container makes a sandbox, and points the node's config at its network.
func (from source) container(t *testing.T, node *testbed.Node, name, network string) *testbed.Sandbox {
	t.Helper()
	if from == "standalone" {
		node.Configure(t, node.Config.With("network", "default-domain:default-project:"+network))
		return newContainer(t, node)
	}
	node.Configure(t, node.Config.With("lookup", from))
	return node.MustPod(t, name+"-"+network, network)
}

// assertUsable returns the addresses of eth0, and fails unless each works this very moment.
func assertUsable(t *testing.T, s *testbed.Sandbox) []netip.Prefix {
	t.Helper()
	all, err := netlinksafe.Handle{Handle: s.Netlink}.AddrList(nil, netlink.FAMILY_V6)
	testbed.Must(t, err)
	for _, address := range all {
		if address.Flags&unix.IFA_F_TENTATIVE != 0 {
			t.Errorf("%s is tentative", address.IPNet)
		}
	}
	addresses, err := s.Addresses("eth0")
	testbed.Must(t, err)
	testbed.Must(t, s.Do(func() error {
		for _, address := range addresses {
			listener, err := net.Listen("tcp", netip.AddrPortFrom(address.Addr(), 0).String())
			if err != nil {
				return err
			}
			listener.Close()
		}
		acceptRA, err := os.ReadFile("/proc/sys/net/ipv6/conf/eth0/accept_ra")
		testbed.AssertSame(t, "accept_ra", "0\n", string(acceptRA))
		return err
	}))
	return addresses
}

func TestIPv6IsUsableWhenAddReturns(t *testing.T) {
	onEachSource(t, func(t *testing.T, node *testbed.Node, from source) {
		old := node.Sim.Release == contrailsim.R41
		networks := ipv6Networks.Networks[:2]
		if old {
			networks = networks[:1] // its agent resolves no port without IPv4
		}
		for _, network := range networks {
			t.Run(network.Name, func(t *testing.T) {
				web, db := from.container(t, node, "web", network.Name), from.container(t, node, "db", network.Name)
				node.MustAdd(t, db)
				added := node.MustAdd(t, web)
				addresses := assertUsable(t, web)
				if len(addresses) != len(network.Subnets) {
					t.Fatalf("want an address in each of %v, got %v", network.Subnets, addresses)
				}

				var routes []string
				for i, subnet := range network.Subnets {
					bits, gateway, everything := subnet.Prefix.Bits(), subnet.Prefix.Addr().Next(), "0.0.0.0/0"
					if gateway.Is6() {
						everything = "::/0"
					}
					if gateway.Is6() && from == "agent" {
						bits = 128
						if old {
							gateway = parseAddr("fe80::5e00:100")
						}
					}
					routes = append(routes, route(everything, gateway))
					testbed.AssertSame(t, fmt.Sprint(addresses[i], " lies in ", subnet.Prefix), true, subnet.Prefix.Contains(addresses[i].Addr()))
					testbed.AssertSame(t, "the prefix length", bits, addresses[i].Bits())
					testbed.AssertSame(t, "the reported gateway", gateway.String(), added.IPs[i].Gateway.String())
					db.AssertReaches(t, addresses[i].Addr())
				}
				testbed.AssertSame(t, "reported links", kernelLinks(t, web), reportedLinks(web, added))
				testbed.AssertSame(t, "the pod's routes", routes, kernelRoutes(t, web))
				testbed.AssertSame(t, "reported routes", routes, reportedRoutes(added))

				node.RestartAgent(t)
				db.AssertReaches(t, addresses[len(addresses)-1].Addr())
				testbed.Must(t, node.Check(web, added))
				testbed.Must(t, node.Del(web))
				testbed.Must(t, node.Del(db))
				node.AssertClean(t)
			})
		}
	})
}

func TestIPv6OnlyFailsCleanlyWhereTheAgentNeedsIPv4(t *testing.T) {
	onNodeWith(t, testbed.Options{Release: contrailsim.R41, Sim: ipv6Networks}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("timeout", shortTimeout))
		_, err := node.Add(node.MustPod(t, "web", "six"))
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, "did not resolve")
		node.AssertClean(t)
	})
}

func TestHostRoutesAndDNSReachThePodAndTheResult(t *testing.T) {
	onEachSource(t, func(t *testing.T, node *testbed.Node, from source) {
		// Only the nearest of subnet, network and IPAM counts, and only for IPv4.
		routes := []string{"0.0.0.0/0 via 10.3.0.90", "198.51.100.0/26 via 10.3.0.91", "::/0 via fd03::1"}
		servers := []string{"10.3.0.53", "10.3.0.54", "fd03::2"}
		if from == "agent" {
			routes, servers = []string{"0.0.0.0/0 via 10.3.0.1", "::/0 via fd03::1"}, []string{"10.3.0.2", "fd03::2"}
			if node.Sim.Release == contrailsim.R41 {
				routes[1], servers = "::/0 via fe80::5e00:100", servers[:1]
			}
		}
		web := from.container(t, node, "web", "routed")
		added := node.MustAdd(t, web)
		testbed.AssertSame(t, "the pod's routes", routes, kernelRoutes(t, web))
		testbed.AssertSame(t, "reported routes", routes, reportedRoutes(added))
		testbed.AssertSame(t, "DNS servers", servers, added.DNS.Nameservers)

		testbed.Must(t, node.Check(web, added))
		last := added.Routes[len(added.Routes)-1]
		testbed.Must(t, web.Netlink.RouteDel(&netlink.Route{Dst: &last.Dst, Gw: last.GW}))
		testbed.AssertCNIError(t, node.Check(web, added), testbed.CodeDrifted, last.GW.String())
	})
}

func TestSecondNetworkBringsItsHostRoutesButNoDefault(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: ipv6Networks}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		web, peer := node.MustPod(t, "web", "six", "routed"), node.MustPod(t, "peer", "routed")
		node.MustAdd(t, web)
		node.MustAdd(t, peer)
		testbed.AssertSame(t, "the pod's routes", []string{"198.51.100.0/26 via 10.3.0.91", "::/0 via fd02::1"}, kernelRoutes(t, web))
		web.AssertReaches(t, peer.IPs()...)
	})
}

func TestSecondNetworkFromTheAgentReachesItsIPv6Gateway(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: ipv6Networks}, func(node *testbed.Node) {
		web := node.MustPod(t, "web", "dual", "six", "six")
		added := node.MustAdd(t, web)
		testbed.AssertSame(t, "the pod's routes", []string{"0.0.0.0/0 via 10.1.0.1", "::/0 via fd01::1", "fd02::/80 via fd02::1"}, kernelRoutes(t, web))
		web.AssertReaches(t, web.Gateways()...)
		testbed.Must(t, node.Check(web, added))
	})
}

func TestFamilyThatReachesTheAgentLate(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: ipv6Networks}, func(node *testbed.Node) {
		agent := node.Sim.Agent
		addWhileTheAgentKnowsOnlyIPv4 := func(s *testbed.Sandbox) *types100.Result {
			defer agent.SetHook(nil)
			agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
				vmi := s.Pod.Interfaces[0]
				for _, port := range agent.Ports() {
					if port.VMI == vmi.VMI && r.Is(http.MethodGet, "/port/"+vmi.VMI) {
						return contrailsim.Fault{Status: http.StatusOK, Body: fmt.Sprintf(
							`{"id": %q, "instance-id": %q, "mac-address": %q, "system-name": %q, "ip-address": %q, "plen": 24, "gateway": "10.1.0.1"}`,
							vmi.VMI, s.Pod.UID, vmi.MAC, port.Link, s.IPs()[0])}
					}
				}
				return contrailsim.Fault{}
			})
			return node.MustAdd(t, s)
		}

		web := source("agent").container(t, node, "web", "dual")
		testbed.AssertCNIError(t, node.Check(web, addWhileTheAgentKnowsOnlyIPv4(web)), testbed.CodeDrifted, web.IPs()[1].String())

		db := source("apiserver").container(t, node, "db", "dual")
		testbed.Must(t, node.Check(db, addWhileTheAgentKnowsOnlyIPv4(db)))
		testbed.AssertSame(t, "the pod's links", plannedLinks(db, "eth0"), kernelLinks(t, db))
	})
}

package integration

import (
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestTheConfigAPIFindsAPodByItsVMsName(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver").With("timeout", "5s"))
		static := addPod(t, node, contrailsim.Pod{Namespace: "kube-system", Name: "etcd-node1", Static: true})
		node.MustAdd(t, static)

		web := node.MustPod(t, "web", "pods", "blue")
		withoutUID := node.Call("ADD", web)
		withoutUID.Args = "K8S_POD_NAMESPACE=demo;K8S_POD_NAME=web"
		mustRun(t, withoutUID)
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "eth1"), kernelLinks(t, web))
		static.AssertReaches(t, web.IPs()[0])
		testbed.Must(t, node.Del(static))
		testbed.Must(t, node.Del(web))

		node.Configure(t, node.Config.With("cluster-name", "east").With("timeout", shortTimeout))
		_, err := node.Add(static)
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, `"cluster-name" is "east"`, `"k8s"`)
		node.AssertClean(t)
	})
}

func TestAVMIReadBeforeItsAnnotationsIsNotTakenForTheOnlyOne(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{Sim: threeNetworks}, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		pod, err := node.Sim.PlanPod(backwards("pods", "blue"))
		testbed.Must(t, err)
		stepTo := func(write string) {
			for made := "?"; made != write && made != ""; {
				made = node.Sim.StepPod(pod.UID)
			}
		}
		stepTo("virtual-machine-interface")
		node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/instance-ips") {
				stepTo("")
			}
			return contrailsim.Fault{}
		})
		web := node.MustSandbox(t, pod)
		node.MustAdd(t, web)
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "eth1"), kernelLinks(t, web))
	}, multiNetworkReleases...)
}

func TestAPodOnADualStackNetworkGetsTheManagersOneAddress(t *testing.T) {
	t.Parallel()
	sixFirst := contrailsim.Options{Networks: []contrailsim.Network{{Name: "six", Subnets: contrailsim.Subnets("fd27::/64", "10.27.0.0/24")}}}
	testbed.Run(t, testbed.Options{Sim: sixFirst}, func(node *testbed.Node) {
		for _, from := range []source{"agent", "apiserver"} {
			web := from.container(t, node, string(from), "six")
			added := node.MustAdd(t, web)
			if len(added.IPs) != 1 || added.IPs[0].Address.IP.To4() != nil {
				t.Errorf("%s: got %v, want one IPv6 address", from, added.IPs)
			}
			web.AssertReaches(t, web.Gateways()...)
		}
	})
}

func TestDNSAndRoutesFollowTheAgentsDHCPRules(t *testing.T) {
	t.Parallel()
	option := func(name, value string) []contrailsim.DHCPOption {
		return []contrailsim.DHCPOption{{Name: name, Value: value}}
	}
	networks := []contrailsim.Network{
		{
			Name: "tenant", Subnets: contrailsim.Subnets("10.1.0.0/24"), TenantDNS: []netip.Addr{parseAddr("192.0.2.53")},
			HostRoutes: hostRoute("198.51.100.0/24", "10.1.0.2"), IPAMRoutes: hostRoute("203.0.113.0/24", "10.1.0.3"),
		},
		{
			Name: "silent", IPAMOptions: option("121", "192.0.2.0/24 10.2.0.1 203.0.113.0/24 0.0.0.0"),
			Subnets: []contrailsim.Subnet{{Prefix: parsePrefix("10.2.0.0/24"), Options: option("6", "0.0.0.0")}},
		},
	}
	testbed.Run(t, testbed.Options{Sim: contrailsim.Options{Networks: networks}}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("lookup", "apiserver"))
		for name, tc := range map[string]struct {
			vmi             contrailsim.Interface
			servers, routes []string
		}{
			"tenant": {contrailsim.Interface{Network: "tenant"},
				[]string{"192.0.2.53"}, []string{"0.0.0.0/0 via 10.1.0.254", "198.51.100.0/24 via 10.1.0.2"}},
			"silent": {contrailsim.Interface{Network: "silent"},
				nil, []string{"0.0.0.0/0 via 10.2.0.254", "192.0.2.0/24 via 10.2.0.1", "203.0.113.0/24 via 10.2.0.254"}},
			"vmi": {contrailsim.Interface{Network: "silent", Options: option("6", "10.2.0.53"), HostRoutes: hostRoute("198.51.100.0/24", "10.2.0.9")},
				[]string{"10.2.0.53"}, []string{"0.0.0.0/0 via 10.2.0.254", "198.51.100.0/24 via 10.2.0.9"}},
		} {
			pod := addPod(t, node, contrailsim.Pod{Name: name, Interfaces: []contrailsim.Interface{tc.vmi}})
			testbed.AssertSame(t, name+": DNS servers", tc.servers, node.MustAdd(t, pod).DNS.Nameservers)
			testbed.AssertSame(t, name+": routes", tc.routes, kernelRoutes(t, pod))
		}
	})
}

// Package networks_test covers several networks per pod, meta-plugins, IPv6 and chaining.
package networks_test

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	genie = "./test/networks/genie"

	errDrifted     = 100
	errUnsatisfied = 102
)

var threeNetworks = contrailsim.Options{Networks: []contrailsim.Network{
	{Name: "pods", Subnets: contrailsim.Subnets("10.32.0.0/12")},
	{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
	{Name: "red", Subnets: contrailsim.Subnets("10.2.0.0/24")},
}}

// onMultiNetworkNodes runs body for each release and source that gives a pod several networks.
func onMultiNetworkNodes(t *testing.T, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Parallel()
	options := testbed.Options{Sim: threeNetworks, Tools: []string{genie}}
	for _, lookup := range []string{"agent", "apiserver"} {
		t.Run(lookup, func(t *testing.T) {
			t.Parallel()
			testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
				node.Configure(t, node.Config.With("lookup", lookup))
				body(t, node)
			}, contrailsim.R51, contrailsim.R2008)
		})
	}
}

// backwards is a pod whose VMI uuids sort against their indexes, so the agent lists the last one first.
func backwards(networks ...string) contrailsim.Pod {
	pod := contrailsim.Pod{Namespace: "demo", Name: "web"}
	for i, network := range networks {
		vmi := fmt.Sprintf("%d0000000-0000-4000-8000-000000000000", 9-i)
		pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{Network: network, VMI: vmi})
	}
	return pod
}

func addPod(t *testing.T, node *testbed.Node, pod contrailsim.Pod) *testbed.Sandbox {
	t.Helper()
	s, err := node.AddPod(pod)
	testbed.Must(t, err)
	return s
}

func must(t *testing.T, call *testbed.Call) *types100.Result {
	t.Helper()
	result, err := call.Run()
	if err != nil {
		t.Fatalf("%s %s: %v", call.Verb, call.IfName, err)
	}
	return result
}

// podLink is a link in a pod, as Contrail, the kernel or a result has it.
type podLink struct {
	MAC       string
	Addresses []string
}

// planned describes the pod's interfaces under the given names, by index. An empty name leaves one out.
func planned(s *testbed.Sandbox, names ...string) map[string]podLink {
	links := map[string]podLink{}
	for i, name := range names {
		link := podLink{MAC: s.Pod.Interfaces[i].MAC}
		for _, address := range s.Pod.Interfaces[i].Addresses {
			link.Addresses = append(link.Addresses, address.Prefix.String())
		}
		links[name] = link
	}
	delete(links, "")
	return links
}

func kernelLinks(t *testing.T, s *testbed.Sandbox) map[string]podLink {
	t.Helper()
	all, err := netlinksafe.Handle{Handle: s.Netlink}.LinkList()
	testbed.Must(t, err)
	links := map[string]podLink{}
	for _, link := range all {
		if link.Type() == "veth" {
			prefixes, err := s.Addresses(link.Attrs().Name)
			testbed.Must(t, err)
			links[link.Attrs().Name] = podLink{link.Attrs().HardwareAddr.String(), texts(prefixes)}
		}
	}
	return links
}

// reportedLinks reads a result as runtimes do: by sandbox, and by each address's interface index.
func reportedLinks(s *testbed.Sandbox, result *types100.Result) map[string]podLink {
	links := map[string]podLink{}
	for i, iface := range result.Interfaces {
		link := podLink{MAC: iface.Mac}
		for _, ip := range result.IPs {
			if ip.Interface != nil && *ip.Interface == i {
				link.Addresses = append(link.Addresses, ip.Address.String())
			}
		}
		if iface.Sandbox == s.Netns {
			links[iface.Name] = link
		}
	}
	return links
}

func route(to string, via netip.Addr) string { return to + " via " + via.String() }

// kernelRoutes lists the pod's routes that have a next hop, sorted.
func kernelRoutes(t *testing.T, s *testbed.Sandbox) []string {
	t.Helper()
	all, err := netlinksafe.Handle{Handle: s.Netlink}.RouteList(nil, netlink.FAMILY_ALL)
	testbed.Must(t, err)
	var routes []string
	for _, r := range all {
		if r.Gw != nil || r.MultiPath != nil {
			routes = append(routes, fmt.Sprint(r.Dst, " via ", r.Gw))
		}
	}
	return sorted(routes)
}

func reportedRoutes(result *types100.Result) []string {
	var routes []string
	for _, r := range result.Routes {
		routes = append(routes, fmt.Sprint(&r.Dst, " via ", r.GW))
	}
	return sorted(routes)
}

// defaultRoute is the only route of an IPv4 pod whose networks have no host routes.
func defaultRoute(s *testbed.Sandbox) []string { return []string{route("0.0.0.0/0", s.Gateways()[0])} }

func sorted(items []string) []string { return slices.Sorted(slices.Values(items)) }

func texts[T fmt.Stringer](items []T) []string {
	var all []string
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

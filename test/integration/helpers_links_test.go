package integration

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

func defaultGateways(t *testing.T, s *testbed.Sandbox) []netip.Addr {
	t.Helper()
	routes, err := netlinksafe.Handle{Handle: s.Netlink}.RouteList(nil, netlink.FAMILY_V4)
	testbed.Must(t, err)
	var gateways []netip.Addr
	for _, route := range routes {
		if gateway, ok := netip.AddrFromSlice(route.Gw); ok {
			gateways = append(gateways, gateway.Unmap())
		}
	}
	return gateways
}

func newVeth(name, peer string) *netlink.Veth {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName = name, peer
	return veth
}

// vethEnds returns both ends of the pod's eth0.
func vethEnds(t *testing.T, pod *testbed.Sandbox) (podEnd, hostEnd netlink.Link) {
	t.Helper()
	podEnd, err := pod.Netlink.LinkByName("eth0")
	testbed.Must(t, err)
	hostEnd, err = pod.HostLink("eth0")
	testbed.Must(t, err)
	return podEnd, hostEnd
}

func mtuOf(t *testing.T, s *testbed.Sandbox, ifName string) int {
	t.Helper()
	link, err := s.Netlink.LinkByName(ifName)
	testbed.Must(t, err)
	return link.Attrs().MTU
}

// podLink is a link in a pod, as Contrail, the kernel or a result has it.
type podLink struct {
	MAC       string
	Addresses []string
}

// plannedLinks describes the pod's interfaces under the given names, by index. An empty name leaves one out.
func plannedLinks(s *testbed.Sandbox, names ...string) map[string]podLink {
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

func addressesOf(t *testing.T, c *testbed.Sandbox) []netip.Addr {
	t.Helper()
	prefixes, err := c.Addresses("eth0")
	testbed.Must(t, err)
	var addrs []netip.Addr
	for _, prefix := range prefixes {
		addrs = append(addrs, prefix.Addr())
	}
	return addrs
}

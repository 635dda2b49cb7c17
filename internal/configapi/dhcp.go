package configapi

import (
	"net/netip"
	"slices"
	"strings"
)

// The rules by which the agent's DHCP server picks DNS servers and routes. It
// never merges levels: the nearest one that has an answer gives all of it.
// The levels are the VMI, the subnet, the network (routes only) and the IPAM.
// All this is read from the agent's source.

// hostRoutesJSON is a list of routes as Contrail stores it.
type hostRoutesJSON struct {
	Routes []hostRouteJSON `json:"route"`
}

// hostRouteJSON is one stored route.
type hostRouteJSON struct {
	Prefix  string `json:"prefix"`
	NextHop string `json:"next_hop,omitempty"`
}

// dhcpOptionsJSON is a list of DHCP options as Contrail stores it.
type dhcpOptionsJSON struct {
	Options []dhcpOptionJSON `json:"dhcp_option"`
}

// dhcpOptionJSON is one stored option.
type dhcpOptionJSON struct {
	Name  string `json:"dhcp_option_name"` // its number or its name
	Value string `json:"dhcp_option_value"`
}

// values returns the words of each option that has one of the names.
func (o dhcpOptionsJSON) values(names ...string) [][]string {
	var values [][]string
	for _, option := range o.Options {
		if slices.Contains(names, strings.ToLower(option.Name)) {
			values = append(values, strings.Fields(option.Value))
		}
	}
	return values
}

// optionsJSON is one level: a VMI, a subnet, a network's ref to its IPAM, or an IPAM.
type optionsJSON struct {
	HostRoutes hostRoutesJSON  `json:"host_routes"`
	DHCP       dhcpOptionsJSON `json:"dhcp_option_list"`
}

type managementJSON struct {
	optionsJSON
	DNSMethod string `json:"ipam_dns_method"`
	DNSServer struct {
		Tenant struct {
			Addresses []string `json:"ip_address"`
		} `json:"tenant_dns_server_address"`
		Virtual string `json:"virtual_dns_server_name"`
	} `json:"ipam_dns_server"`
}

// nameServers returns the servers of the nearest DNS option for the family of
// like. An unspecified address among them sets the option to no server.
func nameServers(like netip.Addr, levels []optionsJSON) (servers []netip.Addr, set bool) {
	names := []string{"v6-name-servers"}
	if like.Is4() {
		names = []string{"6", "domain-name-servers"}
	}
	for _, level := range levels {
		for _, words := range level.DHCP.values(names...) {
			if slices.ContainsFunc(words, isUnspecified) {
				return nil, true
			}
			if servers := ofFamily(like, words...); servers != nil {
				return servers, true
			}
		}
	}
	return nil, false
}

func isUnspecified(text string) bool {
	addr, err := netip.ParseAddr(text)
	return err == nil && addr.IsUnspecified()
}

// nameServers returns a subnet's DNS servers where no option names any.
func (m managementJSON) nameServers(like netip.Addr, subnet subnetJSON) []netip.Addr {
	if m.DNSMethod == "tenant-dns-server" {
		return ofFamily(like, m.DNSServer.Tenant.Addresses...)
	}
	if servers := ofFamily(like, subnet.DNS); servers != nil {
		return servers
	}
	return ofFamily(like, subnet.Gateway)
}

// virtualDNS names the one whose domain a subnet has where no option names any DNS server.
func (m managementJSON) virtualDNS() string {
	if m.DNSMethod != "virtual-dns-server" {
		return ""
	}
	return m.DNSServer.Virtual
}

// hostRoutes returns the nearest list of IPv4 routes. Within a level,
// host_routes comes before option 121.
func hostRoutes(levels []optionsJSON) []Route {
	for _, level := range levels {
		if routes := parseRoutes(level.HostRoutes.Routes); routes != nil {
			return routes
		}
		for _, words := range level.DHCP.values("121", "classless-static-routes") {
			if routes := parseRoutes(classlessRoutes(words)); routes != nil {
				return routes
			}
		}
	}
	return nil
}

// classlessRoutes reads pairs of prefix and gateway, up to the first bad prefix.
func classlessRoutes(words []string) []hostRouteJSON {
	var routes []hostRouteJSON
	for ; len(words) >= 2; words = words[2:] {
		if prefix, err := netip.ParsePrefix(words[0]); err != nil || !prefix.Addr().Is4() {
			break
		}
		routes = append(routes, hostRouteJSON{words[0], words[1]})
	}
	return routes
}

func parseRoutes(stored []hostRouteJSON) []Route {
	var routes []Route
	for _, entry := range stored {
		prefix, err := netip.ParsePrefix(entry.Prefix)
		route := Route{Prefix: prefix.Masked()}
		if hop := optionalAddr(entry.NextHop); hop.Is4() {
			route.NextHop = hop
		}
		known := slices.ContainsFunc(routes, func(r Route) bool { return r.Prefix == route.Prefix })
		if err == nil && prefix.Addr().Is4() && !known {
			routes = append(routes, route)
		}
	}
	return routes
}

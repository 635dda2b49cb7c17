package vrouter

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// PortEntry is what the agent forwards a port's packets by.
type PortEntry struct {
	Link        string
	Instance    string // the full name of its routing instance
	NextHop     int    // the one in the keys of its flows
	Routed      bool   // false on a layer 2 network
	HasFlows    bool   // false if policy is disabled on the VMI
	FloatingIPs []FloatingIP
}

// FloatingIP is a further address that leads to a port, such as a Service's.
type FloatingIP struct {
	Address  netip.Addr
	Instance string
	Outbound bool // the port's own connections may be translated to it, as with fabric SNAT
	// Ports is empty if it leads to every port. Of two that lead to the same port of the pod, the agent lists one.
	Ports []MappedPort
}

// MappedPort is one of a Service's ports.
type MappedPort struct {
	Protocol uint8  `xml:"protocol"`
	Port     uint16 `xml:"nat_port"` // "port" is the pod's
}

// PortEntry reads a port's entry in the table of interfaces. If it has none, the answer is ErrNotFound.
func (i *Introspect) PortEntry(ctx context.Context, id string) (PortEntry, error) {
	if err := checkUUID("port", id); err != nil {
		return PortEntry{}, err
	}
	type entry struct {
		ID         string `xml:"uuid"`
		Link       string `xml:"name"`
		Instance   string `xml:"vrf_name"`
		NextHop    int    `xml:"flow_key_idx"`
		IPv4Active string `xml:"ipv4_active"`
		Policy     string `xml:"policy"`
		Floating   []struct {
			Address   string       `xml:"ip_addr"`
			Instance  string       `xml:"vrf_name"`
			Direction string       `xml:"direction"`
			Ports     []MappedPort `xml:"port_map>list>SandeshPortMapping"`
		} `xml:"fip_list>list>FloatingIpSandeshList"`
	}
	page := "/Snh_ItfReq?uuid=" + id
	entries, err := readPage[entry](ctx, i, page, "ItfResp", "ItfSandeshData")
	if len(entries) == 0 || entries[0].ID != id {
		return PortEntry{}, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	e := entries[0]
	port := PortEntry{
		Link: e.Link, Instance: e.Instance, NextHop: e.NextHop,
		Routed: !strings.Contains(e.IPv4Active, "l3-disabled"), HasFlows: e.Policy != "Disable",
	}
	for _, floating := range e.Floating {
		port.FloatingIPs = append(port.FloatingIPs, FloatingIP{optionalAddr(floating.Address), floating.Instance, floating.Direction != "ingress", floating.Ports})
	}
	return port, nil
}

// namedEntry is a row of the table of routing instances, or of ACLs.
type namedEntry struct {
	Name  string `xml:"name"`
	Index int    `xml:"ucindex"`
}

// InstanceIndex returns the number of a routing instance, by which its routes are asked for.
func (i *Introspect) InstanceIndex(ctx context.Context, name string) (int, error) {
	page := "/Snh_VrfListReq?name=" + url.QueryEscape(name)
	entries, err := readPage[namedEntry](ctx, i, page, "VrfListResp", "VrfSandeshData")
	at := slices.IndexFunc(entries, func(e namedEntry) bool { return e.Name == name })
	if at < 0 {
		return 0, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	return entries[at].Index, nil
}

// The usual kinds of NextHop.
const (
	HopInterface = "interface"
	HopVLAN      = "vlan"
	HopTunnel    = "tunnel"
	HopReceive   = "receive" // by the node's own stack
	HopDiscard   = "discard"
)

// NextHop is where a route leads.
type NextHop struct {
	Kind          string     // the agent's word, in lower case
	Link          string     // of an interface
	Peer          netip.Addr // of a tunnel
	Encapsulation string     // of a tunnel that is the route's only next hop
	Unresolved    bool       // as a tunnel is while the fabric's next hop answers no ARP
}

// IsLocal reports whether the packet ends on this node.
func (h NextHop) IsLocal() bool {
	return h.Kind == HopInterface || h.Kind == HopVLAN || h.Kind == HopReceive
}

// Route is the path that the agent has chosen for a prefix.
type Route struct {
	Prefix   netip.Prefix
	Networks []string  // the full names of those that it leads into
	NextHops []NextHop // several share the connections
}

type hopEntry struct {
	Kind          string     `xml:"type"`
	Link          string     `xml:"itf"`
	Peer          string     `xml:"dip"`
	Encapsulation string     `xml:"tunnel_type"`
	Valid         string     `xml:"valid"`
	Members       []hopEntry `xml:"mc_list>list>McastData"`
}

// flatten leaves out the gaps that a set of next hops keeps for members that have gone.
func (e hopEntry) flatten() (hops []NextHop) {
	for _, member := range e.Members {
		hops = append(hops, member.flatten()...)
	}
	if strings.Contains(e.Kind, "Composite") || e.Kind == "NULL" {
		return hops
	}
	return []NextHop{{strings.ToLower(e.Kind), e.Link, optionalAddr(e.Peer), e.Encapsulation, e.Valid == "false"}}
}

// Route reads the route of exactly this prefix. If there is none, the answer is ErrNotFound.
func (i *Introspect) Route(ctx context.Context, instance int, prefix netip.Prefix) (Route, error) {
	type path struct {
		Hop      hopEntry `xml:"nh>NhSandeshData"`
		Networks []string `xml:"dest_vn_list>list>element"`
	}
	table := "Inet4UcRoute"
	if prefix.Addr().Is6() {
		table = "Inet6UcRoute"
	}
	page := fmt.Sprintf("/Snh_%sReq?vrf_index=%d&src_ip=%s&prefix_len=%d", table, instance, inQuery(prefix.Addr()), prefix.Bits())
	paths, err := readPage[path](ctx, i, page, table+"Resp", "PathSandeshData")
	if len(paths) == 0 {
		return Route{}, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	chosen := paths[0] // the best comes first
	return Route{prefix, chosen.Networks, chosen.Hop.flatten()}, nil
}

func inQuery(addr netip.Addr) string { return url.QueryEscape(addr.String()) }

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
	return []NextHop{{
		Kind: strings.ToLower(e.Kind), Link: e.Link, Peer: optionalAddr(e.Peer),
		Encapsulation: e.Encapsulation, Unresolved: e.Valid == "false",
	}}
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

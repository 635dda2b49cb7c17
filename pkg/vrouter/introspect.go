package vrouter

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Introspect reads an agent's introspect pages, which tell what the port API
// does not. Sites may move or close them, so expect ErrUnreachable and
// ErrBadReply from an agent that is well. It is safe for concurrent use.
type Introspect struct {
	client Client
}

// NewIntrospect returns a reader of the pages at host:port. Agents usually serve them on port 8085.
func NewIntrospect(address string) *Introspect { return &Introspect{Client{address: address}} }

// NewIntrospectTLS is NewIntrospect for pages behind TLS. Those hang up on plain HTTP, and the
// agent logs an error each time. Plain pages leave the start of a handshake unanswered.
func NewIntrospectTLS(address string, config *tls.Config) *Introspect {
	return &Introspect{Client{address: address, tls: config}}
}

// Activity says whether a port carries traffic.
type Activity struct {
	Active bool
	// Reasons are the agent's words for why it does not, such as "vrf-null" (no
	// routing instance) or "os-state-down" (the link has no carrier).
	Reasons []string
	// LinkLocal is the address at which the node itself reaches the port, past its security groups.
	// It follows the port's index, so it changes when the agent restarts. A layer 2 port has none.
	LinkLocal netip.Addr
}

// Unconfigured reports whether the agent has not applied the port's config. It
// may be about to, or the port is wedged, or it is deleted and still lingers.
func (a Activity) Unconfigured() bool { return slices.Contains(a.Reasons, "vn-null") }

// Activity reads a port's entry in the agent's table of interfaces. A deleted
// port keeps its entry for some seconds; after that the answer is ErrNotFound.
func (i *Introspect) Activity(ctx context.Context, id string) (Activity, error) {
	if err := checkUUID("port", id); err != nil {
		return Activity{}, err
	}
	type entry struct {
		ID        string `xml:"uuid"`
		Active    string `xml:"active"` // "Active", or "Inactive < reasons >"
		LinkLocal string `xml:"mdata_ip_addr"`
	}
	page := "/Snh_ItfReq?uuid=" + id
	entries, err := readPage[entry](ctx, i, page, "ItfResp", "ItfSandeshData")
	at := slices.IndexFunc(entries, func(e entry) bool { return e.ID == id })
	if at < 0 {
		return Activity{}, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	words := strings.Fields(strings.NewReplacer("<", " ", ">", " ").Replace(entries[at].Active))
	if len(words) == 0 || words[0] != "Active" && words[0] != "Inactive" {
		return Activity{}, i.fail(page, ErrBadReply, fmt.Errorf("active is %.80q", entries[at].Active))
	}
	// Words such as "ipv4_inactive" follow every reason, and only repeat the verdict.
	reasons := slices.DeleteFunc(words[1:], func(word string) bool { return strings.HasSuffix(word, "_inactive") })
	activity := Activity{Active: words[0] == "Active", Reasons: reasons}
	if addr, _ := netip.ParseAddr(entries[at].LinkLocal); addr.Is4() && addr.IsLinkLocalUnicast() {
		activity.LinkLocal = addr
	}
	return activity, nil
}

// InKernel reports whether vRouter is the kernel's module, and does not run in DPDK or on a
// network card. It goes by the transport of the fabric's link. The agent's status names the
// platform too, but only from half a minute after its start.
func (i *Introspect) InKernel(ctx context.Context) (bool, error) {
	type entry struct {
		Transport string `xml:"transport"`
	}
	const page = "/Snh_ItfReq?type=physical"
	entries, err := readPage[entry](ctx, i, page, "ItfResp", "ItfSandeshData")
	if len(entries) == 0 {
		return false, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	return !slices.Contains(entries, entry{Transport: "PMD"}), nil
}

// VM is a virtual machine whose config the agent has.
type VM struct {
	ID, Name string
}

// VMs lists those whose name holds the given text, whether or not they have a port.
func (i *Introspect) VMs(ctx context.Context, part string) ([]VM, error) {
	page := "/Snh_ShowIFMapAgentReq?table_name=virtual-machine&node_sub_string=" + url.QueryEscape(part)
	objects, err := readPage[string](ctx, i, page, "ShowIFMapAgentResp", "element")
	var vms []VM
	for _, object := range objects { // each is indented text
		vm := VM{ID: lineAfter(object, "\tUuid : "), Name: lineAfter(object, "\tname:")}
		deleted := !strings.Contains(object, "\nAdjacencies:")
		if vm.Name != "" && !deleted {
			vms = append(vms, vm)
		}
	}
	return vms, err
}

// lineAfter returns the rest of the first line that holds the label.
func lineAfter(text, label string) string {
	_, rest, _ := strings.Cut(text, label)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}

// ControlNode is one of the servers from which an agent gets config and routes.
type ControlNode struct {
	Address   string
	Connected bool
}

// ControlNodes lists the control nodes that the agent is set to use.
//
// It reads the page that contrail-status does. Snh_AgentXmppConnectionStatusReq
// would do, but it formats a time that is uninitialised until the connection first
// drops, and that can abort the agent.
func (i *Introspect) ControlNodes(ctx context.Context) ([]ControlNode, error) {
	type connection struct {
		Name   string `xml:"name"`
		Status string `xml:"status"`
	}
	connections, err := readPage[connection](ctx, i, "/Snh_SandeshUVECacheReq?x=NodeStatus", "ProcessStatus", "ConnectionInfo")
	var nodes []ControlNode
	for _, c := range connections {
		if address, ok := strings.CutPrefix(c.Name, "control-node:"); ok {
			nodes = append(nodes, ControlNode{address, c.Status == "Up"})
		}
	}
	return nodes, err
}

// networkEntry is a virtual network in the agent's table.
type networkEntry struct {
	ID      string `xml:"uuid"`
	Name    string `xml:"name"`
	Bridges bool   `xml:"bridging"`
	Routes  bool   `xml:"ipv4_forwarding"`
	Subnets []struct {
		Address string `xml:"ip_prefix"`
		Bits    int    `xml:"prefix_len"`
	} `xml:"ipam_data>list>VnIpamData"`
}

func (e networkEntry) prefixes() (prefixes []netip.Prefix) {
	for _, subnet := range e.Subnets {
		if prefix := netip.PrefixFrom(optionalAddr(subnet.Address), subnet.Bits); prefix.IsValid() {
			prefixes = append(prefixes, prefix.Masked())
		}
	}
	return prefixes
}

func (i *Introspect) network(ctx context.Context, id string) (networkEntry, error) {
	if err := checkUUID("network", id); err != nil {
		return networkEntry{}, err
	}
	page := "/Snh_VnListReq?uuid=" + id
	entries, err := readPage[networkEntry](ctx, i, page, "VnListResp", "VnSandeshData")
	at := slices.IndexFunc(entries, func(e networkEntry) bool { return e.ID == id })
	if at < 0 {
		return networkEntry{}, cmp.Or(err, i.fail(page, ErrNotFound, nil))
	}
	return entries[at], nil
}

// Subnets lists the prefixes of a virtual network. If the agent has no port on it,
// the answer is ErrNotFound.
func (i *Introspect) Subnets(ctx context.Context, networkID string) ([]netip.Prefix, error) {
	network, err := i.network(ctx, networkID)
	return network.prefixes(), err
}

// NetworkHolding returns the full name of a virtual network that has the address in a subnet,
// among those whose name ends as given. If the agent knows none, the answer is ErrNotFound.
func (i *Introspect) NetworkHolding(ctx context.Context, addr netip.Addr, ending string) (string, error) {
	page := "/Snh_VnListReq?name=" + url.QueryEscape(ending)
	entries, err := readPage[networkEntry](ctx, i, page, "VnListResp", "VnSandeshData")
	holds := func(prefix netip.Prefix) bool { return prefix.Contains(addr) }
	for _, network := range entries {
		if strings.HasSuffix(network.Name, ending) && slices.ContainsFunc(network.prefixes(), holds) {
			return network.Name, nil
		}
	}
	return "", cmp.Or(err, i.fail(page, ErrNotFound, nil))
}

// Forwarding says how a virtual network carries packets.
type Forwarding struct {
	Bridges bool // by their MAC, in the modes l2 and l2_l3
	Routes  bool // by their IP address, in the modes l3 and l2_l3; only then does the gateway answer
}

// Forwarding reads the mode in force on a virtual network. If the agent has the
// config of no port on it, the answer is ErrNotFound.
func (i *Introspect) Forwarding(ctx context.Context, networkID string) (Forwarding, error) {
	network, err := i.network(ctx, networkID)
	return Forwarding{Bridges: network.Bridges, Routes: network.Routes}, err
}

package vrouter

import (
	"cmp"
	"context"
	"net/netip"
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
		port.FloatingIPs = append(port.FloatingIPs, FloatingIP{
			Address: optionalAddr(floating.Address), Instance: floating.Instance,
			Outbound: floating.Direction != "ingress", Ports: floating.Ports,
		})
	}
	return port, nil
}

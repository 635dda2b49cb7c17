package flows

import (
	"context"
	"errors"
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// Port is one interface of a pod on this node.
type Port struct {
	Pod         string // namespace/name, a container's name, or the start of its ID
	ContainerID string
	IfName      string
	VMI         string
	Network     string
	Addresses   []netip.Prefix
	Routes      []netip.Prefix // what the pod sends through it, beside its subnets
	Running     bool           // if not, another pod may have its address by now
}

// IsOf reports whether the port is that of the named pod or container.
func (p *Port) IsOf(name string) bool { return p.Pod == name || IsID(name, p.ContainerID) }

// shortID is the length of the IDs that Nomad shows. Those of podman are longer.
const shortID = 8

// IsID reports whether a person's word is a container's ID, or enough of its start.
func IsID(word, containerID string) bool {
	return word == containerID || len(word) >= shortID && strings.HasPrefix(containerID, word)
}

// Has reports whether the address is one of the port's.
func (p *Port) Has(addr netip.Addr) bool {
	return slices.ContainsFunc(p.Addresses, func(prefix netip.Prefix) bool { return prefix.Addr() == addr })
}

func (p *Port) hasInSubnet(addr netip.Addr) bool {
	return slices.ContainsFunc(p.Addresses, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// Table reads a vRouter's flows, and knows whose they are.
type Table struct {
	Pages *vrouter.Introspect

	entries   map[string]vrouter.PortEntry // by VMI, for the ports that the agent has
	byNextHop map[int]*Port
	byAddress map[netip.Addr][]*Port
	readAll   time.Time
	owners    map[string]string // of ACLs
}

// entryLife is how long a port's entry is trusted. A repair or a Service changes it.
const entryLife = 15 * time.Second

// SetPorts tells the table the node's ports. It asks the agent about those that are new, and about all after a while.
func (t *Table) SetPorts(ctx context.Context, ports []*Port) error {
	known := t.entries
	if time.Since(t.readAll) > entryLife {
		known, t.readAll = nil, time.Now()
	}
	t.owners = map[string]string{}
	t.entries, t.byNextHop, t.byAddress = map[string]vrouter.PortEntry{}, map[int]*Port{}, map[netip.Addr][]*Port{}
	for _, p := range ports {
		entry := known[p.VMI]
		if entry.NextHop <= 0 { // only an active port has one
			var err error
			entry, err = t.Pages.PortEntry(ctx, p.VMI)
			if err != nil && !errors.Is(err, vrouter.ErrNotFound) {
				return err
			}
		}
		t.add(p, entry)
	}
	return nil
}

func (t *Table) add(p *Port, entry vrouter.PortEntry) {
	t.entries[p.VMI] = entry
	if !p.Running {
		return
	}
	if entry.NextHop > 0 {
		t.byNextHop[entry.NextHop] = p
	}
	for _, prefix := range p.Addresses {
		t.byAddress[prefix.Addr()] = append(t.byAddress[prefix.Addr()], p)
	}
}

// Entry is the agent's entry for a port. It is empty if the agent has none.
func (t *Table) Entry(p *Port) vrouter.PortEntry { return t.entries[p.VMI] }

// ShareNetwork also goes by the agent's routing instance, since one record has a network's name and another its uuid.
func (t *Table) ShareNetwork(a, b *Port) bool {
	return a.Network == b.Network || t.Entry(a).NextHop > 0 && t.Entry(a).Instance == t.Entry(b).Instance
}

// Holder returns the port of this node that an address means to another port, or nil.
// Two networks may use the same addresses. The other port is nil for the node itself.
func (t *Table) Holder(addr netip.Addr, seenFrom *Port) *Port {
	holders := t.byAddress[addr]
	for _, p := range holders {
		if seenFrom != nil && t.ShareNetwork(p, seenFrom) {
			return p
		}
	}
	if len(holders) == 1 && (seenFrom == nil || !seenFrom.hasInSubnet(addr)) {
		return holders[0]
	}
	return nil
}

// All yields every flow that has had a packet, and ends after an error. It holds one page of them at a time.
func (t *Table) All(ctx context.Context) iter.Seq2[vrouter.Flow, error] {
	return func(yield func(vrouter.Flow, error) bool) {
		for from := 0; ; {
			page, next, err := t.Pages.Flows(ctx, from)
			if err != nil {
				yield(vrouter.Flow{}, err)
				return
			}
			for _, f := range page {
				if f.Packets > 0 && !yield(f, nil) {
					return
				}
			}
			if next == 0 {
				return
			}
			from = next
		}
	}
}

// Involves reports whether a flow is from or to the named pod. A Service's backend is known by the next hop alone.
func (t *Table) Involves(key vrouter.FlowKey, pod string) bool {
	owner := t.byNextHop[key.NextHop]
	for _, p := range []*Port{owner, t.Holder(key.Source.Addr(), owner), t.Holder(key.Destination.Addr(), owner)} {
		if p != nil && p.IsOf(pod) {
			return true
		}
	}
	return false
}

// The protocols that have ports.
const (
	TCP  = 6
	UDP  = 17
	sctp = 132
)

var protocols = map[uint8]string{1: "icmp", TCP: "tcp", UDP: "udp", 58: "icmpv6", sctp: "sctp"}

// Name is a flow's key as people read it.
func (t *Table) Name(key vrouter.FlowKey) Flow {
	end := func(at netip.AddrPort) End {
		named := End{Address: at.Addr()}
		if key.Protocol == TCP || key.Protocol == UDP || key.Protocol == sctp {
			named.Port = at.Port()
		}
		if holder := t.Holder(at.Addr(), t.byNextHop[key.NextHop]); holder != nil {
			named.Name = holder.Pod
		}
		return named
	}
	protocol, known := protocols[key.Protocol]
	if !known {
		protocol = strconv.Itoa(int(key.Protocol))
	}
	return Flow{Protocol: protocol, Source: end(key.Source), Destination: end(key.Destination)}
}

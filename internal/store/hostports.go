package store

import (
	"fmt"
	"net/netip"
)

// HostPorts is what portmap needs, beside the attachment's key, to remove its rules.
// It names no program, since a record must not decide what root runs.
type HostPorts struct {
	Backend  Backend   `json:"backend"`
	Mappings []Mapping `json:"mappings"`
	// Relay is set where the rules lead to the port's link-local address, and not to the container's own.
	Relay *Relay `json:"relay,omitempty"`
}

// Relay is the way from the node to a container that it has no route to. See package hostport.
type Relay struct {
	Address netip.Addr `json:"address"` // the port's link-local one
	// Source is the address from which vRouter hands the container the node's packets, if the agent says so.
	Source netip.Addr `json:"source,omitzero"`
	Ports  []int      `json:"ports"` // one for each mapping
}

// Relay returns that of the record's host ports, or nil.
func (r *Record) Relay() *Relay {
	if r.HostPorts == nil {
		return nil
	}
	return r.HostPorts.Relay
}

// Backend is where portmap keeps its rules.
type Backend string

// The backends, as portmap's config names them.
const (
	IPTables Backend = "iptables"
	NFTables Backend = "nftables"
)

// Mapping is one host port, as the CNI conventions write it.
type Mapping struct {
	HostPort      int        `json:"hostPort"`
	ContainerPort int        `json:"containerPort"`
	Protocol      string     `json:"protocol"`
	HostIP        netip.Addr `json:"hostIP,omitzero"` // unset for every address of both families
}

func (m Mapping) String() string {
	if m.HostIP.IsValid() {
		return fmt.Sprintf("%d/%s on %s", m.HostPort, m.Protocol, m.HostIP)
	}
	return fmt.Sprintf("%d/%s", m.HostPort, m.Protocol)
}

// Serves reports whether the mapping takes packets of an address's family.
func (m Mapping) Serves(addr netip.Addr) bool {
	return !m.HostIP.IsValid() || m.HostIP.Is4() == addr.Is4()
}

// Overlaps reports whether one packet can match both mappings.
func (m Mapping) Overlaps(other Mapping) bool {
	switch {
	case m.HostPort != other.HostPort || m.Protocol != other.Protocol:
		return false
	case !m.HostIP.IsValid() || !other.HostIP.IsValid():
		return true
	case m.HostIP.IsUnspecified() || other.HostIP.IsUnspecified():
		return m.Serves(other.HostIP)
	}
	return m.HostIP == other.HostIP
}

package store

import (
	"net"
	"net/netip"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Port is one interface of an attachment.
type Port struct {
	VMI       string         `json:"vmi"`
	VM        string         `json:"vm"`
	Network   string         `json:"virtualNetwork"`
	IfName    string         `json:"ifname"`
	HostLink  string         `json:"hostLink"`
	VLAN      int            `json:"vlan,omitempty"` // set in nested mode
	MAC       string         `json:"mac,omitempty"`
	Addresses []link.Address `json:"addresses,omitempty"`
	Unused    netip.Addr     `json:"unusedAddress,omitzero"` // Contrail's IPv6 address, for a pod that lacks it
	Routes    []link.Route   `json:"routes,omitempty"`
	SendLimit int            `json:"sendLimit,omitempty"` // the MTU of those routes, if it is below the link's
	Plug      Plug           `json:"plug"`
	// FloatingIPs are those that a standalone container has asked for.
	FloatingIPs []netip.Addr `json:"floatingIPs,omitempty"`
	// Creating means that a request to create the port's objects may be under way in Contrail.
	Creating bool `json:"creating,omitempty"`
}

// Plug is what else it takes to plug a port again, or to unplug it.
type Plug struct {
	NetworkID string           `json:"networkID"`
	ProjectID string           `json:"projectID,omitempty"`
	Type      vrouter.PortType `json:"type"`
	// DisplayName is what the agent registers in DNS. A Kubernetes pod has none.
	DisplayName string `json:"displayName,omitempty"`
	// ThroughVM means that the agent got the port through /vm. Up to 5.0 it then knows
	// the port by the VM's uuid alone, which stands in for the VMI's.
	ThroughVM bool `json:"throughVM,omitempty"`
}

// Posted is the port as the agent is given it, and as its file has it.
func (p Port) Posted(owner Key) vrouter.Port {
	posted := vrouter.Port{
		ID: p.VMI, VMID: p.VM, NetworkID: p.Plug.NetworkID, ProjectID: p.Plug.ProjectID,
		DisplayName: p.Plug.DisplayName, LinkName: p.HostLink, Type: p.Plug.Type, Owner: owner.String(),
	}
	posted.MAC, _ = net.ParseMAC(p.MAC)
	if p.Plug.Type == vrouter.VMPort { // the other type leaves the addresses to the agent
		posted.IPv4, posted.IPv6 = p.Addrs()
	}
	return posted
}

// Addrs returns the port's address of each family in Contrail, where it has one.
func (p Port) Addrs() (v4, v6 netip.Addr) {
	v6 = p.Unused
	for _, address := range p.Addresses {
		if addr := address.Prefix.Addr(); addr.Is4() {
			v4 = addr
		} else {
			v6 = addr
		}
	}
	return v4, v6
}

// Prefixes lists the port's addresses.
func (p Port) Prefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, address := range p.Addresses {
		prefixes = append(prefixes, address.Prefix)
	}
	return prefixes
}

// DefaultRoutes lists a default route through each of the port's gateways.
func (p Port) DefaultRoutes() (routes []link.Route) {
	for _, address := range p.Addresses {
		if address.Gateway.IsValid() {
			routes = append(routes, link.Route{To: address.Default(), Via: address.Gateway})
		}
	}
	return routes
}

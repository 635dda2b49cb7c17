package contrail

import (
	"context"
	"net/netip"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Interface is a VMI that a container should get.
type Interface struct {
	Port    vrouter.Port // what to plug, less the link's name, the addresses and the owner; Find sets its type
	Network string       // for people
	VLAN    int

	Index      int    // 0 is the pod's primary interface
	Attachment string // the name of the network that the pod asked for; empty if not known
	IfName     string // the name that the pod asked for, until choose sets the final one

	// Addresses are unset if the agent reports them after the plug.
	Addresses   []link.Address
	VirtualDNS  []string     // the full names of those that serve its subnets, if the addresses are set
	FloatingIPs []netip.Addr // those that Create has linked
	// Creating means that a request to create its objects is yet to be sent, or got no answer.
	Creating bool
}

// Stored is the interface as a record has it, before the pod has its addresses.
func (i Interface) Stored() store.Port {
	return store.Port{
		VMI: i.Port.ID, VM: i.Port.VMID, Network: i.Network, IfName: i.IfName, HostLink: link.HostName(i.Port.ID),
		VLAN: i.VLAN, MAC: i.Port.MAC.String(), Addresses: i.Addresses, FloatingIPs: i.FloatingIPs, Creating: i.Creating,
		Plug: store.Plug{NetworkID: i.Port.NetworkID, ProjectID: i.Port.ProjectID, Type: i.Port.Type, DisplayName: i.Port.DisplayName},
	}
}

// Source is one way to find a container's interfaces.
type Source interface {
	// Look makes one attempt and changes nothing. It returns all of the
	// interfaces, by Index, or an error that says at which step it stopped.
	Look(ctx context.Context) ([]Interface, error)
	// Create makes the objects behind an interface, if no manager does.
	Create(ctx context.Context, vmi *Interface) error
	// String names the source, for people.
	String() string

	pace() poll.Pace
}

// managed is the part of a Source whose objects a Kubernetes manager creates.
type managed struct{}

func (managed) Create(context.Context, *Interface) error { return nil }

// UsesAPI reports whether ADD needs the config API, given the agent's release.
func (c *Contrail) UsesAPI(generation vrouter.Generation) bool {
	auto := c.Config.Lookup == netconf.LookupAuto && c.Config.VIFType == netconf.Veth
	return c.Config.Network != nil || c.Config.Lookup == netconf.LookupAPIServer || auto && generation == vrouter.NoLookup
}

// NeedsUID reports whether a pod can be found only by its UID, given the agent's release.
func (c *Contrail) NeedsUID(generation vrouter.Generation) bool {
	return generation == vrouter.LookupByUUID && !c.UsesAPI(generation)
}

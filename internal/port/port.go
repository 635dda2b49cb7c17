package port

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

var (
	errDiffers    = errors.New("the agent holds the port")
	errUnresolved = errors.New("the port stays unresolved")
)

// Port is an interface that an ADD is attaching. Its methods are ADD's steps, in order.
type Port struct {
	contrail.Interface
	Owner     store.Owner
	HostMAC   net.HardwareAddr
	Addresses []link.Address
	Routes    []link.Route
	NeedsIPv6 bool // an IPv6 address was asked for, so IPv4 alone will not do

	node     *Node
	pod      *link.Namespace
	podLink  link.PodLink
	unused   netip.Addr
	mayWedge bool // the agent had an entry for it before the POST, or may have had

	forwarding    vrouter.Forwarding // of its network
	forwardingErr error              // why that is not known
}

// NewPort changes nothing.
func (n *Node) NewPort(vmi contrail.Interface, key store.Key, pod *link.Namespace) (*Port, error) {
	err := n.kind.accept(&vmi)
	vmi.Port.LinkName, vmi.Port.Owner = link.HostName(vmi.Port.ID), key.String()
	return &Port{Interface: vmi, Owner: store.Owner{VMI: vmi.Port.ID, Key: key, Started: n.Now, Site: n.Site()}, node: n, pod: pod}, err
}

// Stored is the port as its record has it.
func (p *Port) Stored() store.Port {
	return store.Port{
		VMI: p.Port.ID, VM: p.Port.VMID, Network: p.Network, IfName: p.IfName, HostLink: p.Port.LinkName,
		VLAN: p.VLAN, MAC: p.Port.MAC.String(), Addresses: p.Addresses, Unused: p.unused, Routes: p.Routes,
		Plug: &store.Plug{NetworkID: p.Port.NetworkID, ProjectID: p.Port.ProjectID, Type: p.Port.Type, VMKey: p.VMKey},
	}
}

// TakeOver makes the attachment the port's owner. An earlier owner's file changes
// hands first, so that no kill leaves the file and the link each naming the other.
func (p *Port) TakeOver() error {
	n := p.node
	old, err := n.Files.Read(p.Port.ID)
	if err == nil && old.VMID != p.Port.VMID {
		n.Store.NoteUnplug(p.Port.ID) // the agent takes a POST for another VM as a DELETE and a POST
	}
	if old.Owner != "" && old.Owner != p.Port.Owner {
		if err := n.Files.Write(p.Port); err != nil {
			return fmt.Errorf("write the port file: %w", err)
		}
	}
	return n.Store.SetOwner(p.Owner)
}

// Link connects the pod to the host, with both ends up, since the agent activates
// a port only once its link has carrier. Meanwhile it prepares the plug, and
// looks at the network.
func (p *Port) Link(ctx context.Context) error {
	return poll.Together(
		p.createLink,
		func() error { return p.node.kind.prepare(ctx, p) },
		func() error { return p.readForwarding(ctx) },
	)
}

func (p *Port) createLink() (err error) {
	c := p.node.Config
	p.HostMAC, err = p.pod.Create(link.Spec{
		HostName: p.Port.LinkName, PodName: p.IfName, MAC: p.Port.MAC, MTU: c.MTU, Label: label(p.Owner, c.StateDir), VLAN: p.VLAN, Parent: c.ParentInterface,
	})
	if errors.Is(err, link.ErrNoParent) {
		return &netconf.KeyError{Key: "parent-interface", Problem: err.Error()}
	} else if err != nil {
		return err
	}
	p.node.Log.Info("linked", "vmi", p.Port.ID, "hostLink", p.Port.LinkName, "podLink", p.IfName, "mac", p.Port.MAC.String())
	p.podLink, err = p.pod.Link(p.IfName)
	return err
}

// writeFile stores the port for the agent's next restart. We write it, because
// the agent says 200 even when its own write fails.
func (p *Port) writeFile() error {
	if err := p.node.OnDisk(func() error { return p.node.Files.Write(p.Port) }); err != nil {
		return fmt.Errorf("write the port file: %w", err)
	}
	return nil
}

// Plug returns once the agent has resolved the port, and so knows its addresses.
func (p *Port) Plug(ctx context.Context) error {
	n := p.node
	switch err := n.kind.plug(ctx, p); {
	case errors.Is(err, errDiffers):
		return fault.Advise(fault.New(fault.TryLater, "port %s: %w", p.Port.ID, err), "restart the vRouter agent if this persists")
	case errors.Is(err, vrouter.ErrNotFound) || errors.Is(err, errUnresolved):
		return n.ExplainNoConfig(ctx, fault.Advise(fault.New(fault.TryLater, "the agent at %s is up but did not resolve port %s within %v",
			n.Agent.Address(), p.Port.ID, n.Config.Timeout),
			"check that it is connected to a control node, and that the VMI has an address in a subnet of its network"))
	default:
		return err
	}
}

// resolve reads the port once, and takes its addresses.
func (p *Port) resolve(ctx context.Context, want vrouter.Port) error {
	held, err := p.node.Agent.Port(ctx, p.Port.ID)
	if err == nil {
		err = CompareHeld(want, held)
	}
	if err != nil {
		return err
	}
	if p.Addresses, err = p.Interface.Addresses(held); err == nil {
		p.node.Log.Info("resolved", "vmi", p.Port.ID)
	}
	return err
}

// Configure gives the pod's link its addresses and routes. A pod that cannot have
// IPv6 does without, unless that leaves it no address.
func (p *Port) Configure(ctx context.Context) error {
	for i, address := range p.Addresses {
		if err := p.podLink.AddAddress(ctx, address.Prefix); errors.Is(err, link.ErrNoIPv6) && i > 0 && !p.NeedsIPv6 { // IPv4 comes first
			p.node.Log.Warn("the pod gets IPv4 only", "reason", err)
			p.Addresses, p.unused = p.Addresses[:i], address.Prefix.Addr()
			break
		} else if err != nil {
			return err
		}
		if err := p.addRoutes(address.Routes(p.Index == 0)...); err != nil {
			return err
		}
		if err := p.routeSubnet(ctx, address); err != nil {
			return err
		}
	}
	p.node.Log.Info("configured", "podLink", p.IfName, "addresses", p.Stored().Prefixes(), "routes", p.Routes)
	return nil
}

func (p *Port) addRoutes(routes ...link.Route) error {
	added, err := p.podLink.AddRoutes(routes)
	p.Routes = append(p.Routes, added...)
	return err
}

// routeSubnet gives a /128 a way to its peers: through the gateway, unless the default
// route leads there already, or directly on a layer 2 network, whose gateway is silent.
func (p *Port) routeSubnet(ctx context.Context, address link.Address) error {
	layer2 := p.forwarding.Bridges && !p.forwarding.Routes
	hasDefault := slices.ContainsFunc(p.Routes, func(r link.Route) bool { return r.To == address.Default() })
	if address.Prefix.Bits() < 128 || hasDefault && !layer2 {
		return nil
	}
	subnet, err := p.node.Subnet(ctx, p.Port.NetworkID, address.Prefix.Addr())
	if err != nil {
		p.node.Log.Warn("this link reaches only its gateway over IPv6", "podLink", p.IfName, "reason", err)
		return nil
	}
	if layer2 {
		return p.addRoutes(link.Route{To: subnet})
	}
	return p.addRoutes(link.Route{To: subnet, Via: address.Gateway})
}

// Confirm plugs the port again if its file is lost. A DELETE that the agent was
// slow to serve does that, and may still be queued.
func (p *Port) Confirm(ctx context.Context) error {
	for p.node.kind.checkFile(p.Owner.Key, p.Stored()) != nil {
		p.node.Log.Warn("the port file was lost during the plug", "vmi", p.Port.ID)
		if err := (veth{p.node}).startOver(ctx, p, 0); err != nil {
			return err
		}
		if err := p.Plug(ctx); err != nil {
			return err
		}
		p.Ready(ctx)
	}
	return nil
}

package port

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// ErrUnresolved means that the agent was given a port, and has not applied its config yet.
var ErrUnresolved = errors.New("the port stays unresolved")

// Port is an interface that an ADD is attaching. Its methods are ADD's steps, in order.
type Port struct {
	Stored    store.Port // as the record has it
	HostMAC   net.HardwareAddr
	MTU       int
	Domains   []string // in which the container is to look names up
	NeedsIPv6 bool     // an IPv6 address was asked for, so IPv4 alone will not do

	inheritsDelete bool // an earlier ADD's pending delete is left to this one
	inheritsCreate bool // that ADD's request to create the same objects may still be served

	node    *Node
	key     store.Key
	found   contrail.Interface
	pod     *link.Namespace
	podLink link.PodLink

	forwarding func() (vrouter.Forwarding, error) // waits for readForwarding
}

// NewPort changes nothing.
func (n *Node) NewPort(found contrail.Interface, key store.Key, pod *link.Namespace) (*Port, error) {
	if err := n.kind.accept(&found); err != nil {
		return nil, err
	}
	return &Port{Stored: found.Stored(), node: n, key: key, found: found, pod: pod}, nil
}

// Create has the source make the port's objects in Contrail, if no manager does.
func (p *Port) Create(ctx context.Context, source contrail.Source) error {
	err := source.Create(ctx, &p.found)
	p.Stored = p.found.Stored()
	p.Stored.Creating = p.Stored.Creating || p.inheritsCreate
	p.NeedsIPv6 = p.NeedsIPv6 || slices.ContainsFunc(p.found.FloatingIPs, netip.Addr.Is6)
	return err
}

// Link connects the pod to the host, in place of an earlier sandbox. Its label makes this
// ADD the port's owner. Both ends are up, since the agent activates only a link with carrier.
func (p *Port) Link() error {
	n, stored := p.node, p.Stored
	sizes, err := n.Sizes()
	if err != nil {
		return err
	}
	label := store.Label{VMI: stored.VMI, Started: n.Now, Key: p.key, StateDir: n.Config.StateDir}
	p.HostMAC, err = p.pod.Create(link.Spec{
		HostName: stored.HostLink, PodName: stored.IfName, MAC: p.found.Port.MAC, MTU: sizes.MTU,
		Label: label.String(), VLAN: stored.VLAN, Parent: n.Config.ParentInterface,
	})
	if errors.Is(err, link.ErrNoParent) {
		return &netconf.KeyError{Key: "parent-interface", Problem: err.Error()}
	} else if err != nil {
		return err
	}
	n.Log.Info("linked", "vmi", stored.VMI, "hostLink", stored.HostLink, "podLink", stored.IfName, "mac", stored.MAC)
	p.podLink, err = p.pod.Link(stored.IfName)
	p.MTU, p.podLink.SendLimit = sizes.MTU, sizes.SendLimit
	return err
}

// PostAndAwait gives the port to the agent, and returns once that has resolved it. If
// that takes longer than the given patience, the error is ErrUnresolved.
func (p *Port) PostAndAwait(ctx context.Context, patience time.Duration) error {
	var posted time.Time
	return poll.Until(ctx, poll.Soon, func() error {
		if posted.IsZero() {
			if err := p.post(ctx); err != nil {
				return err
			}
			posted = time.Now()
			if p.forwarding == nil { // only now, so that the POST does not queue behind it
				p.readForwarding(ctx)
			}
			p.node.Log.Info("posted", "vmi", p.Stored.VMI)
		}
		overdue := time.Since(posted) > patience // before the request, so that a slow reply does not count
		err := p.resolve(ctx)
		if overdue && errors.Is(err, vrouter.ErrNotFound) {
			return ErrUnresolved
		}
		return err
	})
}

func (p *Port) post(ctx context.Context) error {
	agent := p.node.Contrail.Agent.Address()
	defer poll.Waiting(ctx, fmt.Errorf("the agent at %s has not answered the POST of port %s", agent, p.Stored.VMI))()
	return p.node.Post(ctx, p.key, p.Stored)
}

// resolve reads the port once. It takes the agent's addresses if the port has none yet.
func (p *Port) resolve(ctx context.Context) error {
	held, err := p.node.Contrail.Held(ctx, p.Stored)
	if err != nil {
		return err
	}
	if err := Compare(p.Stored, held); err != nil {
		return err
	}
	if p.Stored.Addresses == nil {
		if p.Stored.Addresses, err = contrail.ReportedAddresses(held); err != nil {
			return err
		}
	}
	p.node.Log.Info("resolved", "vmi", p.Stored.VMI)
	return nil
}

// Configure gives the pod's link its addresses and routes. A pod that cannot have
// IPv6 does without, unless that leaves it no address.
func (p *Port) Configure(ctx context.Context) error {
	stored := &p.Stored
	stored.SendLimit = p.podLink.SendLimit
	for i, address := range stored.Addresses {
		err := p.podLink.AddAddress(ctx, address.Prefix)
		if errors.Is(err, link.ErrNoIPv6) && i > 0 && !p.NeedsIPv6 { // IPv4 comes first
			p.node.Log.Warn("the pod gets IPv4 only", "reason", err)
			stored.Addresses, stored.Unused = stored.Addresses[:i], address.Prefix.Addr()
			break
		}
		if err != nil {
			return err
		}
		if err := p.addRoutes(address.Routes(p.found.Index == 0)...); err != nil {
			return err
		}
		if err := p.routeSubnet(ctx, address); err != nil {
			return err
		}
	}
	p.node.Log.Info("configured", "podLink", stored.IfName, "addresses", stored.Prefixes(), "routes", stored.Routes)
	return nil
}

func (p *Port) addRoutes(routes ...link.Route) error {
	added, err := p.podLink.AddRoutes(routes)
	p.Stored.Routes = append(p.Stored.Routes, added...)
	return err
}

// routeSubnet gives a /128 a way to its peers: through the gateway, unless the default
// route leads there already, or directly on a layer 2 network, whose gateway is silent.
func (p *Port) routeSubnet(ctx context.Context, address link.Address) error {
	if address.Prefix.Bits() < 128 {
		return nil
	}
	layer2 := p.isLayer2()
	hasDefault := slices.ContainsFunc(p.Stored.Routes, func(r link.Route) bool { return r.To == address.Default() })
	if hasDefault && !layer2 {
		return nil
	}
	subnet, err := p.node.Contrail.Subnet(ctx, p.Stored.Plug.NetworkID, address.Prefix.Addr())
	if err != nil {
		p.node.Log.Warn("this link reaches only its gateway over IPv6", "podLink", p.Stored.IfName, "reason", err)
		return nil
	}
	if layer2 {
		return p.addRoutes(link.Route{To: subnet})
	}
	return p.addRoutes(link.Route{To: subnet, Via: address.Gateway})
}

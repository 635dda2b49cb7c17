package node

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Port is one claimed interface. Link, Plug and Configure fill it in.
type Port struct {
	find.Interface
	HostLink  string
	HostMAC   net.HardwareAddr
	Addresses []ipconfig.Address
	Routes    []ipconfig.Route

	claim *Claim
}

func (p *Port) recorded() state.Port {
	port := state.Port{
		VMI: p.Port.ID, VM: p.Port.VMID, Network: p.Network, IfName: p.IfName, HostLink: p.HostLink,
		MAC: p.Port.MAC.String(), Addresses: p.Addresses, Routes: p.Routes,
	}
	if p.claim.node.nested() {
		port.VLAN = p.VLAN
	}
	return port
}

// Create has the source make the port's objects in Contrail. What it is refused
// may be held by this node's dead containers, as after a reboot, so those are
// reclaimed before a refusal counts.
func (p *Port) Create(ctx context.Context, source find.Source) error {
	n := p.claim.node
	err := source.Create(ctx, &p.Interface)
	if fault.CodeOf(err) != fault.Unsatisfied {
		return err
	}
	n.reclaimDead(ctx)
	if ctx.Err() != nil {
		return err
	}
	return source.Create(ctx, &p.Interface)
}

// Link connects the pod to the host.
func (p *Port) Link() error {
	n := p.claim.node
	spec := link.Spec{HostName: p.HostLink, PodName: p.IfName, MAC: p.Port.MAC, MTU: n.Config.MTU}
	if n.nested() {
		spec.Parent, spec.VLAN = n.Config.ParentInterface, p.VLAN
	}
	if err := p.claim.pod.Create(spec); errors.Is(err, link.ErrNoParent) {
		return &netconf.KeyError{Key: "parent-interface", Problem: err.Error()}
	} else if err != nil {
		return err
	}
	n.Log.Info("linked", "vmi", p.Port.ID, "hostLink", p.HostLink, "podLink", p.IfName, "mac", p.Port.MAC.String())
	return nil
}

// WriteFile stores the port for the agent's next restart. We write it, because
// the agent says 200 even when its own write fails.
func (p *Port) WriteFile() error {
	if p.claim.node.nested() {
		return nil
	}
	if err := p.claim.node.Files.Write(p.request()); err != nil {
		return fmt.Errorf("write the port file: %w", err)
	}
	return nil
}

func (p *Port) request() vrouter.Port {
	request := p.Port
	request.LinkName, request.Owner = p.HostLink, p.claim.record.String()
	return request
}

// Configure gives the pod's link its addresses and routes.
func (p *Port) Configure(ctx context.Context) (err error) {
	if p.Routes, err = p.claim.pod.Configure(ctx, p.IfName, p.Addresses, p.Index == 0); err != nil {
		return err
	}
	if p.HostMAC, err = link.HostMAC(p.HostLink); err != nil {
		return err
	}
	p.claim.node.Log.Info("configured", "podLink", p.IfName, "addresses", p.recorded().Prefixes(), "routes", p.Routes)
	return nil
}

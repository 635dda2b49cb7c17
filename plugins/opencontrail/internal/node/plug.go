package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
)

// How long a posted port may stay unresolved before it is posted again.
const (
	firstPatience = 500 * time.Millisecond
	lastPatience  = 8 * time.Second
)

var (
	errStale      = errors.New("the agent holds the port")
	errUnresolved = errors.New("the port stays unresolved")
)

// Plug gives the host link to the agent, and waits until the port is resolved.
//
// The agent never updates a port that it holds, and a port that is posted soon
// after its deletion comes back without config and stays so. The only cure for
// both is to delete the port, let it drain, and post it again.
func (p *Port) Plug(ctx context.Context) error {
	n := p.claim.node
	if n.nested() {
		return p.explain(poll.Until(ctx, poll.Local, func() error { return p.resolve(ctx) }))
	}
	hadConfig := p.Port.Type == vrouter.NamespacePort // for the other type, the POST is what fetches it
	for patience := firstPatience; ; patience = min(2*patience, lastPatience) {
		err := p.post(ctx, patience)
		if errors.Is(err, errUnresolved) {
			hasConfig := p.agentHasConfig(ctx)
			wedged := hadConfig && hasConfig
			if hadConfig = hasConfig; !wedged && ctx.Err() == nil {
				continue
			}
		} else if !errors.Is(err, errStale) {
			return p.explain(err)
		}
		n.Log.Warn("plugging again", "vmi", p.Port.ID, "reason", err)
		p.drain(ctx)
		if poll.Sleep(ctx, patience/2) != nil {
			return p.explain(err)
		}
		if err := p.WriteFile(); err != nil { // the DELETE took it
			return err
		}
	}
}

// drain deletes the port from the agent. It fails only when ctx ends, which the next step reports.
func (p *Port) drain(ctx context.Context) {
	_ = poll.Until(ctx, poll.Local, func() error { return p.claim.node.unplug(ctx, p.Port.ID) })
}

// post is one round of Plug.
func (p *Port) post(ctx context.Context, patience time.Duration) error {
	n := p.claim.node
	var posted time.Time
	return poll.Until(ctx, poll.Local, func() error {
		if posted.IsZero() {
			if err := n.Agent.AddPort(ctx, p.request()); err != nil {
				return err
			}
			posted = time.Now()
			n.Log.Info("posted", "vmi", p.Port.ID, "portFile", n.Files.Path(p.Port.ID))
		}
		overdue := time.Since(posted) > patience // before the request, so that a slow reply does not count
		err := p.resolve(ctx)
		if overdue && errors.Is(err, vrouter.ErrNotFound) {
			return errUnresolved
		}
		return err
	})
}

// resolve reads the port once, and takes its addresses.
func (p *Port) resolve(ctx context.Context) error {
	n := p.claim.node
	held, err := n.Agent.Port(ctx, p.Port.ID)
	if err != nil {
		return err
	}
	if !n.nested() {
		if err := compareHeld(p.request(), held); err != nil {
			return err
		}
	}
	if p.Addresses, err = p.Interface.Addresses(held); err == nil {
		n.Log.Info("resolved", "vmi", p.Port.ID)
	}
	return err
}

// compareHeld skips whatever one side leaves unset.
func compareHeld(want vrouter.Port, held vrouter.PortState) error {
	differs := func(a, b netip.Addr) bool { return a.IsValid() && b.IsValid() && a != b }
	switch {
	case want.LinkName != "" && held.LinkName != want.LinkName:
		return fmt.Errorf("%w under the link %.40q instead of %s", errStale, held.LinkName, want.LinkName)
	case want.MAC != nil && !bytes.Equal(held.MAC, want.MAC):
		return fmt.Errorf("%w with MAC %s instead of %s", errStale, held.MAC, want.MAC)
	case held.VMID != want.VMID:
		return fmt.Errorf("%w for VM %.40q instead of %s", errStale, held.VMID, want.VMID)
	case differs(held.IPv4, want.IPv4):
		return fmt.Errorf("%w with address %s instead of %s", errStale, held.IPv4, want.IPv4)
	case differs(held.IPv6, want.IPv6):
		return fmt.Errorf("%w with address %s instead of %s", errStale, held.IPv6, want.IPv6)
	}
	return nil
}

func (p *Port) agentHasConfig(ctx context.Context) bool {
	if p.VMKey == "" {
		return false
	}
	configured, _ := p.claim.node.Agent.VMConfig(ctx, p.VMKey)
	return slices.ContainsFunc(configured, func(vmi vrouter.Interface) bool { return vmi.ID == p.Port.ID })
}

func (p *Port) explain(err error) error {
	if errors.Is(err, errStale) {
		return fault.Advise(fault.New(fault.TryLater, "port %s: %w", p.Port.ID, err), "restart the vRouter agent if this persists")
	}
	if errors.Is(err, vrouter.ErrNotFound) || errors.Is(err, errUnresolved) {
		return fault.Advise(fault.New(fault.TryLater, "the agent at %s is up but did not resolve port %s within %v",
			p.claim.node.Agent.Address(), p.Port.ID, p.claim.node.Config.Timeout),
			"check that it is connected to a control node, and that the VMI has an address in a subnet of its network")
	}
	return err
}

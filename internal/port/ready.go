package port

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// ReadForwarding looks at the port's network. It cannot fail an ADD, and has an error so that it fits poll.Together.
func (p *Port) ReadForwarding(ctx context.Context) error {
	p.forwarding, p.forwardingErr = p.node.Contrail.Forwarding(ctx, p.Stored.Plug.NetworkID)
	return nil
}

// AwaitReady returns once the pod's first packet would get through, and its neighbours' too.
//
// Only a network that is known to bridge gets an announcement. On one that only routes,
// a neighbour has to go on sending to vRouter's MAC, since frames to the pod's are dropped.
func (p *Port) AwaitReady(ctx context.Context) {
	n := p.node
	var answered bool
	steps := []func() error{func() error {
		answered = p.awaitGateway(ctx, n.Config.GatewayWait)
		return nil
	}}
	if errors.Is(p.forwardingErr, vrouter.ErrNotFound) {
		steps = append(steps, func() error { return p.ReadForwarding(ctx) })
	}
	_ = poll.Together(steps...)

	if p.forwardingErr != nil {
		n.Log.Info("not announcing, since the network may not bridge", "reason", p.forwardingErr)
	}
	if !p.forwarding.Bridges {
		return
	}
	if !answered {
		p.awaitForwarding(ctx)
	}
	p.announce()
}

// awaitGateway reports whether the gateway has answered. That of a layer 2 network
// never does, so silence is only a warning.
func (p *Port) awaitGateway(ctx context.Context, wait time.Duration) bool {
	n := p.node
	i := slices.IndexFunc(p.Stored.Addresses, func(a link.Address) bool { return a.Gateway.IsValid() })
	if i < 0 || wait == 0 {
		return false
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if err := p.podLink.AwaitGateway(waiting, p.Stored.Addresses[i].Gateway); err != nil {
		inactive, _ := p.checkActive(ctx)
		n.Log.Warn("the pod may have no network yet", "reason", fault.Join(err, inactive),
			"advice", `on a layer 2 network, set "gateway-wait" to off`)
		return false
	}
	n.Log.Debug("the gateway answers", "podLink", p.Stored.IfName)
	return true
}

// checkActive asks introspect, since the port API answers 200 for an inactive port too.
func (p *Port) checkActive(ctx context.Context) (inactive, unseen error) {
	activity, err := p.node.Contrail.Activity(ctx, p.Stored.VMI)
	if err != nil {
		return nil, err
	}
	return contrail.WhyInactive(p.Stored.VMI, activity), nil
}

// kernelLag bounds the wait for the kernel to forward for a port that the agent calls active.
const kernelLag = 2 * time.Second

// awaitForwarding is for a port whose gateway has not shown that it forwards. Until it
// does, vRouter drops what it sends. The wait leaves the rest of ADD a tenth of its time.
func (p *Port) awaitForwarding(ctx context.Context) {
	n := p.node
	deadline, _ := ctx.Deadline()
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(-n.Config.Timeout/10))
	defer cancel()
	var unseen error
	err := poll.Until(ctx, poll.Soon, func() error {
		var inactive error
		inactive, unseen = p.checkActive(ctx)
		if inactive != nil {
			return fault.New(fault.TryLater, "%w", inactive)
		}
		return nil
	})
	switch {
	case err != nil:
		n.Log.Warn("the neighbours may miss the announcement", "reason", err)
	case p.forwarding.Routes:
		p.awaitGateway(ctx, kernelLag)
	case unseen != nil: // a layer 2 port gives no other sign
		_ = poll.Sleep(ctx, kernelLag-n.Config.GatewayWait)
	}
}

// announce cannot fail an ADD: the neighbours still find the pod once their entries expire.
func (p *Port) announce() {
	for _, address := range p.Stored.Addresses {
		if err := p.podLink.Announce(address.Prefix.Addr()); err != nil {
			p.node.Log.Warn("neighbours that knew the address's last holder may not reach the pod for a minute", "reason", err)
		}
	}
}

package port

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// usualLag is more than vRouter usually takes to forward for a port that the agent has resolved.
// After that, a gateway's silence is worth asking the agent about.
const usualLag = 2 * time.Second

// ErrFileLost means that a DELETE which the agent was slow to serve has taken the port, and its file with it.
var ErrFileLost = errors.New("the port file was lost during the plug")

// readForwarding begins to look at the port's network, while ADD goes on.
func (p *Port) readForwarding(ctx context.Context) {
	cluster, network := p.node.Contrail, p.Stored.Plug.NetworkID
	p.forwarding = poll.Background(func() (vrouter.Forwarding, error) { return cluster.Forwarding(ctx, network) })
}

// AwaitReady returns once the pod's first packet would get through, and its neighbours' too.
//
// Only a network that is known to bridge gets an announcement. On one that only routes,
// a neighbour has to go on sending to vRouter's MAC, since frames to the pod's are dropped.
func (p *Port) AwaitReady(ctx context.Context) error {
	if _, err := p.forwarding(); errors.Is(err, vrouter.ErrNotFound) { // the agent learns of a network with its first port
		p.readForwarding(ctx)
	}
	answered, err := p.awaitGateway(ctx)
	if err != nil {
		return err
	}
	mode, unknown := p.forwarding()
	if unknown != nil {
		p.node.Log.Info("not announcing, since the network may not bridge", "reason", unknown)
	}
	if mode.Bridges && !answered {
		if err := p.awaitActive(ctx, mode); err != nil {
			return err
		}
	}
	if mode.Bridges {
		p.announce()
	}
	return p.CheckFile()
}

// awaitGateway reports whether the gateway has answered. Silence is a failure only on a network
// that is known to route, and only if the config leaves it to us how long to wait.
func (p *Port) awaitGateway(ctx context.Context) (bool, error) {
	wait := p.node.Config.GatewayWait
	mode, unknown := p.forwarding()
	switch {
	case !p.gateway().IsValid() || wait == 0 || unknown == nil && !mode.Routes:
		return false, nil
	case wait != netconf.UntilAnswered:
		return p.goOnAfter(p.askGateway(ctx, wait), `remove "gateway-wait", and such a pod does not start`), nil
	case unknown == nil:
		err := p.whilePlugged(ctx, func() error { return p.askGateway(ctx, usualLag) })
		if errors.Is(err, link.ErrCannotAsk) {
			return p.goOnAfter(err, "the kernel refuses what that takes"), nil
		}
		return err == nil, err
	}
	silence := p.askGateway(ctx, usualLag)
	if silence != nil { // on a busy node, introspect may only have been slow
		p.readForwarding(ctx)
		if _, unknown := p.forwarding(); unknown == nil {
			return p.awaitGateway(ctx)
		}
	}
	return p.goOnAfter(silence, "a layer 2 network's gateway never answers, and only introspect tells if this is one; run opencontrail doctor"), nil
}

// goOnAfter warns of a gateway's silence, and reports whether there was none.
func (p *Port) goOnAfter(silence error, advice string) bool {
	if silence != nil {
		p.node.Log.Warn("the pod may have no network yet", "reason", silence, "advice", advice)
	}
	return silence == nil
}

func (p *Port) gateway() netip.Addr {
	if i := slices.IndexFunc(p.Stored.Addresses, func(a link.Address) bool { return a.Gateway.IsValid() }); i >= 0 {
		return p.Stored.Addresses[i].Gateway
	}
	return netip.Addr{}
}

// askGateway explains a silence in the agent's words. It leaves itself the time to ask for those.
func (p *Port) askGateway(ctx context.Context, wait time.Duration) error {
	deadline, _ := ctx.Deadline()
	left := time.Until(deadline)
	waiting, cancel := context.WithTimeout(ctx, min(wait, max(left/2, left-usualLag)))
	defer cancel()
	answered, err := p.podLink.AwaitGateway(waiting, p.gateway())
	if answered || err != nil {
		return err
	}
	silence := fmt.Sprintf("gateway %s does not answer on %s", p.gateway(), p.podLink)
	switch inactive, unseen := p.checkActive(ctx); {
	case inactive != nil:
		return fmt.Errorf("%s, and %w", silence, inactive)
	case unseen != nil:
		return fault.New(fault.TryLater, "%s, and %s", silence, unseen.Error())
	}
	return fault.Advise(fault.New(fault.TryLater, "%s, although the agent says that port %s is active", silence, p.Stored.VMI),
		"read the vRouter agent's log, and check the subnet's default gateway in Contrail")
}

// checkActive asks introspect, since the port API answers 200 for an inactive port too.
func (p *Port) checkActive(ctx context.Context) (inactive, unseen error) {
	activity, err := p.node.Contrail.Activity(ctx, p.Stored.VMI)
	if why := contrail.WhyInactive(p.Stored.VMI, activity); err == nil && why != nil {
		return fault.Advise(fault.New(fault.TryLater, "%w", why), "look at the VMI and its network in Contrail, and run opencontrail doctor"), nil
	}
	return nil, err
}

// awaitActive is for a port whose gateway has not shown that it forwards. Until it does, vRouter drops what it sends.
func (p *Port) awaitActive(ctx context.Context, mode vrouter.Forwarding) error {
	var inactive, unseen error
	err := p.whilePlugged(ctx, func() error {
		var now error
		if now, unseen = p.checkActive(ctx); unseen == nil { // otherwise the agent's last word stands
			inactive = now
		}
		return inactive
	})
	switch {
	case err != nil:
		return err
	case mode.Routes && p.gateway().IsValid(): // the kernel lags behind the agent
		_ = p.askGateway(ctx, usualLag)
	case unseen != nil: // the port gives no other sign
		_ = poll.Sleep(ctx, usualLag)
	}
	return nil
}

// whilePlugged repeats an attempt up to the deadline, unless the agent loses the port.
func (p *Port) whilePlugged(ctx context.Context, attempt func() error) error {
	return poll.Until(ctx, poll.Soon, func() error {
		if err := attempt(); err != nil {
			return cmp.Or(p.CheckFile(), err)
		}
		return nil
	})
}

// CheckFile fails with ErrFileLost.
func (p *Port) CheckFile() error {
	if file, _ := p.node.CheckFile(p.key, p.Stored); file != FileIntact {
		return ErrFileLost
	}
	return nil
}

// announce cannot fail an ADD: the neighbours still find the pod once their entries expire.
func (p *Port) announce() {
	for _, address := range p.Stored.Addresses {
		if err := p.podLink.Announce(address.Prefix.Addr()); err != nil {
			p.node.Log.Warn("neighbours that knew the address's last holder may not reach the pod for a minute", "reason", err)
		}
	}
}

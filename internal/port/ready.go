package port

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// usualLag is more than vRouter usually takes to forward for a port that the agent has resolved.
// After that, a gateway's silence is worth asking the agent about.
const usualLag = 2 * time.Second

const lenientAdvice = `remove "gateway-wait", and such a pod does not start`

// ErrFileLost means that a DELETE which the agent was slow to serve has taken the port, and its file with it.
var ErrFileLost = errors.New("the port file was lost during the plug")

// AwaitReady returns once the pod's first packet would get through, and its neighbours' too.
//
// Only a network that is known to bridge gets an announcement. On one that only routes,
// a neighbour has to go on sending to vRouter's MAC, since frames to the pod's are dropped.
func (p *Port) AwaitReady(ctx context.Context) error {
	p.readForwardingIfEarly(ctx)
	answered, err := p.awaitGateway(ctx)
	if err != nil {
		return err
	}
	p.readForwardingIfEarly(ctx)
	switch mode, unknown := p.forwarding(); {
	case unknown != nil:
		p.node.Log.Info("not announcing, since the network may not bridge", "reason", unknown)
	case mode.Bridges && answered:
		p.announce()
	case mode.Bridges:
		if err := p.awaitActive(ctx, mode); err != nil {
			return err
		}
		p.announce()
	}
	return p.CheckFile()
}

func (p *Port) warnOf(reason error, advice string) {
	p.node.Log.Warn("the pod may have no network yet", "reason", reason, "advice", advice)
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
	lenient := p.node.Config.GatewayWait != netconf.UntilAnswered
	if lenient { // then ADD goes on whatever happens, and needs time for that
		var cancel context.CancelFunc
		deadline, _ := ctx.Deadline()
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-p.node.Config.Timeout/10))
		defer cancel()
	}
	var inactive, unseen error
	err := p.whilePlugged(ctx, func() error {
		var now error
		now, unseen = p.checkActive(ctx)
		if unseen == nil { // otherwise the agent's last answer still counts
			inactive = now
		}
		return inactive
	})
	switch {
	case lenient && fault.CodeOf(err) == fault.TryLater:
		p.warnOf(err, lenientAdvice)
	case err != nil:
		return err
	case mode.Routes && p.gateway().IsValid(): // the kernel lags behind the agent
		_ = p.askGateway(ctx, usualLag)
	case unseen != nil: // nothing can show that the port forwards, so the usual time has to do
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

// CheckFile returns ErrFileLost unless the port's file is as this ADD wrote it.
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

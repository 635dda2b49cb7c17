package port

import (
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
)

// awaitGateway reports whether the gateway has answered. Its silence is a failure unless
// the network is layer 2, or the config limits the wait, or the network's mode cannot be read.
func (p *Port) awaitGateway(ctx context.Context) (answered bool, err error) {
	wait := p.node.Config.GatewayWait
	if !p.gateway().IsValid() || wait == 0 || p.isLayer2() {
		return false, nil
	}
	if wait != netconf.UntilAnswered {
		defer poll.Waiting(ctx, p.silence())()
		silence := p.askGateway(ctx, wait)
		if silence != nil {
			p.warnOf(silence, lenientAdvice)
		}
		return silence == nil, nil
	}
	err = p.whilePlugged(ctx, func() error {
		silence := p.askGateway(ctx, usualLag)
		answered = silence == nil
		if answered {
			return nil
		}
		return p.judgeSilence(ctx, silence)
	})
	return answered, err
}

// judgeSilence returns the error of a silent gateway if ADD should go on waiting, and nil if the pod should start anyway.
func (p *Port) judgeSilence(ctx context.Context, silence error) error {
	if errors.Is(silence, link.ErrCannotAsk) {
		p.warnOf(silence, "the kernel refuses what that takes")
		return nil
	}
	_, before := p.forwarding()
	if before != nil { // introspect may only have been slow, or the network's config late
		p.readForwarding(ctx)
	}
	switch _, now := p.forwarding(); {
	case errors.Is(before, contrail.ErrNoIntrospect) && errors.Is(now, contrail.ErrNoIntrospect):
		p.warnOf(silence, "a layer 2 network's gateway never answers, and only introspect tells if this is one; run opencontrail doctor")
		return nil
	case p.isLayer2():
		return nil
	}
	return silence
}

func (p *Port) silence() error {
	return fmt.Errorf("gateway %s does not answer on %s", p.gateway(), p.podLink)
}

func (p *Port) gateway() netip.Addr {
	if i := slices.IndexFunc(p.Stored.Addresses, func(a link.Address) bool { return a.Gateway.IsValid() }); i >= 0 {
		return p.Stored.Addresses[i].Gateway
	}
	return netip.Addr{}
}

// askGateway returns nil once the gateway answers. If it stays silent, the error has the agent's
// reason, so the wait ends early enough before the deadline to ask the agent.
func (p *Port) askGateway(ctx context.Context, wait time.Duration) error {
	deadline, _ := ctx.Deadline()
	left := time.Until(deadline)
	waiting, cancel := context.WithTimeout(ctx, min(wait, max(left/2, left-usualLag)))
	defer cancel()
	answered, err := p.podLink.AwaitGateway(waiting, p.gateway())
	if answered || err != nil {
		return err
	}
	silence := p.silence()
	switch inactive, unseen := p.checkActive(ctx); {
	case inactive != nil:
		return fmt.Errorf("%w, and %w", silence, inactive)
	case unseen != nil:
		return fault.New(fault.TryLater, "%w, and %s", silence, unseen.Error())
	}
	return fault.Advise(fault.New(fault.TryLater, "%w, although the agent says that port %s is active", silence, p.Stored.VMI),
		"read the vRouter agent's log, and check the subnet's default gateway in Contrail")
}

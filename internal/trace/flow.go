package trace

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// This file gets the flow whose verdict stands for the packet's.

const (
	probes = 3
	// flowWait is how long each has to set up its flow.
	flowWait = time.Second
	// firstProbePort is above the ports that Linux gives to a pod's own connections.
	firstProbePort = 61000
)

var (
	errNoFlow      = errors.New("no such flow")
	errUnsent      = errors.New("the probe was not sent")
	errProbeIsLost = errors.New("the probe has left no flow here")
)

// evidence is a flow, and the agent's decision on it.
type evidence struct {
	flow     vrouter.Flow
	decision vrouter.Decision
	probed   bool
}

// findFlow takes a probe's flow, or without a probe an earlier packet's. Its error says why there is none.
func (t *tracer) findFlow(ctx context.Context, at *flows.Port) (evidence, error) {
	entry := t.table.Entry(at)
	key := vrouter.FlowKey{NextHop: entry.NextHop, Protocol: t.protocol(), Source: addrPort(t.Source), Destination: addrPort(t.Destination)}
	switch {
	case t.Destination.Port == 0:
		return t.findEarlierFlow(ctx, errors.New("no probe can be sent without a port"))
	case t.sender == nil && t.Source.Port == 0:
		return t.findEarlierFlow(ctx, errors.New("no probe has been sent"))
	case t.sender == nil:
		if found, err := t.awaitFlow(ctx, key); !errors.Is(err, errNoFlow) {
			return found, err
		}
		return t.searchForProbe(ctx, t.Source.Port)
	}
	found, err := t.probe(ctx, entry.Instance, key)
	if errors.Is(err, errUnsent) {
		return t.findEarlierFlow(ctx, err)
	}
	return found, err
}

func (t *tracer) findEarlierFlow(ctx context.Context, unprobed error) (evidence, error) {
	found, err := t.search(ctx, t.standsFor)
	if errors.Is(err, errNoFlow) {
		return evidence{}, fmt.Errorf("%w, and no earlier packet has left a flow", unprobed)
	} else if err != nil {
		return evidence{}, fmt.Errorf("%w, and the flows could not be searched: %w", unprobed, err)
	}
	return found, nil
}

// probe sends a further packet if the first leaves no flow. The agent deletes some flows at once, and can lose a request.
func (t *tracer) probe(ctx context.Context, instance string, key vrouter.FlowKey) (evidence, error) {
	if key.Source.Port() == 0 {
		key.Source = netip.AddrPortFrom(key.Source.Addr(), uint16(firstProbePort+rand.N(1<<16-firstProbePort)))
	}
	for range probes {
		if found, err := t.probeOnce(ctx, instance, key); !errors.Is(err, errNoFlow) {
			return found, err
		}
	}
	return t.searchForProbe(ctx, key.Source.Port())
}

func (t *tracer) probeOnce(ctx context.Context, instance string, key vrouter.FlowKey) (evidence, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if err := t.table.Pages.Probe(ctx, instance, key); errors.Is(err, vrouter.ErrRefused) || errors.Is(err, vrouter.ErrBadReply) {
			stop(fmt.Errorf("%w (%w)", errUnsent, err))
		}
	}()
	found, err := t.awaitFlow(ctx, key)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return found, err
}

// awaitFlow waits until the agent has dropped a probe's flow, or has told the datapath to forward it.
func (t *tracer) awaitFlow(ctx context.Context, key vrouter.FlowKey) (evidence, error) {
	waiting, cancel := context.WithTimeout(ctx, flowWait)
	defer cancel()
	for range poll.Attempts(waiting, poll.Local) {
		decision, err := t.table.Pages.Decision(ctx, key)
		flow := vrouter.Flow{FlowKey: key}
		if err == nil && !decision.Dropped {
			flow, err = t.table.Pages.FlowAt(ctx, decision.Index)
		}
		switch {
		case errors.Is(err, vrouter.ErrNotFound):
		case err != nil:
			return evidence{}, err
		case decision.Dropped, flow.FlowKey == key && flow.Action != vrouter.FlowHold: // a reset may have ended it already
			return evidence{flow, decision, true}, nil
		}
	}
	return evidence{}, errNoFlow
}

// searchForProbe finds a flow whose key is not known. That has another next hop where several
// backends share one, and no port where vRouter lumps connections together into fat flows.
func (t *tracer) searchForProbe(ctx context.Context, sourcePort uint16) (evidence, error) {
	found, err := t.search(ctx, func(f vrouter.Flow) bool {
		return t.standsFor(f) && (f.Source.Port() == sourcePort || f.Source.Port() == 0)
	})
	if errors.Is(err, errNoFlow) {
		return evidence{}, errProbeIsLost
	}
	found.probed = true
	return found, err
}

// search prefers a dropped flow if no port is given, since that is what the person is looking for. It passes over
// the way back of a connection from the other end, which the same rules need not allow.
func (t *tracer) search(ctx context.Context, matches func(vrouter.Flow) bool) (found evidence, err error) {
	err = errNoFlow
	for f, unread := range t.table.All(ctx) {
		if unread != nil {
			return evidence{}, unread
		}
		if !matches(f) || err == nil && f.Passes() {
			continue
		}
		switch decision, unread := t.table.Pages.Decision(ctx, f.FlowKey); {
		case errors.Is(unread, vrouter.ErrNotFound), decision.Reverse:
		case unread != nil:
			return evidence{}, unread
		case decision.Dropped:
			return evidence{flow: f, decision: decision}, nil
		case f.Passes() && t.Destination.Port != 0: // the rules treat all flows to one port alike
			return evidence{flow: f, decision: decision}, nil
		case f.Passes():
			found, err = evidence{flow: f, decision: decision}, nil
		}
	}
	return found, err
}

func (t *tracer) standsFor(f vrouter.Flow) bool {
	return f.Source.Addr() == t.Source.Address && f.Destination.Addr() == t.Destination.Address &&
		(t.Destination.Port == 0 && !t.UDP || f.Protocol == t.protocol()) &&
		(t.Destination.Port == 0 || f.Destination.Port() == t.Destination.Port)
}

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
	// flowWait is how long a probe has to set up its flow.
	flowWait = 3 * time.Second
	// searchTime bounds the search of a table, which may hold half a million flows.
	searchTime = 30 * time.Second
	// firstProbePort is above the ports that Linux gives to a pod's own connections.
	firstProbePort = 61000
)

var errNoFlow = errors.New("no flow")

// evidence is a flow, and the agent's decision on it.
type evidence struct {
	flow     vrouter.Flow
	decision vrouter.Decision
	probed   bool
}

// findFlow tries a probe's flow, and then any other between the two ends. Its error says why there is none.
func (t *tracer) findFlow(ctx context.Context, at *flows.Port) (evidence, error) {
	entry := t.table.Entry(at)
	key := vrouter.FlowKey{
		NextHop: entry.NextHop, Protocol: t.protocol(),
		Source: netip.AddrPortFrom(t.Source.Address, t.Source.Port), Destination: netip.AddrPortFrom(t.Destination.Address, t.Destination.Port),
	}
	var found evidence
	var unprobed error
	switch {
	case t.Destination.Port == 0:
		unprobed = errors.New("no probe can be sent without a port")
	case t.sender != nil:
		found, unprobed = t.probe(ctx, entry.Instance, key)
	case t.Source.Port == 0:
		unprobed = errors.New("only the source's node can send a probe")
	default:
		found, unprobed = t.awaitFlow(ctx, key)
	}
	if unprobed == nil {
		return found, nil
	}
	found, err := t.search(ctx)
	if err != nil {
		return evidence{}, fmt.Errorf("%w, and %w", unprobed, err)
	}
	return found, nil
}

func (t *tracer) probe(ctx context.Context, instance string, key vrouter.FlowKey) (evidence, error) {
	if key.Source.Port() == 0 {
		key.Source = netip.AddrPortFrom(key.Source.Addr(), uint16(firstProbePort+rand.N(1<<16-firstProbePort)))
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if err := t.table.Pages.Probe(ctx, instance, key); errors.Is(err, vrouter.ErrRefused) || errors.Is(err, vrouter.ErrBadReply) {
			stop(fmt.Errorf("the probe was not sent (%w)", err))
		}
	}()
	found, err := t.awaitFlow(ctx, key)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return found, err
}

// awaitFlow waits until the datapath has a probe's flow, with the agent's decision.
func (t *tracer) awaitFlow(ctx context.Context, key vrouter.FlowKey) (evidence, error) {
	waiting, cancel := context.WithTimeout(ctx, flowWait)
	defer cancel()
	for range poll.Attempts(waiting, poll.Local) {
		found := evidence{probed: true}
		var err error
		found.decision, err = t.table.Pages.Decision(ctx, key)
		if err == nil {
			found.flow, err = t.table.Pages.FlowAt(ctx, found.decision.Index)
		}
		switch {
		case errors.Is(err, vrouter.ErrNotFound):
		case err != nil:
			return evidence{}, err
		case found.flow.FlowKey == key && found.flow.Action != vrouter.FlowHold:
			return found, nil
		}
	}
	return evidence{}, fmt.Errorf("the probe has left %w here", errNoFlow)
}

// search prefers a dropped flow, since that is what the person is looking for.
func (t *tracer) search(ctx context.Context) (evidence, error) {
	searching, cancel := context.WithTimeout(ctx, searchTime)
	defer cancel()
	var found *vrouter.Flow
	for f, err := range t.table.All(searching) {
		if err != nil && found == nil {
			return evidence{}, fmt.Errorf("the search of the flows ended early: %w", err)
		} else if err == nil && t.standsFor(f) {
			found = &f
			if f.Action == vrouter.FlowDrop {
				break
			}
		}
	}
	if found == nil {
		return evidence{}, errors.New("no earlier packet has left a flow")
	}
	decision, err := t.table.DecisionOn(ctx, *found)
	if err != nil {
		return evidence{}, fmt.Errorf("an earlier packet's flow could not be read: %w", err)
	}
	return evidence{flow: *found, decision: decision}, nil
}

func (t *tracer) standsFor(f vrouter.Flow) bool {
	return f.Action != vrouter.FlowHold && f.Source.Addr() == t.Source.Address && f.Destination.Addr() == t.Destination.Address &&
		(t.Destination.Port == 0 || f.Protocol == t.protocol() && f.Destination.Port() == t.Destination.Port)
}

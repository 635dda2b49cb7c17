package port

import (
	"context"
	"errors"

	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// readForwarding begins to look at the port's network, while ADD goes on.
func (p *Port) readForwarding(ctx context.Context) {
	cluster, network := p.node.Contrail, p.Stored.Plug.NetworkID
	p.forwarding = poll.Background(func() (vrouter.Forwarding, error) { return cluster.Forwarding(ctx, network) })
}

// readForwardingIfEarly reads again if the agent did not know the network at the last read.
// It learns of a network only with the config of the first port on it.
func (p *Port) readForwardingIfEarly(ctx context.Context) {
	if _, err := p.forwarding(); errors.Is(err, vrouter.ErrNotFound) {
		p.readForwarding(ctx)
	}
}

func (p *Port) isLayer2() bool {
	mode, unknown := p.forwarding()
	return unknown == nil && !mode.Routes
}

package contrail

import (
	"context"
	"errors"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Forwarding says whether a network bridges and routes. It asks introspect or, if that
// cannot be read, the config API if there is one. An agent learns of a network with
// its first port's config, and until then the error is vrouter.ErrNotFound.
func (c *Contrail) Forwarding(ctx context.Context, networkID string) (vrouter.Forwarding, error) {
	// The answer decides what ADD waits for and sends, so pages that have answered before are given longer.
	timeout := c.IntrospectTimeout
	if c.introspectAnswers.Load() {
		timeout = vrouter.ReadTimeout
	}
	forwarding, unread := introspectWithin(ctx, c, timeout, func(ctx context.Context, pages *vrouter.Introspect) (vrouter.Forwarding, error) {
		return pages.Forwarding(ctx, networkID)
	})
	if !errors.Is(unread, ErrNoIntrospect) {
		return forwarding, unread
	}
	api, err := c.API()
	if err != nil {
		return forwarding, unread
	}
	ctx, cancel := context.WithTimeout(ctx, fallbackTimeout)
	defer cancel()
	mode, err := api.ForwardingMode(ctx, networkID)
	if err != nil {
		return forwarding, fault.Join(unread, err)
	}
	return vrouter.Forwarding{
		Bridges: mode == configapi.ModeL2 || mode == configapi.ModeL2L3,
		Routes:  mode != configapi.ModeL2,
	}, nil
}

package contrail

import (
	"context"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// Drops counts the packets that vRouter has dropped, by reason.
func (c *Contrail) Drops(ctx context.Context) (map[string]uint64, error) {
	return introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (map[string]uint64, error) {
		return pages.Drops(ctx)
	})
}

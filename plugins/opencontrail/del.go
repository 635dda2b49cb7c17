package main

import (
	"context"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
)

// del removes what the container's record names. It never opens CNI_NETNS and
// never looks the pod up, because either may be gone already.
func del(ctx context.Context, c *call) error {
	ctx, cancel := c.node.RemovalDeadline(ctx)
	defer cancel()
	defer c.node.Tidy(ctx)

	if c.node.Store.Has(c.request.Key) {
		return c.node.Release(ctx, c.request.Key)
	}
	var failures error
	for _, port := range c.node.OfficialPorts(c.request, c.oneInterface()) {
		failures = fault.Join(failures, c.node.ReleaseOfficial(ctx, port))
	}
	return failures
}

package main

import "context"

// del removes what the container's record names. It never opens CNI_NETNS and
// never looks the pod up, because either may be gone already.
func del(ctx context.Context, c *call) error {
	ctx, cancel := c.node.RemovalDeadline(ctx)
	defer cancel()
	defer c.node.Tidy(ctx)

	if c.node.Store.Has(c.request.Key) {
		return c.node.Release(ctx, c.request.Key)
	}
	return c.node.ReleaseOfficial(ctx, c.request, c.oneInterface())
}

package main

import "context"

// del removes what the container's record names. It never opens CNI_NETNS and
// never looks the pod up, because either may be gone already.
func del(ctx context.Context, c *call) error {
	ctx, cancel := c.node.RemovalDeadline(ctx)
	defer cancel()
	defer c.node.Tidy(ctx)

	switch key := c.request.Key; {
	case c.node.Store.Has(key):
		return c.node.Release(ctx, key)
	case c.node.Config.Network != nil:
		// No debt for this: every ADD that failed during an outage would leave one.
		if err := c.node.DeleteLateObjects(ctx, key); err != nil {
			c.node.Log.Warn("could not look for objects that a failed ADD left", "reason", err)
		}
		return nil
	}
	return c.node.ReleaseOfficial(ctx, c.request, c.oneInterface())
}

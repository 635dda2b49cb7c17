package main

import (
	"context"
	"os"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/official"
)

func del(ctx context.Context, c *call) error {
	n, key, netns := c.node, c.request.Key, os.Getenv("CNI_NETNS")
	// A delete that stays pending has to be in the node's folder, where gc looks.
	if err := n.Store.MoveFrom(n.FolderOf(ctx, key, netns, c.namedStore), key); err != nil {
		n.Log.Warn("could not fetch the record from an earlier state folder", "error", err)
	}
	if !n.Store.Has(key) {
		if err := official.HandOverContainer(ctx, n, c.request); err != nil {
			return err
		}
	}
	mappings, _ := c.readMappings() // ADD has refused bad ones
	c.unmapUnrecorded(ctx, mappings)
	return attach.Del(ctx, n, key, netns)
}

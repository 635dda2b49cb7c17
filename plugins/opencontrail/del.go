package main

import (
	"context"
	"os"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/official"
)

func del(ctx context.Context, c *call) error {
	n := c.node
	ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
	defer cancel()
	if !n.Store.Has(c.request.Key) {
		if err := official.HandOverContainer(ctx, n, c.request); err != nil {
			return err
		}
	}
	return attach.Del(ctx, n, c.request.Key, os.Getenv("CNI_NETNS"))
}

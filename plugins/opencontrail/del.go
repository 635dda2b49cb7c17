package main

import (
	"context"
	"os"

	"github.com/opencontrail/cni/internal/attach"
)

func del(ctx context.Context, c *call) error {
	return attach.Del(ctx, c.node, c.request, os.Getenv("CNI_NETNS"))
}

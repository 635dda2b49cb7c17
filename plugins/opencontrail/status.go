package main

import (
	"context"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/port"
)

func status(ctx context.Context, c *call) error {
	return attach.Status(ctx, c.node, port.CheckWritable)
}

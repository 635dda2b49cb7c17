package main

import (
	"context"
	"time"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

// statusTimeout keeps a silent server from stalling a runtime's periodic check.
const statusTimeout = 5 * time.Second

// status reports whether an ADD could succeed now.
func status(ctx context.Context, c *call) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()

	// Without the agent, vRouter cannot set up new flows for running pods either.
	if err := c.node.Agent.Ping(ctx); err != nil {
		return fault.New(fault.PodsAtRisk, "%w", err)
	}
	err := c.node.CheckAPIIfUsed(ctx)
	for _, dir := range c.node.Folders() {
		err = fault.Join(err, node.CheckWritable(dir))
	}
	if err != nil {
		return fault.New(fault.CannotAdd, "%w", err)
	}
	return nil
}

package attach

import (
	"context"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
)

// statusTimeout keeps a silent server from stalling a periodic check.
const statusTimeout = 5 * time.Second

// Status reports whether an ADD could succeed now. A caller that has ADD's rights and
// mounts passes port.CheckWritable as checkFolder.
func Status(ctx context.Context, n *port.Node, checkFolder func(string) error) error {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()

	// Without the agent, vRouter cannot set up new flows for running pods either.
	if err := n.Contrail.Agent.Ping(ctx); err != nil {
		return fault.New(fault.PodsAtRisk, "%w", err)
	}
	err := fault.Join(n.Contrail.CheckAPIIfUsed(ctx), n.Contrail.CheckPlatform(ctx))
	for _, dir := range n.Folders() {
		err = fault.Join(err, checkFolder(dir))
	}
	if err != nil {
		return fault.New(fault.CannotAdd, "%w", err)
	}
	return nil
}

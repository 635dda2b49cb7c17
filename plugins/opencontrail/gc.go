package main

import (
	"context"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

// collect is the GC verb: the gc pass, for which this network's attachments are
// also stale if the runtime's list leaves them out.
func collect(ctx context.Context, c *call) error {
	valid, err := c.validAttachments()
	if err != nil {
		return err
	}
	pass := reconcile.GC{Node: c.node, Valid: valid, ByRuntime: true}
	return fault.Join(pass.Run(ctx), pass.Err())
}

// validAttachments reads the list under the spec's key and under the library's. It
// returns nil if there is none. CRI-O sends null through Multus while pods run.
func (c *call) validAttachments() (valid map[store.Key]bool, err error) {
	for _, name := range []string{"cni.dev/valid-attachments", "cni.dev/attachments"} {
		var keys []store.Key
		if err := c.decode(name, &keys); err != nil {
			return nil, fault.New(fault.Undecodable, "%s: %w", name, err)
		}
		if keys != nil && valid == nil {
			valid = map[store.Key]bool{}
		}
		for _, key := range keys {
			// Misreading an entry would cut off a live pod.
			if key.ContainerID == "" || key.IfName == "" {
				return nil, fault.New(fault.Undecodable, "%s has an entry without containerID or ifname", name)
			}
			key.Network = c.node.Config.Name
			valid[key] = true
		}
	}
	return valid, nil
}

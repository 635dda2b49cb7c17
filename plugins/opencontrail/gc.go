package main

import (
	"context"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// gc releases this network's attachments that the runtime no longer has or,
// where it sends no list, those that are provably dead.
func gc(ctx context.Context, c *call) error {
	valid, listed, err := c.validAttachments()
	if err != nil {
		return err
	}
	judge := node.Judge(c.node.Dead)
	if listed {
		judge = c.node.Unlisted(valid)
	}
	collector := c.node.Collector(false)
	return fault.Join(collector.Collect(ctx, c.node.Config.Name, judge), collector.Err())
}

// validAttachments reads the list under the spec's key and under the library's.
// A null list is an empty one, which is not the same as none.
func (c *call) validAttachments() (valid []state.Key, listed bool, err error) {
	for _, name := range []string{"cni.dev/valid-attachments", "cni.dev/attachments"} {
		if c.input[name] == nil {
			continue
		}
		var keys []state.Key
		if err := c.decode(name, &keys); err != nil {
			return nil, false, fault.New(fault.Undecodable, "%s: %w", name, err)
		}
		for _, key := range keys {
			// Misreading an entry would cut off a live pod.
			if key.ContainerID == "" || key.IfName == "" {
				return nil, false, fault.New(fault.Undecodable, "%s has an entry without containerID or ifname", name)
			}
			key.Network = c.node.Config.Name
			valid = append(valid, key)
		}
		listed = true
	}
	return valid, listed, nil
}

package port

import (
	"context"
	"fmt"
	"time"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/store"
)

// The rules of host ports are the attachment's, whoever has its ports by now. They are removed
// before its record is renamed or dropped, so a pending delete never has any.

// unmap removes a record's rules, if it has any. A reboot has done so, unless the
// site restores its rules from a file, so after one a failure keeps no record.
func (n *Node) unmap(ctx context.Context, record *store.Record) error {
	if record.HostPorts == nil {
		return nil
	}
	// Another network of the container may get the same relay ports next, and the earlier rules would win.
	if record.Relay() != nil && InPod(record) == Yes {
		if err := hostport.RemoveInside(ctx, record.Key, *record.HostPorts, record.Netns); err != nil {
			n.Log.Warn("could not remove the rules inside the container, which end with it", "attachment", record.Key, "reason", err)
		}
	}
	err := hostport.Remove(ctx, record.Key, *record.HostPorts)
	switch {
	case err == nil:
		n.Log.Info("unmapped", "attachment", record.Key, "hostPorts", record.HostPorts.Mappings)
	case record.Started.Boot == n.Now.Boot:
		return fmt.Errorf("remove the rules of the host ports: %w", err)
	default:
		n.Log.Warn("taking the rules of the host ports to have ended with the reboot", "attachment", record.Key, "reason", err)
	}
	record.HostPorts = nil
	return nil
}

// unmapLeaving leaves some of the call's time, or half of it, to the rest of the removal.
func (n *Node) unmapLeaving(ctx context.Context, record *store.Record, rest time.Duration) error {
	if deadline, limited := ctx.Deadline(); limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-min(rest, time.Until(deadline)/2)))
		defer cancel()
	}
	return n.unmap(ctx, record)
}

// CheckMayUnmap refuses a record that has rules which this process lacks the rights to remove.
func (n *Node) CheckMayUnmap(record *store.Record) error {
	if record.HostPorts == nil || record.Started.Boot != n.Now.Boot {
		return nil
	}
	if err := hostport.CheckPrivileged(); err != nil {
		return fault.Advise(fmt.Errorf("attachment %s has host ports, and %w", record.Key, err),
			"the node's next ADD or DEL removes it, and so does opencontrail gc on the node itself")
	}
	return nil
}

package attach

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// claim is an ADD's hold on its attachment and its ports.
type claim struct {
	request  contrail.Request
	node     *port.Node
	pod      *link.Namespace
	handOver HandOver

	locks    store.Locks
	ports    []*port.Port
	replaced []store.Key   // the attachments whose links these ports replace
	record   *store.Record // as it was last written
}

// take locks the attachment and the chosen ports, and removes what earlier calls
// left of them. It fails if the attachment works, or a later sandbox has a port.
func (c *claim) take(ctx context.Context, wanted []contrail.Interface) error {
	n := c.node
	var ids []string
	for _, vmi := range wanted {
		ids = append(ids, vmi.Port.ID)
	}
	earlier, err := n.Lock(ctx, &c.locks, c.request.Key, ids...)
	if err != nil {
		return err
	}
	if err := c.removeEarlier(ctx, earlier); err != nil {
		return err
	}
	if err := c.pick(wanted); err != nil {
		return err
	}
	for _, p := range c.ports {
		if err := c.handOver(ctx, n, &c.locks, c.request.Pod, p.Stored); err != nil {
			return err
		}
		if err := n.AwaitPending(ctx, p.Stored.VMI); err != nil {
			return err
		}
	}
	n.Log.Info("locked", "ports", len(c.ports))
	return nil
}

// removeEarlier removes what a killed ADD, or one from before a reboot, left under the same key.
func (c *claim) removeEarlier(ctx context.Context, earlier *store.Record) error {
	n := c.node
	if earlier.Ready && port.InPod(earlier) != port.No {
		return fault.New(fault.BadEnvironment, "CNI_CONTAINERID %s already has CNI_IFNAME %s, in %s; DEL it first",
			earlier.ContainerID, earlier.IfName, earlier.Netns)
	}
	ctx, cancel := context.WithTimeout(ctx, n.Contrail.RemovalTime())
	defer cancel()
	return n.AllowPending(n.Remove(ctx, earlier))
}

// pick chooses the ports to attach, and refuses any that this call must not take.
func (c *claim) pick(wanted []contrail.Interface) error {
	if c.request.One {
		// If the container has them all, the first explains the refusal.
		free := max(0, slices.IndexFunc(wanted, func(vmi contrail.Interface) bool {
			owner, _ := port.OwnerByName(vmi.Port.ID)
			return owner.Label.Key.ContainerID != c.request.Key.ContainerID
		}))
		wanted = wanted[free : free+1]
	}
	for _, vmi := range wanted {
		if err := c.checkOwner(vmi.Port.ID); err != nil {
			return err
		}
		p, err := c.node.NewPort(vmi, c.request.Key, c.pod)
		if err != nil {
			return err
		}
		if err := CheckFree(c.pod, vmi.IfName); err != nil {
			return err
		}
		if err := c.request.CheckGiven(p.Stored); err != nil {
			return err
		}
		p.NeedsIPv6 = vmi.IfName == c.request.Key.IfName && slices.ContainsFunc(c.request.IPs, netip.Addr.Is6)
		c.ports = append(c.ports, p)
	}
	return nil
}

// checkOwner lets a port be taken over only from another container's earlier ADD.
func (c *claim) checkOwner(vmi string) error {
	owner, err := port.OwnerByName(vmi)
	if owner.Link == "" {
		return err
	}
	other := owner.Label
	switch {
	case other.Names(c.request.Key): // this attachment's own, from before its container restarted
	case other.Key.ContainerID == c.request.Key.ContainerID:
		return fault.Advise(fault.New(fault.Unsatisfied, "the container already has VMI %s, through its attachment %s", vmi, other.Key),
			`a pod gets one interface per network that it asks for; under a meta-plugin, check "interfaces"`)
	case other.Started.After(c.node.Now):
		return fault.New(fault.Superseded, "container %s, a later sandbox of this pod, has taken VMI %s", other.Key.ContainerID, vmi)
	default:
		c.replaced = append(c.replaced, other.Key)
	}
	return nil
}

// CheckFree refuses an interface's name that the pod already uses.
func CheckFree(pod *link.Namespace, name string) error {
	if taken, err := pod.Has(name); !taken {
		return err
	}
	return fault.New(fault.BadEnvironment, "%s already has an interface named %s", pod.Path, name)
}

// writeRecord waits for the disk only if a port leaves something that outlives the machine.
func (c *claim) writeRecord(ready bool) error {
	n := c.node
	record := n.NewRecord(c.request.Key)
	record.Pod, record.Netns = c.request.Pod.String(), c.pod.Path
	record.Created, record.Ready = time.Now().UTC().Truncate(time.Second), ready
	for _, p := range c.ports {
		record.Ports = append(record.Ports, p.Stored)
	}
	if err := n.Store.Write(record, slices.ContainsFunc(record.Ports, contrail.OutlivesNode)); err != nil {
		return err
	}
	if c.record == nil {
		n.Log.Info("recorded", "path", n.Store.RecordPath(record.Key))
	}
	c.record = record
	return nil
}

// dropReplaced drops the records of the earlier sandboxes, since their DEL may never come.
func (c *claim) dropReplaced() (failures error) {
	for _, key := range c.replaced {
		failures = fault.Join(failures, c.node.DropIfReplaced(key))
	}
	return failures
}

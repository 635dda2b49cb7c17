package attach

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// claim is an ADD's hold on its attachment and its ports.
type claim struct {
	contrail.Request
	node  *port.Node
	netns *link.Namespace
	ports []*port.Port
}

// take locks the attachment and the chosen ports, and removes what earlier calls
// left of them. It fails if the attachment works, or a later sandbox has a port.
func (c *claim) take(ctx context.Context, locks *store.Locks, wanted []contrail.Interface) error {
	n := c.node
	var ids []string
	for _, vmi := range wanted {
		ids = append(ids, vmi.Port.ID, vmi.Port.VMID) // the official plugin may have filed the port under its VM
	}
	earlier, err := n.Lock(ctx, locks, c.Key, ids...)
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
		if err := official.GiveUp(n, c.Pod, p.Port); err != nil {
			return err
		}
		if err := fault.Join(n.AwaitPending(ctx, p.Port.VMID), n.AwaitPending(ctx, p.Port.ID)); err != nil {
			return fmt.Errorf("finish an earlier delete of port %s: %w", p.Port.ID, err)
		}
	}
	n.Log.Info("locked", "ports", len(c.ports))
	return nil
}

// removeEarlier removes what a killed ADD, or one from before a reboot, left under the same key.
func (c *claim) removeEarlier(ctx context.Context, ports []store.Owner) error {
	n, key := c.node, c.Key
	if !n.Store.Has(key) {
		return nil
	}
	if record, err := n.Store.Read(key); err == nil && record.Ready && port.InPod(record) {
		return fault.New(fault.BadEnvironment, "CNI_CONTAINERID %s already has CNI_IFNAME %s, in %s; DEL it first",
			key.ContainerID, key.IfName, record.Netns)
	}
	ctx, cancel := n.RemovalDeadline(ctx)
	defer cancel()
	return n.RemoveAll(ctx, key, ports)
}

// pick chooses the ports to attach, and refuses any that this call must not take.
func (c *claim) pick(wanted []contrail.Interface) error {
	if c.One { // if the container holds them all, the first explains the refusal
		free := max(slices.IndexFunc(wanted, func(vmi contrail.Interface) bool { return c.checkNotHeld(vmi.Port.ID) == nil }), 0)
		wanted = wanted[free : free+1]
	}
	for _, vmi := range wanted {
		if later, ok := c.node.LaterOwner(vmi.Port.ID); ok && later.ContainerID != c.Key.ContainerID {
			return fault.New(fault.Superseded, "container %s, a later sandbox of this pod, has taken VMI %s", later.ContainerID, vmi.Port.ID)
		}
		p, err := c.node.NewPort(vmi, c.Key, c.netns)
		if err := cmp.Or(c.checkNotHeld(vmi.Port.ID), err, checkFree(c.netns, vmi.IfName), c.CheckGiven(vmi, nil)); err != nil {
			return err
		}
		p.NeedsIPv6 = vmi.IfName == c.Key.IfName && slices.ContainsFunc(c.IPs, netip.Addr.Is6)
		c.ports = append(c.ports, p)
	}
	return nil
}

// checkNotHeld keeps a container from taking a port away from itself.
func (c *claim) checkNotHeld(vmi string) error {
	owner := c.node.Witness(vmi).Key
	if owner.ContainerID != c.Key.ContainerID {
		return nil
	}
	if linked, err := link.Exists(link.HostName(vmi)); !linked {
		return err
	}
	return fault.Advise(fault.New(fault.Unsatisfied, "the container already has VMI %s, through its attachment %s", vmi, owner),
		`a pod gets one interface per network that it asks for; under a meta-plugin, check "interfaces"`)
}

// CheckFree refuses an attachment whose interface's name the pod already uses. If the
// DEL that follows would take that interface for its own, renamed, it leaves a note.
func CheckFree(n *port.Node, key store.Key, pod *link.Namespace) error {
	err := checkFree(pod, key.IfName)
	if err == nil {
		return nil
	}
	if other, _, _ := findLost(n, key, pod.Path); other != (store.Key{}) && other != key {
		n.Store.NoteRefusal(key)
	}
	return err
}

func checkFree(pod *link.Namespace, name string) error {
	if taken, err := pod.Has(name); !taken {
		return err
	}
	return fault.New(fault.BadEnvironment, "%s already has an interface named %s", pod.Path, name)
}

// recordIntent writes the record and takes the ports over. From here on, a DEL
// can undo whatever this call does.
func (c *claim) recordIntent() error {
	n := c.node
	if err := n.Store.MarkHost(n.Now.Boot, n.Netns); err != nil {
		return err
	}
	if err := c.writeRecord(false); err != nil {
		return err
	}
	if err := n.Store.SyncRecords(); err != nil {
		return err
	}
	var previous []store.Key
	for _, p := range c.ports {
		owner, _ := n.Store.Owner(p.Port.ID)
		previous = append(previous, owner.Key)
		if err := p.TakeOver(); err != nil {
			return err
		}
	}
	n.Log.Info("recorded", "path", n.Store.RecordPath(c.Key))
	return c.dropReplaced(previous)
}

// dropReplaced drops the record of each sandbox whose ports are all ours now,
// since its DEL may never come.
func (c *claim) dropReplaced(keys []store.Key) (failures error) {
	notOurs := func(vmi string) bool {
		return !slices.ContainsFunc(c.ports, func(p *port.Port) bool { return p.Port.ID == vmi })
	}
	for _, key := range keys {
		if old, err := c.node.Store.Read(key); err == nil && key != c.Key && !slices.ContainsFunc(old.VMIs(), notOurs) {
			failures = fault.Join(failures, c.node.Store.Drop(key))
		}
	}
	return failures
}

func (c *claim) writeRecord(ready bool) error {
	n := c.node
	record := store.Record{
		Key: c.Key, Pod: c.Pod.String(), Netns: c.netns.Path, HostNetns: n.Netns, HostMounts: n.Mounts,
		Created: time.Now().UTC().Truncate(time.Second), Started: n.Now, Site: n.Site(), Ready: ready,
	}
	for _, p := range c.ports {
		record.Ports = append(record.Ports, p.Stored())
	}
	return n.Store.Write(&record)
}

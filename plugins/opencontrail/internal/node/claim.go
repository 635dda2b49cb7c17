package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Claim is an ADD in progress: it holds the locks of its key and its ports.
type Claim struct {
	Ports []*Port

	node   *Node
	pod    *link.Namespace
	locks  *state.Locks
	record state.Record
}

// MakeRoom releases what a killed ADD, or one from before a reboot, left under
// the same key. It refuses if that attachment still works.
func (n *Node) MakeRoom(ctx context.Context, key state.Key) error {
	if !n.Store.Has(key) {
		return nil
	}
	if record, err := n.Store.Read(key); err == nil && record.Ready && inPod(record, record.Ports[0]) {
		return fault.New(fault.BadEnvironment, "CNI_CONTAINERID %s already has CNI_IFNAME %s, in %s; DEL it first",
			key.ContainerID, key.IfName, record.Netns)
	}
	return n.Release(ctx, key)
}

// Claim locks the chosen ports and settles their past. It fails if a sandbox
// that was started later has one of them.
func (n *Node) Claim(ctx context.Context, request find.Request, pod *link.Namespace, choice find.Choice) (_ *Claim, err error) {
	c := &Claim{node: n, pod: pod, record: state.Record{
		Key: request.Key, Pod: request.Pod.String(), Netns: pod.Path, HostNetns: n.hostNetns, HostMounts: n.hostMounts,
		Created: time.Now().UTC().Truncate(time.Second), Started: n.now,
	}}
	if c.locks, err = n.Store.Locks(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Unlock()
		}
	}()
	if err := c.lock(ctx, choice); err != nil {
		return nil, err
	}
	if err := c.pick(choice); err != nil {
		return nil, err
	}
	for _, port := range c.Ports {
		if err := c.settle(ctx, request.Pod, port); err != nil {
			return nil, err
		}
	}
	n.Log.Info("locked", "ports", len(c.Ports))
	return c, nil
}

func (c *Claim) lock(ctx context.Context, choice find.Choice) error {
	var ids []string
	for _, vmi := range choice.Interfaces {
		ids = append(ids, vmi.Port.ID, vmi.Port.VMID) // the official plugin may have filed the port under its VM
	}
	if err := c.locks.Take(ctx, c.record.String()); err != nil {
		return err
	}
	return c.locks.Take(ctx, ids...)
}

func (c *Claim) pick(choice find.Choice) error {
	wanted := choice.Interfaces
	if choice.One { // if the container holds them all, the first explains the refusal
		free := max(slices.IndexFunc(wanted, func(vmi find.Interface) bool { return c.checkNotHeld(vmi.Port.ID) == nil }), 0)
		wanted = wanted[free : free+1]
	}
	for _, vmi := range wanted {
		if err := cmp.Or(c.checkNotHeld(vmi.Port.ID), c.checkAvailable(vmi)); err != nil {
			return err
		}
		c.Ports = append(c.Ports, &Port{Interface: vmi, claim: c, HostLink: link.HostName(vmi.Port.ID)})
	}
	return nil
}

// checkNotHeld keeps a container from taking a port away from itself.
func (c *Claim) checkNotHeld(vmi string) error {
	owner, _ := c.node.Store.Owner(vmi)
	if owner.ContainerID != c.record.ContainerID {
		return nil
	}
	if linked, err := link.Exists(link.HostName(vmi)); !linked {
		return err
	}
	return fault.Advise(fault.New(fault.Unsatisfied, "the container already has VMI %s, through its attachment %s", vmi, owner),
		`a pod gets one interface per network that it asks for; under a meta-plugin, check "interfaces"`)
}

func (c *Claim) checkAvailable(vmi find.Interface) error {
	if owner, ok := c.node.Store.Owner(vmi.Port.ID); ok {
		if record, err := c.node.Store.Read(owner); err == nil && record.Started.After(c.record.Started) {
			return fault.New(fault.Superseded, "container %s, a later sandbox of this pod, has taken VMI %s", owner.ContainerID, vmi.Port.ID)
		}
	}
	if c.node.nested() && vmi.VLAN == 0 {
		return fault.Advise(&netconf.KeyError{Key: "vif-type", Problem: "is macvlan, but VMI " + vmi.Port.ID + " has no vlan-id"},
			"check that kube-manager runs in nested mode")
	}
	if vmi.IfName == c.record.IfName {
		return nil // the caller has checked that one
	}
	if taken, err := c.pod.Has(vmi.IfName); !taken {
		return err
	}
	return fault.New(fault.BadEnvironment, "%s already has an interface named %s", c.pod.Path, vmi.IfName)
}

// settle finishes every removal of the port that is still pending, since one
// that came after our plug would cut the pod off.
func (c *Claim) settle(ctx context.Context, pod find.Pod, port *Port) error {
	n, vmi, vm := c.node, port.Port.ID, port.Port.VMID
	for _, old := range n.Official.Of(pod.VMName(n.Config.ClusterName), vm) {
		if old.ID() == vmi || old.ID() == vm {
			if err := n.disownOfficial(old); err != nil {
				return err
			}
		}
	}
	err := poll.Until(ctx, poll.Local, func() error { return fault.Join(n.pay(ctx, vm), n.pay(ctx, vmi)) })
	if err != nil {
		return fmt.Errorf("finish an earlier delete of port %s: %w", vmi, err)
	}
	return nil
}

// Record puts the intent on disk and takes the ports over. From here on, a DEL
// can undo whatever this call does.
func (c *Claim) Record() error {
	if err := c.node.Store.MarkHost(c.node.now.Boot, c.node.hostNetns); err != nil {
		return err
	}
	if err := c.node.Store.Write(c.describe()); err != nil {
		return err
	}
	if err := c.node.Store.SyncRecords(); err != nil {
		return err
	}
	for _, port := range c.Ports {
		if err := c.node.Store.Own(port.Port.ID, c.record.Key); err != nil {
			return err
		}
	}
	c.node.Log.Info("recorded", "path", c.node.Store.RecordPath(c.record.Key))
	return nil
}

// Commit completes the record. It looks at the port files last, because a
// DELETE that the agent was slow to serve removes the file along with the port.
func (c *Claim) Commit(ctx context.Context) error {
	c.record.Ready = true
	if err := c.node.Store.Write(c.describe()); err != nil {
		return err
	}
	for _, port := range c.Ports {
		for c.node.checkFile(c.record.Key, port.recorded()) != nil {
			c.node.Log.Warn("the port file was lost during the plug", "vmi", port.Port.ID)
			port.drain(ctx) // that DELETE may still be queued
			if err := port.WriteFile(); err != nil {
				return err
			}
			if err := port.Plug(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// describe brings the record up to date with the ports.
func (c *Claim) describe() *state.Record {
	c.record.Ports = nil
	for _, port := range c.Ports {
		c.record.Ports = append(c.record.Ports, port.recorded())
	}
	return &c.record
}

// Undo removes all that the call has made, even when its deadline has passed.
func (c *Claim) Undo(ctx context.Context) {
	if !c.node.Store.Has(c.record.Key) {
		return
	}
	ctx, cancel := c.node.RemovalDeadline(context.WithoutCancel(ctx))
	defer cancel()
	if err := c.node.release(ctx, c.record.Key, c.record.VMIs(), c.node.payOrOwe); err != nil {
		c.node.Log.Error("could not undo the ADD; a DEL will", "error", err)
	}
}

// Unlock ends the claim.
func (c *Claim) Unlock() { c.locks.Release() }

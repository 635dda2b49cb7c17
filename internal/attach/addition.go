package attach

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// addition is one ADD: what it holds, and how far it has come.
type addition struct {
	request   contrail.Request
	hostPorts *hostport.Request // nil if there are none
	node      *port.Node
	pod       *link.Namespace
	handOver  HandOver

	locks    store.Locks
	ports    []*port.Port
	replaced []store.Key      // the attachments whose links these ports replace
	mapped   *store.HostPorts // set once there may be rules
	ready    bool             // every port forwards
	record   *store.Record    // as it was last written
}

// lock takes the locks of the attachment and of the wanted ports, and returns the attachment's earlier record.
func (a *addition) lock(ctx context.Context, wanted []contrail.Interface) (*store.Record, error) {
	var ids []string
	for _, vmi := range wanted {
		ids = append(ids, vmi.Port.ID)
	}
	return a.node.Lock(ctx, &a.locks, a.request.Key, ids...)
}

// removeEarlier removes what a killed ADD, or one from before a reboot, left under the same key.
// It fails if that attachment works.
func (a *addition) removeEarlier(ctx context.Context, earlier *store.Record) error {
	n := a.node
	if earlier.Ready && port.InPod(earlier) != port.No {
		return fault.New(fault.BadEnvironment, "CNI_CONTAINERID %s already has CNI_IFNAME %s, in %s; DEL it first",
			earlier.ContainerID, earlier.IfName, earlier.Netns)
	}
	return n.AllowPending(n.Remove(ctx, earlier, n.Contrail.RemovalTime()))
}

// pick chooses the ports to attach, and refuses any that this call must not take.
func (a *addition) pick(wanted []contrail.Interface) error {
	if a.request.One {
		// If the container has them all, the first explains the refusal.
		free := max(0, slices.IndexFunc(wanted, func(vmi contrail.Interface) bool {
			owner, _ := port.OwnerByName(vmi.Port.ID)
			return owner.Label.Key.ContainerID != a.request.Key.ContainerID
		}))
		wanted = wanted[free : free+1]
	}
	for _, vmi := range wanted {
		if err := a.checkOwner(vmi.Port.ID); err != nil {
			return err
		}
		p, err := a.node.NewPort(vmi, a.request.Key, a.pod)
		if err != nil {
			return err
		}
		if err := CheckFree(a.pod, vmi.IfName); err != nil {
			return err
		}
		if err := a.request.CheckGiven(p.Stored); err != nil {
			return err
		}
		p.NeedsIPv6 = vmi.IfName == a.request.Key.IfName && slices.ContainsFunc(a.request.IPs, netip.Addr.Is6)
		a.ports = append(a.ports, p)
	}
	return nil
}

// checkOwner lets a port be taken over only from another container's earlier ADD.
func (a *addition) checkOwner(vmi string) error {
	owner, err := port.OwnerByName(vmi)
	if owner.Link == "" {
		return err
	}
	other := owner.Label
	switch {
	case other.Names(a.request.Key): // this attachment's own, from before its container restarted
	case other.Key.ContainerID == a.request.Key.ContainerID:
		return fault.Advise(fault.New(fault.Unsatisfied, "the container already has VMI %s, through its attachment %s", vmi, other.Key),
			`a pod gets one interface per network that it asks for; under a meta-plugin, check "interfaces"`)
	case other.Started.After(a.node.Now):
		return fault.New(fault.Superseded, "container %s, a later sandbox of this pod, has taken VMI %s", other.Key.ContainerID, vmi)
	default:
		a.replaced = append(a.replaced, other.Key)
	}
	return nil
}

// finishEarlierDeletes returns once each pending delete that could cut the pod off later is done, or left to this ADD.
func (a *addition) finishEarlierDeletes(ctx context.Context) error {
	for _, p := range a.ports {
		if err := a.handOver(ctx, a.node, &a.locks, a.request.Pod, p.Stored); err != nil {
			return err
		}
		if err := p.AwaitPending(ctx); err != nil {
			return err
		}
	}
	a.node.Log.Info("locked", "ports", len(a.ports))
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
func (a *addition) writeRecord() error {
	n := a.node
	record := n.NewRecord(a.request.Key)
	record.Pod, record.Netns = a.request.Pod.String(), a.pod.Path
	record.Created, record.Ready = time.Now().UTC().Truncate(time.Second), a.ready
	record.HostPorts = a.mapped
	for _, p := range a.ports {
		record.Ports = append(record.Ports, p.Stored)
	}
	if err := n.Store.Write(record, slices.ContainsFunc(record.Ports, contrail.OutlivesNode)); err != nil {
		return err
	}
	if a.record == nil {
		n.Log.Info("recorded", "path", n.Store.RecordPath(record.Key))
	}
	a.record = record
	return nil
}

// findDomains is for a container outside Kubernetes. A pod's search domains are the cluster's.
func (a *addition) findDomains(ctx context.Context) {
	if a.request.Pod.InKubernetes() {
		return
	}
	for _, p := range a.ports {
		p.FindDomains(ctx)
	}
}

// dropReplaced drops the records of the earlier sandboxes, since their DEL may never come.
func (a *addition) dropReplaced(ctx context.Context) (failures error) {
	for _, key := range a.replaced {
		failures = fault.Join(failures, a.node.DropIfReplaced(ctx, key))
	}
	return failures
}

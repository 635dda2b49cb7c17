package port

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Health compares one port with its record. Each error says how a party differs.
type Health struct {
	store.Port
	Kernel, File, Agent error
	// These say why it is not known whether the port is active, and what the pod's
	// end of the link is like. Neither is a difference.
	Unseen, PodUnseen error
	// Bridged means that the pod has handed its MAC and addresses to a virtual
	// machine, so that only the link itself is checked.
	Bridged bool
}

// Err is every difference, or nil.
func (h Health) Err() error { return fault.Join(h.Kernel, h.File, h.Agent) }

// Amend adjusts what is expected of the kernel, for what later plugins have changed.
type Amend func(*link.Expected)

// Inspect changes nothing.
func (n *Node) Inspect(ctx context.Context, record *store.Record, amend Amend) (all []Health) {
	n = n.at(n.siteOf(record))
	for _, port := range record.Ports {
		health := n.Examine(ctx, record.Netns, port, amend, n.checkAgent(ctx, port))
		if health.File = n.kind.checkFile(record.Key, port); !record.Ready {
			health.Kernel = fault.Join(errors.New("the ADD has not finished"), health.Kernel)
		}
		all = append(all, health)
	}
	return all
}

// Examine adds the kernel's word on a port to the agent's and, if both are good, introspect's.
func (n *Node) Examine(ctx context.Context, netns string, port store.Port, amend Amend, agent error) Health {
	health := Health{Port: port, Agent: agent}
	health.checkKernel(netns, amend)
	if health.Err() == nil {
		health.Agent, health.Unseen = n.CheckActive(ctx, port.VMI)
	}
	return health
}

// Busy reports whether another call is at work on an attachment.
func (n *Node) Busy(ctx context.Context, key store.Key) bool {
	locks, err := n.Locks(false)
	if err != nil {
		return false
	}
	defer locks.Release()
	return errors.Is(locks.Take(ctx, key.String()), store.ErrBusy)
}

// checkKernel has only the host's end to go by where it cannot enter the pod: without
// CAP_SYS_ADMIN, or where the runtime's path leads nowhere or to another namespace.
func (h *Health) checkKernel(netns string, amend Amend) {
	pod, err := link.OpenNamespace(netns)
	if err == nil {
		defer pod.Close()
		err = pod.CheckHolds(h.HostLink)
	}
	if err != nil {
		if h.Kernel = link.VerifyHostEnd(h.HostLink); h.Kernel == nil {
			h.PodUnseen = fmt.Errorf("the pod's namespace cannot be entered from here: %w", err)
		}
		return
	}
	if h.Bridged = pod.Bridged(h.HostLink, h.IfName); h.Bridged {
		h.Kernel = link.VerifyHostEnd(h.HostLink)
		return
	}
	want := link.Expected{HostName: h.HostLink, PodName: h.IfName, MAC: h.MAC, Addresses: h.Prefixes(), Routes: slices.Clone(h.Routes)}
	amend(&want)
	h.Kernel = pod.Verify(want)
}

func (n *Node) checkAgent(ctx context.Context, port store.Port) error {
	held, err := n.Agent.Port(ctx, port.VMI)
	if err != nil {
		return n.ExplainMissing(ctx, err, port.VMI)
	}
	return compareRecorded(port, held)
}

func compareRecorded(port store.Port, held vrouter.PortState) error {
	want := vrouter.Port{VMID: port.VM}
	want.MAC, _ = net.ParseMAC(port.MAC)
	if port.VLAN == 0 {
		want.LinkName = port.HostLink
	}
	want.IPv4, want.IPv6 = port.Addrs()
	if held.IPv4.IsValid() && !want.IPv4.IsValid() || held.IPv6.IsValid() && !want.IPv6.IsValid() {
		reported, _ := contrail.ReportedAddresses(held)
		return fmt.Errorf("the agent has the addresses %s for the port, and the pod was given %s",
			store.Port{Addresses: reported}.Prefixes(), port.Prefixes())
	}
	return CompareHeld(want, held)
}

// CompareHeld skips whatever one side leaves unset.
func CompareHeld(want vrouter.Port, held vrouter.PortState) error {
	differs := func(a, b netip.Addr) bool { return a.IsValid() && b.IsValid() && a != b }
	switch {
	case want.LinkName != "" && held.LinkName != want.LinkName:
		return fmt.Errorf("%w under the link %.40q instead of %s", errDiffers, held.LinkName, want.LinkName)
	case want.MAC != nil && !bytes.Equal(held.MAC, want.MAC):
		return fmt.Errorf("%w with MAC %s instead of %s", errDiffers, held.MAC, want.MAC)
	case held.VMID != want.VMID:
		return fmt.Errorf("%w for VM %.40q instead of %s", errDiffers, held.VMID, want.VMID)
	case differs(held.IPv4, want.IPv4):
		return fmt.Errorf("%w with address %s instead of %s", errDiffers, held.IPv4, want.IPv4)
	case differs(held.IPv6, want.IPv6):
		return fmt.Errorf("%w with address %s instead of %s", errDiffers, held.IPv6, want.IPv6)
	}
	return nil
}

// CheckActive asks introspect, since the port API answers 200 for an inactive port too.
func (n *Node) CheckActive(ctx context.Context, vmi string) (inactive, unseen error) {
	if unread := n.noIntrospect.Load(); unread != nil {
		return nil, *unread
	}
	activity, err := n.Activity(ctx, vmi)
	if errors.Is(err, contrail.ErrNoIntrospect) {
		n.noIntrospect.Store(&err)
	}
	if err != nil || activity.Active {
		return nil, err
	}
	for i, reason := range activity.Reasons {
		activity.Reasons[i] = fmt.Sprintf("%.40q%s", reason, meanings[reason])
	}
	return fmt.Errorf("the agent says that port %s is inactive: %s", vmi, cmp.Or(strings.Join(activity.Reasons, ", "), "it gives no reason")), nil
}

// meanings explain introspect's reasons.
var meanings = map[string]string{
	"vn-null":       " (it has no config)",
	"vrf-null":      " (it has no routing instance)",
	"no-dev":        " (its link does not exist)",
	"os-state-down": " (its link has no carrier)",
	"admin-down":    " (the VMI is disabled)",
	"vn-admin-down": " (its network is disabled)",
}

// ExplainMissing words the agent's "not found" for a port that it should have.
func (n *Node) ExplainMissing(ctx context.Context, err error, id string) error {
	if !errors.Is(err, vrouter.ErrNotFound) {
		return err
	}
	inactive, _ := n.CheckActive(ctx, id)
	return fault.Join(fmt.Errorf("the agent at %s does not have port %s, or has no config for it", n.Agent.Address(), id), inactive)
}

// InUse reports whether a record's ports, whose host links exist, may still have a pod.
func (n *Node) InUse(record *store.Record) bool { return n.at(n.siteOf(record)).kind.inUse(record) }

// InPod reports whether any of a record's links may still be in its namespace. In doubt, one is.
func InPod(record *store.Record) bool {
	return slices.ContainsFunc(record.Ports, func(port store.Port) bool {
		present, err := link.LeadsTo(record.Netns, port.HostLink, port.IfName)
		return present || err != nil && !errors.Is(err, link.ErrNoNamespace)
	})
}

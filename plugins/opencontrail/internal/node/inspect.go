package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/official"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Health compares one port with its record. Each error says how a party differs.
type Health struct {
	state.Port
	Kernel, File, Agent error
}

// Err is every difference, or nil.
func (h Health) Err() error { return fault.Join(h.Kernel, h.File, h.Agent) }

// Amend adjusts what is expected of the kernel, for what later plugins have changed.
type Amend func(*link.Expected)

// Inspect changes nothing.
func (n *Node) Inspect(ctx context.Context, record *state.Record, amend Amend) []Health {
	var all []Health
	for _, port := range record.Ports {
		health := Health{port, checkKernel(record.Netns, port, amend), n.checkFile(record.Key, port), n.checkAgent(ctx, port)}
		if !record.Ready {
			health.Kernel = fault.Join(errors.New("the ADD has not finished"), health.Kernel)
		}
		all = append(all, health)
	}
	return all
}

// Busy reports whether another call is at work on an attachment.
func (n *Node) Busy(ctx context.Context, key state.Key) bool {
	locks, err := n.Store.TryLocks()
	if err != nil {
		return false
	}
	defer locks.Release()
	return errors.Is(locks.Take(ctx, key.String()), state.ErrBusy)
}

// InspectOfficial is Inspect for a port of the official plugin.
func (n *Node) InspectOfficial(ctx context.Context, port official.Port, amend Amend) Health {
	described, err := n.describeOfficial(ctx, port)
	return Health{Port: described, Kernel: checkKernel(port.Netns, described, amend), Agent: err}
}

func checkKernel(netns string, port state.Port, amend Amend) error {
	pod, err := link.OpenNamespace(netns)
	if err != nil {
		return err
	}
	defer pod.Close()
	want := link.Expected{
		HostName: port.HostLink, PodName: port.IfName, MAC: port.MAC, Addresses: port.Prefixes(), Routes: slices.Clone(port.Routes),
	}
	amend(&want)
	return pod.Verify(want)
}

func (n *Node) checkFile(key state.Key, port state.Port) error {
	if port.VLAN != 0 {
		return nil
	}
	path := n.Files.Path(port.VMI)
	file, err := n.Files.Read(port.VMI)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("port file %s is missing, so the agent would lose the port at its next restart", path)
	case err != nil:
		return fmt.Errorf("the port file is unreadable: %w", err)
	case file.Owner != key.String():
		return fmt.Errorf("port file %s belongs to %.300q", path, file.Owner)
	case file.LinkName != port.HostLink || port.MAC != "" && file.MAC.String() != port.MAC:
		return fmt.Errorf("port file %s has link %.40q and MAC %s instead of %s and %s", path, file.LinkName, file.MAC, port.HostLink, port.MAC)
	}
	return nil
}

func (n *Node) checkAgent(ctx context.Context, port state.Port) error {
	held, err := n.Agent.Port(ctx, port.VMI)
	if err != nil {
		return explainMissing(err, port.VMI)
	}
	want := vrouter.Port{VMID: port.VM}
	want.MAC, _ = net.ParseMAC(port.MAC)
	if port.VLAN == 0 {
		want.LinkName = port.HostLink
	}
	for _, prefix := range port.Prefixes() {
		if prefix.Addr().Is4() {
			want.IPv4 = prefix.Addr()
		} else {
			want.IPv6 = prefix.Addr()
		}
	}
	if held.IPv4.IsValid() && !want.IPv4.IsValid() || held.IPv6.IsValid() && !want.IPv6.IsValid() {
		reported, _ := find.ReportedAddresses(held)
		return fmt.Errorf("the agent has the addresses %s for the port, and the pod was given %s",
			state.Port{Addresses: reported}.Prefixes(), port.Prefixes())
	}
	return compareHeld(want, held)
}

func explainMissing(err error, id string) error {
	if missing, ok := errors.AsType[*vrouter.Error](err); ok && errors.Is(err, vrouter.ErrNotFound) {
		return fmt.Errorf("the agent at %s does not have port %s, or has no config for it", missing.Address, id)
	}
	return err
}

// inPod reports whether a port's link may still be in the record's namespace.
// In doubt, it is.
func inPod(record *state.Record, port state.Port) bool {
	pod, err := link.OpenNamespace(record.Netns)
	if err != nil {
		return !errors.Is(err, link.ErrNoNamespace)
	}
	defer pod.Close()
	present, err := pod.Has(port.IfName)
	return present || err != nil
}

package node

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/official"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// OfficialPorts finds what the official plugin attached to a container: all of
// it, or one interface. Without the pod's identity it reads every file, of a
// folder that empties as those pods are replaced.
func (n *Node) OfficialPorts(request find.Request, one bool) []official.Port {
	entries := n.Official.Entries()
	if pod := request.Pod; pod.UID != "" && pod.Name != "" && pod.Namespace != "" {
		// Under any cluster name: that plugin took it from a file on disk, which this call's config may not repeat.
		entries = slices.DeleteFunc(entries, func(name string) bool { return name != pod.UID && !strings.HasSuffix(name, pod.VMName("")) })
	}
	ports := n.Official.Of(entries...)
	return slices.DeleteFunc(ports, func(p official.Port) bool {
		return p.ContainerID != request.Key.ContainerID || one && p.IfName != request.Key.IfName
	})
}

// ReleaseOfficial is Release for a container that the official plugin attached.
func (n *Node) ReleaseOfficial(ctx context.Context, request find.Request, one bool) error {
	var failures error
	// Such a file does not say whose port it was, and the agent cannot replay it either.
	for _, path := range n.Official.Torn(request.Pod.VMName(n.Config.ClusterName), request.Pod.UID) {
		n.Log.Warn("removing an unreadable file of the official plugin", "path", path)
		failures = fault.Join(failures, n.Official.Remove(path, n.Config.MetaPlugin))
	}
	for _, port := range n.OfficialPorts(request, one) {
		failures = fault.Join(failures, n.releaseOfficial(ctx, port))
	}
	return failures
}

func (n *Node) releaseOfficial(ctx context.Context, port official.Port) error {
	locks, err := n.Store.Locks()
	if err != nil {
		return err
	}
	defer locks.Release()
	busy := locks.Take(ctx, port.ID())
	if busy != nil && !errors.Is(busy, state.ErrBusy) {
		return busy
	}
	if _, err := os.Lstat(port.Path); err != nil {
		return nil // a new sandbox took the port over while we waited
	}
	// Even without the lock: the file and the link are no new sandbox's.
	if err := n.disownOfficial(port); err != nil || busy != nil {
		return err
	}
	return n.payOrOwe(ctx, port.ID())
}

// disownOfficial turns a port of the official plugin into a debt of ours.
func (n *Node) disownOfficial(port official.Port) error {
	if err := n.Store.OweOfficial(port.ID(), port.VM, port.HostLink()); err != nil {
		return err
	}
	if err := link.Remove(port.HostLink()); err != nil {
		return err
	}
	n.Log.Info("took a port from the official plugin", "path", port.Path)
	return n.Official.Remove(port.Path, n.Config.MetaPlugin)
}

// describeOfficial makes up the record that such a port lacks. Its MAC and
// IPv4 address come from the agent, since the file has neither.
func (n *Node) describeOfficial(ctx context.Context, port official.Port) (state.Port, error) {
	described := state.Port{VMI: port.VMI, VM: port.VM, Network: port.Network, IfName: port.IfName, HostLink: port.HostLink()}
	get := n.Agent.Port
	if port.VMI == "" {
		get = n.Agent.VMPort
	}
	held, err := get(ctx, port.ID())
	if err != nil {
		return described, explainMissing(err, port.ID())
	}
	described.VMI, described.MAC = held.ID, held.MAC.String()
	addresses, err := find.ReportedAddresses(held)
	for _, address := range addresses {
		if address.Prefix.Addr().Is4() { // it configures no IPv6
			described.Addresses = append(described.Addresses, address)
			described.Routes = address.Routes(port.IfName == "eth0")
		}
	}
	if !port.Nested() {
		err = fault.Join(err, compareHeld(vrouter.Port{VMID: port.VM, LinkName: port.HostIfName}, held))
	}
	return described, err
}

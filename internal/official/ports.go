package official

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

func dirOf(n *port.Node) dir { return dir(n.Config.OfficialDir) }

// Files lists every port that the official plugin has on the node.
func Files(n *port.Node) []File { return dirOf(n).read(dirOf(n).entries()...) }

// FilesOf finds what the official plugin attached to a container: all of it, or
// one interface. Without the pod's identity it reads every file, of a folder that
// empties as those pods are replaced.
func FilesOf(n *port.Node, request contrail.Request) []File {
	entries := dirOf(n).entries()
	if pod := request.Pod; pod.UID != "" && pod.Name != "" && pod.Namespace != "" {
		// Under any cluster name: that plugin took it from a file on disk, which this call's config may not repeat.
		entries = slices.DeleteFunc(entries, func(name string) bool { return name != pod.UID && !strings.HasSuffix(name, pod.VMName("")) })
	}
	return slices.DeleteFunc(dirOf(n).read(entries...), func(f File) bool {
		return f.ContainerID != request.Key.ContainerID || request.One && f.IfName != request.Key.IfName
	})
}

// Remove is DEL for a container that the official plugin attached.
func Remove(ctx context.Context, n *port.Node, request contrail.Request) (failures error) {
	// Such a file does not say whose port it was, and the agent cannot replay it either.
	for _, path := range dirOf(n).torn(request.Pod.VMName(n.Config.ClusterName), request.Pod.UID) {
		n.Log.Warn("removing an unreadable file of the official plugin", "path", path)
		failures = fault.Join(failures, dirOf(n).remove(path, n.Config.MetaPlugin))
	}
	for _, file := range FilesOf(n, request) {
		failures = fault.Join(failures, remove(ctx, n, file))
	}
	return failures
}

func remove(ctx context.Context, n *port.Node, file File) error {
	locks, err := n.Locks(true)
	if err != nil {
		return err
	}
	defer locks.Release()
	busy := locks.Take(ctx, file.id())
	if busy != nil && !errors.Is(busy, store.ErrBusy) {
		return busy
	}
	if _, err := os.Lstat(file.Path); err != nil {
		return nil // a new sandbox took the port over while we waited
	}
	// Even without the lock: the file and the link are no new sandbox's.
	owner, err := markPending(n, file)
	if err != nil || busy != nil {
		return err
	}
	return n.RemoveAll(ctx, store.Key{}, []store.Owner{owner})
}

// GiveUp turns the official plugin's hold on a locked port, if it has one, into a pending delete.
func GiveUp(n *port.Node, pod contrail.Pod, wanted vrouter.Port) (failures error) {
	for _, file := range dirOf(n).read(pod.VMName(n.Config.ClusterName), wanted.VMID) {
		if file.id() == wanted.ID || file.id() == wanted.VMID {
			_, err := markPending(n, file)
			failures = fault.Join(failures, err)
		}
	}
	return failures
}

// markPending also removes the link and the file, whose names only this package knows.
func markPending(n *port.Node, file File) (store.Owner, error) {
	owner := store.Owner{VMI: file.id(), Site: n.Site(), OfficialVM: file.VM, OfficialLink: file.hostLink()}
	if err := n.Store.MarkPending(owner); err != nil {
		return owner, err
	}
	if err := link.Remove(file.hostLink()); err != nil {
		return owner, err
	}
	n.Log.Info("took a port from the official plugin", "path", file.Path)
	return owner, dirOf(n).remove(file.Path, n.Config.MetaPlugin)
}

// Inspect compares such a port with the record that it lacks. Its MAC and IPv4
// address come from the agent, since the file has neither.
func Inspect(ctx context.Context, n *port.Node, file File, amend port.Amend) port.Health {
	described := store.Port{VMI: file.VMI, VM: file.VM, Network: file.Network, IfName: file.IfName, HostLink: file.hostLink()}
	get := n.Agent.Port
	if file.VMI == "" {
		get = n.Agent.VMPort
	}
	held, err := get(ctx, file.id())
	if err != nil {
		return n.Examine(ctx, file.Netns, described, amend, n.ExplainMissing(ctx, err, file.id()))
	}
	described.VMI, described.MAC = held.ID, held.MAC.String()
	addresses, err := contrail.ReportedAddresses(held)
	for _, address := range addresses {
		if address.Prefix.Addr().Is4() { // it configures no IPv6
			described.Addresses = append(described.Addresses, address)
			described.Routes = address.Routes(file.IfName == "eth0")
		}
	}
	if !file.nested() {
		err = fault.Join(err, port.CompareHeld(vrouter.Port{VMID: file.VM, LinkName: file.HostIfName}, held))
	}
	return n.Examine(ctx, file.Netns, described, amend, err)
}

package port

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"reflect"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Running is a port whose ADD has finished and whose pod is still there. Nothing
// here touches its link.
type Running struct {
	*Node // as its ADD saw it
	store.Port
	Record *store.Record
}

// RunningPorts leaves out the ports that are stale, being removed, or another's.
func (n *Node) RunningPorts(record *store.Record) (ports []Running) {
	if !record.Ready || record.Started.Boot != n.Now.Boot {
		return nil
	}
	for _, port := range record.Ports {
		r := Running{n.at(n.siteOf(record)), port, record}
		linked, _ := link.Exists(port.HostLink)
		_, pending := n.Store.Pending(port.VMI)
		if linked && !pending && n.Keeps(r.owner()) {
			ports = append(ports, r)
		}
	}
	return ports
}

func (r Running) owner() store.Owner {
	return store.Owner{VMI: r.VMI, Key: r.Record.Key, Started: r.Record.Started, Site: r.Site()}
}

// Mendable reports whether this node plugs the port. In nested mode the controller does.
func (r Running) Mendable() bool { return r.VLAN == 0 }

// CheckFile says how the port file differs from the one that ADD wrote.
func (r Running) CheckFile() error {
	if err := r.kind.checkFile(r.Record.Key, r.Port); err != nil || r.Plug == nil || !r.Mendable() {
		return err
	}
	if file, err := r.Files.Read(r.VMI); err != nil || !reflect.DeepEqual(file, r.posted(*r.Plug)) {
		return fmt.Errorf("port file %s is not what ADD wrote", r.Files.Path(r.VMI))
	}
	return nil
}

// CheckAgent says how the agent's port differs from the record. If the agent lacks
// the port, or its config, the error is vrouter.ErrNotFound.
func (r Running) CheckAgent(ctx context.Context) error {
	held, err := r.Agent.Port(ctx, r.VMI)
	if err != nil {
		return err
	}
	return compareRecorded(r.Port, held)
}

// HasConfig reports whether the agent is known to have the port's config.
func (r Running) HasConfig(ctx context.Context) bool {
	plug, err := r.plug(ctx)
	return err == nil && r.Contrail.HasConfig(ctx, plug.VMKey, r.VMI)
}

// Posted is the port as ADD posted it, and wrote it in its file.
func (r Running) Posted(ctx context.Context) (vrouter.Port, error) {
	plug, err := r.plug(ctx)
	return r.posted(plug), err
}

// Unplug deletes the port from the agent.
func (r Running) Unplug(ctx context.Context) error { return r.kind.unplug(ctx, r.owner()) }

// plug works out what a record of the first release does not say.
func (r Running) plug(ctx context.Context) (store.Plug, error) {
	if r.Plug != nil {
		return *r.Plug, nil
	}
	plug, err := r.GuessPlug(ctx, r.Record.Pod, r.Port)
	if file, _ := r.Files.Read(r.VMI); file.ID == r.VMI && vrouter.IsUUID(file.NetworkID) {
		plug.NetworkID, plug.ProjectID = file.NetworkID, file.ProjectID
	}
	// The agent wants some uuid here, and only logs a wrong one.
	plug.NetworkID = cmp.Or(plug.NetworkID, r.VMI)
	return plug, err
}

func (r Running) posted(plug store.Plug) vrouter.Port {
	port := vrouter.Port{
		ID: r.VMI, VMID: r.VM, NetworkID: plug.NetworkID, ProjectID: plug.ProjectID, LinkName: r.HostLink, Type: plug.Type, Owner: r.Record.String(),
	}
	port.MAC, _ = net.ParseMAC(r.MAC)
	if plug.Type == vrouter.VMPort { // the agent source leaves the addresses to the agent
		port.IPv4, port.IPv6 = r.Addrs()
	}
	return port
}

package official

import (
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

func dirOf(n *port.Node) dir { return dir(n.Config.OfficialDir) }

// All returns a record for each port that the official plugin has on the node.
func All(n *port.Node) []*store.Record { return records(n, dirOf(n).read(dirOf(n).entries()...)) }

// RecordsOf is All for one container.
func RecordsOf(n *port.Node, request contrail.Request) []*store.Record {
	return records(n, filesOf(n, request))
}

func records(n *port.Node, files []file) (all []*store.Record) {
	for _, f := range files {
		all = append(all, f.record(n))
	}
	return all
}

// record is the one that the port would have, if it were ours. It lacks the MAC and the addresses.
func (f file) record(n *port.Node) *store.Record {
	p := store.Port{VMI: f.id(), VM: f.VM, Network: f.Network, IfName: f.IfName, HostLink: f.hostLink(), Plug: store.Plug{ThroughVM: true}}
	if f.nested() {
		p.VLAN = unknownVLAN
	}
	return &store.Record{
		Key:   store.Key{ContainerID: f.ContainerID, IfName: f.IfName},
		Pod:   f.pod(),
		Netns: f.Netns, Site: store.SiteOf(n.Config), Ready: true, Ports: []store.Port{p},
	}
}

// unknownVLAN marks a nested port, whose file does not give the tag.
const unknownVLAN = -1

// Complete fills in a port's MAC, addresses and routes from what the agent holds, since the official plugin's file lacks them.
func Complete(p store.Port, held vrouter.PortState) store.Port {
	p.VMI, p.MAC, p.Unused = held.ID, held.MAC.String(), held.IPv6 // the official plugin configures no IPv6
	addresses, _ := contrail.ReportedAddresses(held)
	for _, address := range addresses {
		if address.Prefix.Addr().Is4() {
			p.Addresses, p.Routes = []link.Address{address}, address.Routes(p.IfName == "eth0")
		}
	}
	return p
}

// filesOf finds what the official plugin attached to a container: all of it, or
// one interface. Without the pod's identity it has to read every file. That cost
// passes, since the folder empties as the official plugin's pods are replaced.
func filesOf(n *port.Node, request contrail.Request) []file {
	entries := dirOf(n).entries()
	if pod := request.Pod; pod.UID != "" && pod.Name != "" && pod.Namespace != "" {
		entries = only(entries, pod, pod.UID)
	}
	return slices.DeleteFunc(dirOf(n).read(entries...), func(f file) bool {
		return f.ContainerID != request.Key.ContainerID || request.One && f.IfName != request.Key.IfName
	})
}

// only keeps the entries that are named after a pod's VM, by its uuid or in any cluster.
func only(entries []string, pod contrail.Pod, vm string) []string {
	return slices.DeleteFunc(entries, func(name string) bool { return name != vm && !strings.HasSuffix(name, pod.VMName("")) })
}

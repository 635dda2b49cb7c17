package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// attached is a port as its record has it. Nothing has been compared.
type attached struct {
	node    *port.Node
	record  *store.Record
	port    store.Port
	running bool
}

// listAttached includes the official plugin's ports, and passes over a record that cannot be read.
func listAttached(nodes []*port.Node) (all []attached) {
	for _, n := range nodes {
		for record := range n.Store.Records() {
			for _, p := range record.Ports {
				all = append(all, attached{n, record, p, n.IsRunning(record, p)})
			}
		}
	}
	for _, record := range official.All(nodes[0]) {
		end, _ := link.Named(record.Ports[0].HostLink)
		all = append(all, attached{nodes[0], record, record.Ports[0], end.Name != ""})
	}
	return all
}

// current keeps one sandbox of each pod, and one owner of each VMI: one that runs, and of those the latest.
// Outside Kubernetes it keeps every container that runs, even if they share a name.
// It puts a pod's first interface before its others.
func current(all []attached) []attached {
	byVMI, byPod := foremost{}, foremost{}
	for _, a := range all {
		byVMI.offer(a.port.VMI, a)
		byPod.offer(a.record.Pod, a)
	}
	kept := slices.DeleteFunc(all, func(a attached) bool {
		return byVMI[a.port.VMI].outranks(a) || byPod[a.record.Pod].takesNameFrom(a)
	})
	sort.Slice(kept, func(i, j int) bool {
		a, b := kept[i].port, kept[j].port
		return cmp.Or(cmp.Compare(a.IfName, b.IfName), cmp.Compare(a.VMI, b.VMI)) < 0
	})
	return kept
}

// foremost has, for each name, the port that outranks the others of that name.
type foremost map[string]attached

func (f foremost) offer(name string, a attached) {
	if first, taken := f[name]; !taken || a.outranks(first) {
		f[name] = a
	}
}

func (a attached) outranks(other attached) bool {
	if a.running != other.running {
		return a.running
	}
	return a.record.Started.After(other.record.Started)
}

// takesNameFrom compares two ports whose records have the same Pod.
func (a attached) takesNameFrom(other attached) bool {
	switch {
	case a.record.Pod == "", a.record.ContainerID == other.record.ContainerID:
		return false
	case other.running && !store.InKubernetes(a.record.Pod):
		return false
	}
	return a.outranks(other)
}

// completed remembers the official plugin's ports, by VMI, with what only the agent knows of them.
type completed map[string]store.Port

// list returns the node's current ports, with their addresses.
func (c completed) list(ctx context.Context, nodes []*port.Node) []attached {
	all := current(listAttached(nodes))
	for i, a := range all {
		if !a.port.Plug.ThroughVM {
			continue
		}
		if _, known := c[a.port.VMI]; !known {
			held, err := a.node.Contrail.Held(ctx, a.port)
			if errors.Is(err, vrouter.ErrUnreachable) {
				break // the next question to the agent reports that
			} else if err != nil {
				continue
			}
			c[a.port.VMI] = official.Complete(a.port, held)
		}
		all[i].port = c[a.port.VMI]
	}
	return all
}

func flowPorts(all []attached) (ports []*flows.Port) {
	for _, a := range all {
		p := &flows.Port{
			Running: a.running,
			Pod:     ownerName(a.record.Pod, a.record.ContainerID), ContainerID: a.record.ContainerID,
			IfName: a.port.IfName, VMI: a.port.VMI, Network: a.port.Network, Addresses: a.port.Prefixes(),
		}
		for _, route := range a.port.Routes {
			p.Routes = append(p.Routes, route.To)
		}
		ports = append(ports, p)
	}
	return ports
}

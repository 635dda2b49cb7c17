package diagnose

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
		keys, _ := n.Store.Keys()
		for _, key := range keys {
			record, err := n.Store.Read(key)
			if err != nil {
				continue
			}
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
// It puts a pod's first interface before its others.
func current(all []attached) []attached {
	kept := slices.DeleteFunc(slices.Clone(all), func(a attached) bool {
		return slices.ContainsFunc(all, func(b attached) bool { return b.replaces(a) })
	})
	slices.SortStableFunc(kept, func(a, b attached) int { return cmp.Compare(a.port.IfName, b.port.IfName) })
	return kept
}

func (a attached) replaces(other attached) bool {
	samePod := a.record.Pod != "" && a.record.Pod == other.record.Pod && a.record.ContainerID != other.record.ContainerID
	switch {
	case !samePod && a.port.VMI != other.port.VMI:
		return false
	case a.running != other.running:
		return a.running
	}
	return a.record.Started.After(other.record.Started)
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

package attach

import (
	"slices"
	"sort"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// keepDefaultRoute is for a container that has left one of its networks. A default
// route that it now lacks goes through the earliest of those that it is still on.
func keepDefaultRoute(n *port.Node, left *store.Record, netns string) error {
	if !slices.ContainsFunc(left.Ports, contrail.IsPrimary) {
		return nil
	}
	pod, err := link.OpenNamespace(netns)
	if err != nil {
		return nil // the container has ended
	}
	defer pod.Close()
	if !pod.HasVeth() { // it has no other network, so the attachments need not be listed
		return nil
	}
	records, failures := recordsOf(n, left.ContainerID)
	pod.YieldsDefault = slices.ContainsFunc(records, func(r *store.Record) bool { return r.Relay() != nil })
	for _, record := range records {
		for _, p := range record.Ports {
			if n.IsRunning(record, p) && pod.CheckHolds(p.HostLink) == nil {
				podLink, err := pod.Link(p.IfName)
				if err == nil {
					podLink.SendLimit = p.SendLimit
					_, err = podLink.AddRoutes(p.DefaultRoutes())
				}
				failures = fault.Join(failures, err)
			}
		}
	}
	return failures
}

// recordsOf lists a container's attachments, the earliest first.
func recordsOf(n *port.Node, containerID string) (records []*store.Record, err error) {
	keys, err := n.Store.Keys()
	for _, key := range keys {
		if key.ContainerID != containerID {
			continue
		}
		if record, err := n.Store.Read(key); err == nil {
			records = append(records, record)
		}
	}
	sort.Slice(records, func(i, j int) bool { return records[j].Started.After(records[i].Started) })
	return records, err
}

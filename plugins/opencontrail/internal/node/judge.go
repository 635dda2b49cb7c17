package node

import (
	"slices"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Judge says why an attachment should go, or returns "". It is called with the
// attachment's locks held, so no ADD of it is in progress.
type Judge func(key state.Key, ports []string) string

// Dead is the Judge that takes only what is provably dead.
func (n *Node) Dead(key state.Key, ports []string) string {
	record, err := n.Store.Read(key)
	thisBoot := err == nil && record.Started.Boot == n.now.Boot
	reason := "another sandbox has taken its port"
	for _, vmi := range ports {
		if n.Store.OwnedByOther(vmi, key) {
			continue
		}
		linked, linkErr := link.Exists(link.HostName(vmi))
		if linked && err == nil && record.Ports[0].VLAN != 0 {
			// Unlike a veth, a VLAN link outlives the pod's namespace. That is known
			// by its path, which means something only among the runtime's mounts.
			linked = record.HostMounts != n.hostMounts || slices.ContainsFunc(record.Ports, func(port state.Port) bool { return inPod(record, port) })
		}
		if linked || linkErr != nil {
			return ""
		}
		reason = "its link is gone"
	}
	switch {
	case n.Blind() || thisBoot && record.HostNetns != n.hostNetns:
		return ""
	case err != nil:
		return "its record is unreadable, and it has no link"
	case !thisBoot:
		return "it is from before the last reboot"
	}
	return reason
}

// Unlisted is the Judge for a runtime that names the attachments it still has.
func (n *Node) Unlisted(valid []state.Key) Judge {
	listed := make(map[state.Key]bool, len(valid))
	for _, key := range valid {
		listed[key] = true
	}
	return func(key state.Key, _ []string) string {
		// The list cannot know of an ADD that was started after this call.
		if record, err := n.Store.Read(key); listed[key] || err == nil && record.Started.After(n.now) {
			return ""
		}
		return "the runtime does not list it"
	}
}

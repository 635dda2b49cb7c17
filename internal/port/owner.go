package port

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Three witnesses say whose a port is. Each outlives a loss that the others do
// not, and is seen by configs that the others are not:
//
//	the host link's label   by every config
//	the port file           by those with that "dir"
//	the store's owner       by those with that "state-dir"

// label is the owner as the host link has it, and then the state folder that has
// its record. What does not fit is left out.
func label(owner store.Owner, stateDir string) string {
	text := fmt.Sprintf("%s %s %d %d", owner.VMI, owner.Started.Boot, owner.Started.Ticks, owner.Started.PID)
	for _, more := range []string{owner.Key.String(), stateDir} {
		if len(text+" "+more) > link.MaxLabel {
			break
		}
		text += " " + more
	}
	return text
}

// ParseLabel reads the owner in a host link's label.
func ParseLabel(text string) (owner store.Owner, ok bool) {
	var key string
	fields, _ := fmt.Sscan(text, &owner.VMI, &owner.Started.Boot, &owner.Started.Ticks, &owner.Started.PID, &key)
	owner.Key, _ = store.ParseKey(key)
	return owner, fields >= 4
}

// Labelled is a port as its host link's label has it. What did not fit there is empty.
type Labelled struct {
	store.Owner
	StateDir string
}

// AllLabelled lists the ports that have a host link, whichever config made them.
func AllLabelled() (ports []Labelled, err error) {
	labels, err := link.Labels()
	for _, text := range labels {
		if owner, ok := ParseLabel(text); ok && vrouter.IsUUID(owner.VMI) {
			port := Labelled{Owner: owner}
			if _, dir, ok := strings.Cut(text, " /"); ok {
				port.StateDir = "/" + dir
			}
			ports = append(ports, port)
		}
	}
	return ports, err
}

// StateDirs lists the state folders that the host links name.
func StateDirs() (dirs []string, err error) {
	ports, err := AllLabelled()
	for _, port := range ports {
		if port.StateDir != "" {
			dirs = append(dirs, port.StateDir)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(dirs))), err
}

func labelOf(vmi string) (store.Owner, bool) { return ParseLabel(link.Label(link.HostName(vmi))) }

// Witness returns the owner that a port's file names, or else the one in the store.
func (n *Node) Witness(vmi string) store.Owner {
	owner, _ := n.Store.Owner(vmi)
	file, _ := n.at(owner.Site).Files.Read(vmi)
	if key, ok := store.ParseKey(file.Owner); ok && key != owner.Key {
		return store.Owner{VMI: vmi, Key: key}
	}
	return owner
}

// Taken reports whether a port that was owner's has gone to another attachment.
// A runtime may delete a pod's old sandbox long after the new one is up.
func (n *Node) Taken(owner store.Owner) bool {
	// Whatever its key: a restarted container has the same one.
	if labelled, ok := labelOf(owner.VMI); ok && labelled.Started != owner.Started && !owner.Started.After(labelled.Started) {
		return true
	}
	if file, _ := n.at(owner.Site).Files.Read(owner.VMI); file.Owner != "" {
		return file.Owner != owner.Key.String()
	}
	stored, _ := n.Store.Owner(owner.VMI)
	return stored.Key != owner.Key && n.Store.Has(stored.Key)
}

// Keeps is the reverse of Taken, for a caller that looks after a pod. While the link
// is the one that its ADD made, a port file that names another is only wrong.
func (n *Node) Keeps(owner store.Owner) bool {
	labelled, ok := labelOf(owner.VMI)
	return ok && labelled.Started == owner.Started || !n.Taken(owner)
}

// LaterOwner returns the attachment that has a port, if its ADD was started after this call.
func (n *Node) LaterOwner(vmi string) (store.Key, bool) {
	if labelled, _ := labelOf(vmi); labelled.Started.After(n.Now) {
		return labelled.Key, true
	}
	stored, _ := n.Store.Owner(vmi)
	record, err := n.Store.Read(stored.Key)
	return stored.Key, err == nil && record.Started.After(n.Now)
}

// PortsOf lists an attachment's ports from its record or, if that is unreadable, by a Search.
func (n *Node) PortsOf(key store.Key) ([]store.Owner, error) {
	record, err := n.Store.Read(key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		n.Log.Warn("searching for the ports of an unreadable record", "error", err)
		return n.Search(func(other store.Key) bool { return other == key })
	}
	var ports []store.Owner
	for _, port := range record.Ports {
		ports = append(ports, store.Owner{VMI: port.VMI, Key: key, Started: record.Started, Site: n.siteOf(record)})
	}
	return ports, nil
}

// Search asks every witness on the node for the ports of the attachments that match.
func (n *Node) Search(match func(store.Key) bool) ([]store.Owner, error) {
	owned, ownedErr := n.Store.OwnedPorts()
	pending, pendingErr := n.Store.PendingPorts()
	files, filesErr := n.Files.List()
	labelled, labelsErr := AllLabelled()
	var found []store.Owner
	seen := map[string]bool{}
	add := func(owner store.Owner, ok bool) {
		if ok && !seen[owner.VMI] && owner.Key != (store.Key{}) && match(owner.Key) {
			found, seen[owner.VMI] = append(found, owner), true
		}
	}
	for _, vmi := range owned {
		add(n.Store.Owner(vmi))
	}
	for _, vmi := range pending {
		add(n.Store.Pending(vmi))
	}
	for _, port := range labelled {
		port.Key = cmp.Or(port.Key, n.Witness(port.VMI).Key)
		add(port.Owner, true)
	}
	for _, vmi := range files {
		add(n.Witness(vmi), true)
	}
	return found, fault.Join(ownedErr, pendingErr, filesErr, labelsErr)
}

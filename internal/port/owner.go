package port

import (
	"slices"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
)

// Owner says whose a port is. The host link's label alone decides that. Where there
// is no link, the port is nobody's, and no pod can be hurt.
type Owner struct {
	Link  string      // the host link's name; empty if there is none
	Label store.Label // zero if the link's ADD was killed before it could label it
}

// OwnerByName reads the link that has the name which ADD gives it.
func OwnerByName(vmi string) (Owner, error) { return ownerOfLink(link.HostName(vmi)) }

func ownerOfLink(name string) (Owner, error) {
	end, err := link.Named(name)
	return Owner{Link: end.Name, Label: store.ParseLabel(end.Label)}, err
}

// OwnerOf also finds a link that someone has renamed, for which it has to list them all.
func (n *Node) OwnerOf(vmi string) (Owner, error) {
	if owner, err := OwnerByName(vmi); owner.Link != "" || err != nil {
		return owner, err
	}
	listed, err := n.Owners()
	i := slices.IndexFunc(listed, func(o Owner) bool { return o.Label.VMI == vmi })
	if i < 0 {
		return Owner{}, err
	}
	return ownerOfLink(listed[i].Link) // it may have gone since it was listed
}

// listOwners lists the ports that have a labelled link.
func listOwners() ([]Owner, error) {
	ends, err := link.Labelled()
	var owners []Owner
	for _, end := range ends {
		if label := store.ParseLabel(end.Label); label.VMI != "" {
			owners = append(owners, Owner{Link: end.Name, Label: label})
		}
	}
	return owners, err
}

// IsAnothers reports whether another ADD than the record's has the port. A runtime may delete
// a pod's old sandbox long after the new one is up, and a restarted container keeps its key.
func (n *Node) IsAnothers(owner Owner, record *store.Record) bool {
	switch {
	case owner.Link == "":
		return false
	case owner.Label.VMI == "":
		return record.Started.Boot != n.Now.Boot // no link outlasts a boot, so an earlier boot's ADD did not make it
	}
	return owner.Label.Started != record.Started
}

// IsRunning reports whether a port's ADD has finished, it still has its link, and no DEL has begun.
func (n *Node) IsRunning(record *store.Record, p store.Port) bool {
	owner, _ := n.OwnerOf(p.VMI)
	return record.Ready && owner.Link != "" && !n.IsAnothers(owner, record) && !n.IsLeaving(record, p)
}

// IsLeaving reports whether a port's removal has begun, though its attachment still has a record.
func (n *Node) IsLeaving(record *store.Record, p store.Port) bool {
	pending, err := n.Store.Pending(p.VMI)
	return err == nil && pending.Started == record.Started
}

// StateDirs lists the state folders that the host links name.
func StateDirs() ([]string, error) {
	owners, err := listOwners()
	var dirs []string
	for _, owner := range owners {
		if owner.Label.StateDir != "" {
			dirs = append(dirs, owner.Label.StateDir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs), err
}

// HasRecordOf reports whether this state folder has the record, or the pending delete, that a label names.
func (n *Node) HasRecordOf(label store.Label) bool {
	if n.Store.Has(label.Key) {
		return true
	}
	keys, _ := n.Store.Keys() // the label's key may be shortened
	// The pending delete is looked for last, since a DEL may turn the record into it meanwhile.
	_, pending := n.Store.PendingFor(label.VMI)
	return pending || slices.ContainsFunc(keys, label.Names)
}

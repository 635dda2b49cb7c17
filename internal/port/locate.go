package port

import (
	"context"
	"slices"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
)

// LabelOf finds an attachment's link without its record. The namespace at the path netns may be gone.
func (n *Node) LabelOf(key store.Key, netns string) (store.Label, bool) {
	// The usual caller is a repeated DEL, which should not have to list all links. A veth
	// that is not seen here ends with its namespace, and gc then removes the port.
	if n.Config.VIFType == netconf.Veth && !link.MayBeAttached(netns, key.IfName) {
		return store.Label{}, false
	}
	owners, _ := n.Owners()
	i := slices.IndexFunc(owners, func(o Owner) bool { return o.Label.Names(key) })
	if i < 0 {
		return store.Label{}, false
	}
	return owners[i].Label, true
}

// FolderOf returns the state folder that has an attachment's record, migrated, or else
// the node's folder. "state-dir" may have changed since ADD. Then the link's label says which folder
// ADD used. Failing that, it tries named, the folder in the config that the runtime has kept from that ADD.
func (n *Node) FolderOf(ctx context.Context, key store.Key, netns string, named store.Store) store.Store {
	if n.Store.Has(key) {
		return n.Store
	}
	label, _ := n.LabelOf(key, netns)
	folder := store.Store(label.StateDir)
	if folder == "" || !folder.Has(key) {
		if !named.Has(key) || !n.hasTraceOf(key) {
			return n.Store
		}
		folder = named
	}
	_ = n.In(string(folder)).Migrate(ctx) // if this fails, so does reading the record
	return folder
}

// hasTraceOf reports whether a link or a port file names an attachment. A record alone proves
// nothing: a pod can write one in a volume, and its attachment definition can name that folder.
func (n *Node) hasTraceOf(key store.Key) bool {
	return slices.ContainsFunc(n.Configs(), func(config *netconf.Config) bool {
		record, _ := n.At(store.SiteOf(config)).Recover(key)
		return len(record.Ports) > 0
	})
}

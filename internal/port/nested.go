package port

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// nested is a macvlan on a VLAN, for a node that is itself a VM on Contrail. The
// agent is the hypervisor's and gets the sub-interface from the controller, so it
// is only ever read, and there are no port files.
type nested struct{ *Node }

func (nested) accept(vmi *contrail.Interface) error {
	if vmi.VLAN != 0 {
		return nil
	}
	return fault.Advise(&netconf.KeyError{Key: "vif-type", Problem: "is macvlan, but VMI " + vmi.Port.ID + " has no vlan-id"},
		"check that kube-manager runs in nested mode")
}

func (nested) plug(ctx context.Context, p *Port) error {
	return poll.Until(ctx, poll.Local, func() error { return p.resolve(ctx, vrouter.Port{VMID: p.Port.VMID}) })
}

// inUse looks for the pod, since a VLAN link outlives its namespace. That is known
// by its path, which means something only among the runtime's mounts. Their inode
// is given out again once they are gone, so the path's folder has to be there too.
func (n nested) inUse(record *store.Record) bool {
	_, noFolder := os.Stat(filepath.Dir(record.Netns))
	return record.HostMounts != n.Mounts || noFolder != nil && !strings.HasPrefix(record.Netns, "/proc/") || InPod(record)
}

func (nested) prepare(context.Context, *Port) error      { return nil }
func (nested) unplug(context.Context, store.Owner) error { return nil }
func (nested) checkFile(store.Key, store.Port) error     { return nil }
func (n nested) folders() []string                       { return []string{n.Config.StateDir} }

package port

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// nested is a macvlan on a VLAN, for a node that is itself a VM on Contrail. The
// agent is the hypervisor's and gets the sub-interface from the controller, so it
// is only ever read, and there are no port files.
type nested struct {
	mounts uint64 // the inode of this process's mount namespace
	parent string // the link that carries the VLANs
}

func (nested) accept(vmi *contrail.Interface) error {
	if vmi.VLAN != 0 {
		return nil
	}
	return fault.Advise(&netconf.KeyError{Key: "vif-type", Problem: "is macvlan, but VMI " + vmi.Port.ID + " has no vlan-id"},
		"check that kube-manager runs in nested mode")
}

// hasPod looks into the pod's namespace, since a VLAN link outlives that. The namespace's path is
// valid only in the mount namespace that ADD ran in. The kernel reuses the inode of a mount
// namespace that has ended, so the same inode is not enough: the path's folder has to exist too.
func (n nested) hasPod(record *store.Record) Answer {
	_, noFolder := os.Stat(filepath.Dir(record.Netns))
	if record.HostMounts != n.mounts || noFolder != nil && !strings.HasPrefix(record.Netns, "/proc/") {
		return Unknown
	}
	return InPod(record)
}

// InPod says whether any of a record's links is still in its namespace.
func InPod(record *store.Record) Answer {
	answer := No
	for _, p := range record.Ports {
		present, err := link.LeadsTo(record.Netns, p.HostLink, p.IfName)
		if present {
			return Yes
		}
		if err != nil && !errors.Is(err, link.ErrNoNamespace) {
			answer = Unknown
		}
	}
	return answer
}

func (nested) checkFile(vrouter.Port) (FileState, error) { return FileIntact, nil }
func (nested) writeFile(vrouter.Port) error              { return nil }
func (nested) removeFile(string) error                   { return nil }
func (nested) post(context.Context, vrouter.Port) error  { return nil }
func (nested) unplug(context.Context, store.Port) error  { return nil }
func (nested) folders() []string                         { return nil }

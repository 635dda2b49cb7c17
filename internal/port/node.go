// Package port handles one port on this node: its link, its file, and its place
// in the agent. Only the holder of a port's lock changes it.
package port

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Node is this machine, as one call sees it.
type Node struct {
	*contrail.Contrail
	Store store.Store
	Files vrouter.PortDir

	Now           store.Stamp // when this call was started
	Netns, Mounts uint64      // inodes of the namespaces that this process is in

	kind         kind
	noIntrospect *atomic.Pointer[error] // spares a look at many ports a timeout for each
	diskTime     time.Duration          // spent in OnDisk
	diskDone     time.Time
}

// kind is what differs between a veth and nested mode.
type kind interface {
	// accept refuses an interface that this kind of link cannot serve.
	accept(*contrail.Interface) error
	prepare(context.Context, *Port) error
	plug(context.Context, *Port) error
	unplug(context.Context, store.Owner) error
	checkFile(store.Key, store.Port) error
	// inUse reports whether a port whose host link exists may still have a pod.
	inUse(*store.Record) bool
	folders() []string
}

// New changes nothing.
func New(config *netconf.Config, log *slog.Logger) (*Node, error) {
	now, err := store.ProcessStamp()
	netns, netErr := link.HostID()
	mounts, mountsErr := mountsID()
	n := Node{Store: store.Store(config.StateDir), Now: now, Netns: netns, Mounts: mounts}
	return n.with(config, log), fault.Join(err, netErr, mountsErr)
}

func (n Node) with(config *netconf.Config, log *slog.Logger) *Node {
	n.Contrail, n.Files, n.noIntrospect = contrail.New(config, log), vrouter.PortDir(config.Dir), new(atomic.Pointer[error])
	n.kind = veth{&n}
	if config.VIFType == netconf.Macvlan {
		n.kind = nested{&n}
	}
	return &n
}

// Site says where this config's ports are.
func (n *Node) Site() *store.Site {
	c := n.Config
	return &store.Site{Agent: c.VRouter, Introspect: c.Introspect, API: c.APIServer, Dir: c.Dir, VIFType: c.VIFType}
}

// at is the node as an earlier ADD saw it, whatever the config says now.
func (n *Node) at(site *store.Site) *Node {
	if site == nil || reflect.DeepEqual(site, n.Site()) {
		return n
	}
	c := *n.Config
	c.VRouter, c.Introspect, c.APIServer, c.Dir, c.VIFType = site.Agent, site.Introspect, site.API, site.Dir, site.VIFType
	return n.with(&c, n.Log)
}

// siteOf falls back on this config for a record of the first release, which has no site.
func (n *Node) siteOf(record *store.Record) *store.Site {
	if record.Site != nil {
		return record.Site
	}
	site := n.Site()
	if site.VIFType = netconf.Veth; record.Ports[0].VLAN != 0 {
		site.VIFType = netconf.Macvlan
	}
	return site
}

// Locks returns an empty set of locks, whose Take either waits for other holders or does not.
func (n *Node) Locks(wait bool) (*store.Locks, error) { return n.Store.Locks(n.Config.Dir, wait) }

// mountsID identifies this process's mount namespace, until the next boot.
func mountsID() (uint64, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat("/proc/self/ns/mnt", &stat); err != nil {
		return 0, fmt.Errorf("identify this process's mount namespace: %w", err)
	}
	return stat.Ino, nil
}

// OnDisk runs a step that waits for the disk, which no deadline can cut short.
func (n *Node) OnDisk(step func() error) error {
	start := time.Now()
	defer func() { n.diskTime, n.diskDone = n.diskTime+time.Since(start), time.Now() }()
	return step()
}

// BlameDisk corrects the error of a call whose disk took more time than it left to Contrail.
func (n *Node) BlameDisk(ctx context.Context, err error) error {
	deadline, _ := ctx.Deadline()
	if fault.CodeOf(err) != fault.TryLater || n.diskTime < max(deadline.Sub(n.diskDone), n.Config.Timeout/10) {
		return err
	}
	return fault.Advise(fault.New(fault.IO, "the disk is slow: writing in %q took %v of the call's %v",
		n.kind.folders(), n.diskTime.Round(time.Millisecond), n.Config.Timeout), "look at that disk's load and health")
}

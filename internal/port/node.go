// Package port handles one port on this node: its link, its file, and its place
// in the agent. Only the holder of a port's lock changes it.
package port

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"syscall"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Node is this machine, as one call or one pass sees it.
type Node struct {
	Config   *netconf.Config
	Log      *slog.Logger
	Contrail *contrail.Contrail
	Store    store.Store
	Files    vrouter.PortDir

	Now           store.Stamp // when this process was started
	Netns, Mounts uint64      // inodes of the namespaces that it is in

	// Owners lists every port that has a labelled link, whichever config made it. It asks the kernel once.
	Owners func() ([]Owner, error)

	kind      kind
	installed func() []*netconf.Config
}

// kind is what differs between a veth and nested mode.
type kind interface {
	// accept refuses an interface that this kind of link cannot serve.
	accept(*contrail.Interface) error
	checkFile(want vrouter.Port) (FileState, error)
	writeFile(vrouter.Port) error
	removeFile(vmi string) error
	post(context.Context, vrouter.Port) error
	unplug(context.Context, store.Port) error
	// hasPod says whether a port whose host link exists still has a pod.
	hasPod(*store.Record) Answer
	folders() []string
	sizes() (Sizes, error)
}

// Answer is yes, no or unknown.
type Answer int

// The answers.
const (
	Unknown Answer = iota
	Yes
	No
)

// New changes nothing. It calls installed, for the node's other configs, only when
// a port has no record to say which config made it.
func New(config *netconf.Config, installed func() []*netconf.Config, log *slog.Logger) (*Node, error) {
	now, err := store.ProcessStamp()
	netns, netErr := link.HostID()
	mounts, mountsErr := mountsID()
	n := Node{Now: now, Netns: netns, Mounts: mounts, Owners: sync.OnceValues(listOwners), installed: sync.OnceValue(installed)}
	return n.with(contrail.New(config, log)), fault.Join(err, netErr, mountsErr)
}

func (n Node) with(cluster *contrail.Contrail) *Node {
	n.Config, n.Log, n.Contrail = cluster.Config, cluster.Log, cluster
	n.Store, n.Files = store.Store(n.Config.StateDir), vrouter.PortDir(n.Config.Dir)
	n.kind = veth{files: n.Files, contrail: cluster}
	if n.Config.VIFType == netconf.Macvlan {
		n.kind = nested{mounts: n.Mounts, parent: n.Config.ParentInterface}
	}
	return &n
}

// At is the node as an earlier ADD saw it, whatever the config says now.
func (n *Node) At(site store.Site) *Node { return n.with(n.Contrail.At(site)) }

// In is the node with another state folder.
func (n *Node) In(stateDir string) *Node {
	config := *n.Config
	config.StateDir = stateDir
	return n.with(contrail.New(&config, n.Log))
}

// Logging is the node with another log.
func (n *Node) Logging(log *slog.Logger) *Node { return n.with(contrail.New(n.Config, log)) }

// NewRecord begins the record of an ADD that this process makes.
func (n *Node) NewRecord(key store.Key) *store.Record {
	return &store.Record{Key: key, HostNetns: n.Netns, HostMounts: n.Mounts, Started: n.Now, Site: store.SiteOf(n.Config)}
}

// HasLinksOf says whether this process is in the network namespace that has a
// record's host links. From any other, they look gone.
func (n *Node) HasLinksOf(record *store.Record) Answer {
	switch {
	case record.Started.Boot != n.Now.Boot || record.HostNetns == 0:
		return Unknown
	case record.HostNetns == n.Netns:
		return Yes
	}
	return No
}

// HasPod says whether a record's ports, whose host links exist, still have a pod.
func (n *Node) HasPod(record *store.Record) Answer { return n.At(record.Site).kind.hasPod(record) }

// mountsID identifies this process's mount namespace, until the next boot.
func mountsID() (uint64, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat("/proc/self/ns/mnt", &stat); err != nil {
		return 0, fmt.Errorf("identify this process's mount namespace: %w", err)
	}
	return stat.Ino, nil
}

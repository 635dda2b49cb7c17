// Package node changes and inspects what a node holds for its pods: records,
// links, port files and the agent's ports.
//
// Two rules keep it short. A port has one owner, and only the holder of its
// lock acts on it. And a port is removed in one way only: it becomes a debt,
// and paying the debt takes nothing but the port's uuid. So DEL, a failed ADD,
// GC and the sweep after a reboot all run the same code, and any of them
// finishes what another was killed in the middle of.
package node

import (
	"fmt"
	"log/slog"
	"sync"
	"syscall"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/find"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/official"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/state"
)

// Node is this machine, as one call sees it.
type Node struct {
	*find.Contrail
	Store    state.Store
	Files    vrouter.PortDir
	Official official.Dir

	now                   state.Stamp
	hostNetns, hostMounts uint64 // inodes of the namespaces that this process is in
}

// New changes nothing.
func New(config *netconf.Config, log *slog.Logger) (*Node, error) {
	now, err := state.ProcessStamp()
	if err != nil {
		return nil, err
	}
	hostNetns, netErr := namespaceID("net")
	hostMounts, mountsErr := namespaceID("mnt")
	return &Node{
		Contrail: find.NewContrail(config, log),
		Store:    state.Store(config.StateDir),
		Files:    vrouter.PortDir(config.Dir),
		Official: official.Dir(config.OfficialDir),

		now:        now,
		hostNetns:  hostNetns,
		hostMounts: hostMounts,
	}, fault.Join(netErr, mountsErr)
}

// namespaceID identifies one of this process's namespaces, until the next boot.
func namespaceID(kind string) (uint64, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat("/proc/thread-self/ns/"+kind, &stat); err != nil {
		return 0, fmt.Errorf("identify this process's %s namespace: %w", kind, err)
	}
	return stat.Ino, nil
}

// Together runs steps that each wait for something else: the kernel, the disk or a server.
func Together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var group sync.WaitGroup
	for i, step := range steps {
		group.Go(func() { errs[i] = step() })
	}
	group.Wait()
	return fault.Join(errs...)
}

// Blind reports whether this process runs outside the host's network namespace,
// as in a debug container. From there, every link would look gone.
func (n *Node) Blind() bool { return n.Store.HostIsElsewhere(n.now.Boot, n.hostNetns) }

// nested reports whether the agent is the hypervisor's. It gets a sub-interface
// from the controller, so it is only ever read, and there are no port files.
func (n *Node) nested() bool { return n.Config.VIFType == netconf.Macvlan }

package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// recorded is what the state folder had when a pass began.
type recorded struct {
	ports   map[string]bool // by VMI
	corrupt bool            // at least one record cannot be read
}

// removeUnrecorded removes the ports of which only a file is left, in the port
// folder of each config that has this state folder.
func (g *GC) removeUnrecorded(ctx context.Context, known recorded) (failures error) {
	var dirs []string
	for _, config := range g.Node.Configs() {
		if config.StateDir != g.Node.Config.StateDir || slices.Contains(dirs, config.Dir) {
			continue
		}
		dirs = append(dirs, config.Dir)
		at := g.Node.At(store.SiteOf(config))
		ids, err := at.Files.List()
		failures = fault.Join(failures, err)
		for _, vmi := range shuffled(ids) {
			if !known.ports[vmi] && isLeftOver(at, vmi) {
				g.removeFile(ctx, at, vmi, known.corrupt)
			}
		}
	}
	return failures
}

// isLeftOver reports whether a port has neither a link nor a pending delete, and a file that may be ours.
func isLeftOver(n *port.Node, vmi string) bool {
	// We know a file by its link's name, since one that the agent wrote for a late POST names no owner.
	if file, err := n.Files.Read(vmi); err == nil && file.LinkName != link.HostName(vmi) {
		return false
	}
	owner, err := n.OwnerOf(vmi)
	_, pending := n.Store.PendingFor(vmi)
	return err == nil && owner.Link == "" && !pending
}

// removeFile removes a port of which only a file is left, if that port is shown to be ours.
//
// A power cut can empty both a record and its port files. So if a record is corrupt, a file that is
// not JSON is removed too, since the agent can make no use of it. Its port is not unplugged, since
// that may be another program's.
func (g *GC) removeFile(ctx context.Context, n *port.Node, vmi string, besideCorruptRecord bool) {
	g.handle(ctx, Finding{Kind: StalePort, Name: vmi}, func(locks *store.Locks, found *Finding) error {
		if err := locks.Take(ctx, vmi); err != nil || !isLeftOver(n, vmi) {
			return err
		}
		file, unread := n.Files.Read(vmi)
		switch {
		case errors.Is(unread, fs.ErrNotExist): // it is half-written, or has just gone
			return g.change(func() error { return n.Files.Remove(vmi) })
		case unread == nil || g.isOurs(ctx, n, vmi):
			key, _ := store.ParseKey(file.Owner)
			record := n.RecoverPort(vmi, key)
			if !contrail.CanDelete(record.Site.Into(n.Config), vmi) {
				g.undecided = true // it is left to a config that names its servers
				return nil
			}
			found.Reason = "it has neither a record nor a link"
			return g.change(func() error { return g.remove(ctx, *found, record) })
		case besideCorruptRecord && n.Files.IsTorn(vmi):
			found.Reason = "its file is unreadable, and it has no link"
			return g.change(func() error { return n.Files.Remove(vmi) })
		}
		return nil
	})
}

// isOurs reports whether a port whose file is unreadable is ours, by its uuid or by its link's name in the agent.
func (g *GC) isOurs(ctx context.Context, n *port.Node, vmi string) bool {
	ours := contrail.IsOurs(vmi)
	_ = g.silences.ask(contrail.ServersOf(store.SiteOf(n.Config), vmi), func() error {
		held, err := n.Contrail.Agent.Port(ctx, vmi)
		ours = ours || held.LinkName == link.HostName(vmi)
		return err
	}, nil)
	return ours
}

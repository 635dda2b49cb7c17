package port

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// veth is a port whose host end this node's agent is given.
//
// The agent keeps a deleted port's entry for some seconds. A POST in that time
// revives the entry without its config, and no further POST mends it: the port
// is wedged. A wedged port looks just like one that a busy agent has yet to
// resolve, so the only evidence is what was there before the POST.
type veth struct{ *Node }

const (
	// Linger is the longest that a deleted entry is expected to stay. 5.9 s was seen.
	Linger = 10 * time.Second
	// firstPatience is how long a port may stay unresolved before it is looked into.
	firstPatience = 500 * time.Millisecond
)

func (veth) accept(vmi *contrail.Interface) error { vmi.VLAN = 0; return nil }
func (veth) inUse(*store.Record) bool             { return true } // a veth dies with its pod
func (v veth) folders() []string                  { return []string{v.Config.StateDir, v.Config.Dir} }

// prepare writes the port file, and sees to it that the POST will not wedge the port.
func (v veth) prepare(ctx context.Context, p *Port) error {
	var entry vrouter.Activity
	var unread error
	if err := poll.Together(p.writeFile, func() error { entry, unread = v.Activity(ctx, p.Port.ID); return nil }); err != nil {
		return err
	}
	dying := entry.Unconfigured()
	if contrail.IsStandalone(p.Port.ID) {
		// Its config is new and follows the POST, which ends a wedge. But an entry
		// that has the config already still has its DELETE queued.
		dying = unread == nil && !entry.Unconfigured() && v.Store.UnpluggedWithin(p.Port.ID, Linger)
	}
	if dying {
		v.Log.Info("waiting for an earlier entry to leave the agent", "vmi", p.Port.ID)
		return v.startOver(ctx, p, 0)
	}
	if p.mayWedge = unread == nil; errors.Is(unread, contrail.ErrNoIntrospect) {
		v.Log.Info("cannot look for an earlier entry", "reason", unread)
		p.mayWedge = v.Store.UnpluggedWithin(p.Port.ID, Linger)
	}
	return nil
}

// plug gives the host link to the agent, and waits until the port is resolved.
// A port that is only slow is posted again, which is harmless, and never deleted.
func (v veth) plug(ctx context.Context, p *Port) error {
	for patience := firstPatience; ; patience *= 2 {
		err := v.post(ctx, p, patience)
		// A DELETE that the agent serves late takes the port file along with the port.
		fileErr := v.checkFile(p.Owner.Key, p.Stored())
		switch {
		case ctx.Err() != nil:
			return err
		case errors.Is(err, errUnresolved) && fileErr == nil && (!p.mayWedge || !v.HasConfig(ctx, p.VMKey, p.Port.ID)):
			continue
		case !errors.Is(err, errUnresolved) && !errors.Is(err, errDiffers): // the agent never updates a port that it holds
			return err
		}
		v.Log.Warn("plugging again", "vmi", p.Port.ID, "reason", err)
		if overErr := v.startOver(ctx, p, patience/2); overErr != nil && ctx.Err() == nil {
			return overErr
		} else if overErr != nil {
			return err
		}
	}
}

// post is one round of plug.
func (v veth) post(ctx context.Context, p *Port, patience time.Duration) error {
	var posted time.Time
	return poll.Until(ctx, poll.Soon, func() error {
		if posted.IsZero() {
			if err := v.Agent.AddPort(ctx, p.Port); err != nil {
				return err
			}
			posted = time.Now()
			v.Log.Info("posted", "vmi", p.Port.ID, "portFile", v.Files.Path(p.Port.ID))
		}
		overdue := time.Since(posted) > patience // before the request, so that a slow reply does not count
		err := p.resolve(ctx, p.Port)
		if overdue && errors.Is(err, vrouter.ErrNotFound) {
			return errUnresolved
		}
		return err
	})
}

// startOver unplugs the port, and waits until its entry has left the agent or,
// where that cannot be seen, for the given pause.
func (v veth) startOver(ctx context.Context, p *Port, pause time.Duration) error {
	if err := poll.Until(ctx, poll.Local, func() error { return v.unplug(ctx, p.Owner) }); err != nil {
		return err
	}
	lingering, cancel := context.WithTimeout(ctx, Linger)
	defer cancel()
	var unread error
	_ = poll.Until(lingering, poll.Local, func() error {
		if _, unread = v.Activity(ctx, p.Port.ID); unread == nil {
			return fault.New(fault.TryLater, "the entry lingers")
		}
		return nil
	})
	if p.mayWedge = !errors.Is(unread, vrouter.ErrNotFound); p.mayWedge && poll.Sleep(ctx, pause) != nil {
		return fault.Advise(fault.New(fault.TryLater, "the agent at %s did not let go of an earlier entry of port %s within %v",
			v.Agent.Address(), p.Port.ID, v.Config.Timeout), "restart the vRouter agent if this persists")
	}
	return p.writeFile() // the DELETE took it
}

func (v veth) unplug(ctx context.Context, owner store.Owner) error {
	defer v.Store.NoteUnplug(owner.VMI)
	return v.Unplug(ctx, owner)
}

func (v veth) checkFile(key store.Key, port store.Port) error {
	path := v.Files.Path(port.VMI)
	file, err := v.Files.Read(port.VMI)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("port file %s is missing, so the agent would lose the port at its next restart", path)
	case err != nil:
		return fmt.Errorf("the port file is unreadable: %w", err)
	case file.Owner != key.String():
		return fmt.Errorf("port file %s belongs to %.300q", path, file.Owner)
	case file.LinkName != port.HostLink || port.MAC != "" && file.MAC.String() != port.MAC:
		return fmt.Errorf("port file %s has link %.40q and MAC %s instead of %s and %s", path, file.LinkName, file.MAC, port.HostLink, port.MAC)
	}
	return nil
}

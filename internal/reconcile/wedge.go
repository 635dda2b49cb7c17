package reconcile

import (
	"context"
	"errors"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// The agent keeps a deleted port's entry for some seconds. A POST in that time revives
// the entry without its config, and no further POST mends it: the port is wedged. A wedged
// port looks just like one that a busy agent has yet to resolve, however long one waits.
// So time is no evidence of a wedge. The evidence is on the disk, where any process can see it:
//
//   - The port's file. The agent removes it at a DELETE, and at the next POST writes one that is not ours.
//   - That file's time, if it is later than the record's.
//   - The note of a DELETE, from store.NoteUnplug. Nobody posts while the entry may still be there.

// entry is what introspect shows of a port.
type entry struct {
	exists   port.Answer
	activity vrouter.Activity
}

// existence says whether the agent has an entry, given the error of reading it.
func existence(unread error) port.Answer {
	switch {
	case unread == nil:
		return port.Yes
	case errors.Is(unread, vrouter.ErrNotFound):
		return port.No
	}
	return port.Unknown
}

// Evidence is what can be seen of the requests that the agent has had for a port.
type Evidence struct {
	file      port.FileState
	rewritten bool // someone has written the file since we did, if only with the same content
	entry     entry
}

func (e Evidence) showsWedge() bool {
	if e.file == port.FileReposted {
		return e.entry.exists != port.No
	}
	return (e.file == port.FileAltered || e.rewritten) && e.entry.activity.Unconfigured()
}

// Way clears the way for a port's POST, for ADD and repair alike. It may unplug
// the port, so it is only for one that carries no running pod's traffic.
type Way struct {
	Node *port.Node
	Key  store.Key
	Port store.Port
	// The caller makes these two changes, under its locks.
	Unplug, WriteFile func(context.Context) error
}

// Look gathers the Evidence, for a caller that has no Inspection of the port.
func (w Way) Look(ctx context.Context) Evidence {
	file, _ := w.Node.CheckFile(w.Key, w.Port)
	return Evidence{file: file, entry: w.readEntry(ctx)}
}

// Clear returns once the port has its file, and a POST would neither wedge it nor find it wedged.
// The file comes last, since a port that has one counts as plugged.
func (w Way) Clear(ctx context.Context, found Evidence) error {
	if found.showsWedge() {
		return w.StartOver(ctx)
	}
	if found.file == port.FileGone && found.entry.exists == port.Yes {
		store.NoteUnplug(w.Port.VMI)
	}
	if err := w.awaitDeparture(ctx, found.entry); err != nil || found.file == port.FileIntact {
		return err
	}
	return w.WriteFile(ctx)
}

// StartOver unplugs the port, waits for its entry to leave the agent, and writes its file again.
func (w Way) StartOver(ctx context.Context) error {
	if err := w.Unplug(ctx); err != nil {
		return err
	}
	if err := w.awaitDeparture(ctx, w.readEntry(ctx)); err != nil {
		return err
	}
	return w.WriteFile(ctx)
}

// awaitDeparture waits, after a DELETE, for as long as introspect shows the deleted
// entry. Without introspect, it waits out the longest that one is expected to stay.
func (w Way) awaitDeparture(ctx context.Context, last entry) error {
	n, vmi := w.Node, w.Port.VMI
	if last.exists == port.No || !store.MayLinger(vmi) {
		return nil
	}
	n.Log.Info("waiting for an earlier entry to leave the agent", "vmi", vmi)
	return poll.Until(ctx, poll.Local, func() error {
		if last.exists == port.Yes {
			if now := w.readEntry(ctx); now.exists != port.Unknown {
				last = now
			}
		}
		if last.exists == port.No || !last.activity.Unconfigured() && !store.MayLinger(vmi) {
			return nil
		}
		return fault.Advise(fault.New(fault.TryLater, "the agent at %s has not let go of an earlier entry of port %s", n.Contrail.Agent.Address(), vmi),
			"restart the vRouter agent if this persists")
	})
}

func (w Way) readEntry(ctx context.Context) entry {
	activity, unread := w.Node.Contrail.Activity(ctx, w.Port.VMI)
	return entry{exists: existence(unread), activity: activity}
}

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
// So the evidence is the port's file, which shows whether a DELETE has come.

// entry is what introspect shows of a port.
type entry struct {
	exists   port.Answer
	activity vrouter.Activity
}

func existence(unread error) port.Answer {
	switch {
	case unread == nil:
		return port.Yes
	case errors.Is(unread, vrouter.ErrNotFound):
		return port.No
	}
	return port.Unknown
}

func readEntry(ctx context.Context, n *port.Node, vmi string) entry {
	activity, unread := n.Contrail.Activity(ctx, vmi)
	return entry{exists: existence(unread), activity: activity}
}

// mayBeWedged weighs the evidence. A file that is as we wrote it is none.
func mayBeWedged(file port.FileState, e entry) bool {
	switch file {
	case port.FileReposted:
		return e.exists != port.No
	case port.FileGone:
		return e.exists == port.Yes
	case port.FileAltered:
		return e.activity.Unconfigured()
	case port.FileIntact:
	}
	return false
}

// MakeWay returns once a POST would neither wedge a port nor find it wedged. It is for
// ADD and repair alike, and only for a port that carries no running pod's traffic.
// file is how the caller found the port's file. MakeWay calls unplug if there is evidence.
func MakeWay(ctx context.Context, n *port.Node, p store.Port, file port.FileState, unplug func(context.Context) error) error {
	if file == port.FileIntact && !store.MayLinger(p.VMI) {
		return nil
	}
	e := readEntry(ctx, n, p.VMI)
	if mayBeWedged(file, e) {
		if err := unplug(ctx); err != nil {
			return err
		}
	} else if e.exists == port.No || !store.MayLinger(p.VMI) {
		return nil
	}
	n.Log.Info("waiting for an earlier entry to leave the agent", "vmi", p.VMI)
	return awaitDeparture(ctx, n, p.VMI, e)
}

// awaitDeparture waits for as long as introspect shows a deleted entry. Without
// introspect, it waits out the longest that one is expected to stay.
func awaitDeparture(ctx context.Context, n *port.Node, vmi string, e entry) error {
	return poll.Until(ctx, poll.Local, func() error {
		if e.exists == port.Yes {
			if now := readEntry(ctx, n, vmi); now.exists != port.Unknown {
				e = now
			}
		}
		if e.exists == port.No || !e.activity.Unconfigured() && !store.MayLinger(vmi) {
			return nil
		}
		return fault.Advise(fault.New(fault.TryLater, "the agent at %s has not let go of an earlier entry of port %s", n.Contrail.Agent.Address(), vmi),
			"restart the vRouter agent if this persists")
	})
}

package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// The repairs, as people read them.
const (
	unplug    = "unplug the wedged port"
	writeFile = "write the port file"
	post      = "post the port"
)

const (
	// mendTime is enough to wait for a deleted entry to leave the agent.
	mendTime = 2 * store.Linger
	// lockedTime is half of what a DEL waits for a lock.
	lockedTime = time.Second
)

// errOvertaken means that an ADD, a DEL or another DELETE has come since the port was looked at.
var errOvertaken = errors.New("the port has changed meanwhile")

// evidence is the state of the port's file. One that someone has written again counts as
// altered, even with the same content.
func evidence(i Inspection) port.FileState {
	if i.file == port.FileIntact && i.node.Store.OlderThan(i.Record.Key, i.node.Files.Path(i.Port.VMI)) {
		return port.FileAltered
	}
	return i.file
}

// plan lists the repairs that a port needs. In nested mode it is the controller that plugs a port.
func plan(i Inspection) (repairs []string) {
	if i.Stored != nil || !i.Record.IsStored() || i.Port.VLAN != 0 {
		return nil
	}
	wedged := i.missing && i.file != port.FileGone && mayBeWedged(evidence(i), i.entry)
	if wedged {
		repairs = append(repairs, unplug)
	}
	if i.File != nil {
		repairs = append(repairs, writeFile)
	}
	// An entry of which no DELETE is known is only waiting for its config.
	waiting := i.entry.exists == port.Yes && !wedged && i.file != port.FileGone && !store.MayLinger(i.Port.VMI)
	if i.missing && !waiting {
		repairs = append(repairs, post)
	}
	return repairs
}

// mender makes the repairs of one port. It never touches the link.
type mender struct {
	found Inspection
	done  []string
}

func (m *mender) mend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, mendTime)
	defer cancel()
	n, p := m.found.node, m.found.Port
	needsPost := slices.Contains(plan(m.found), post)
	file := evidence(m.found)

	if file == port.FileGone {
		// A DELETE may have taken it a moment ago. The note outlasts this process, and the file too.
		store.NoteUnplug(p.VMI)
		if err := m.locked(ctx, m.writeFile); err != nil {
			return err
		}
		file = port.FileIntact
	}
	if needsPost {
		err := MakeWay(ctx, n, p, file, func(ctx context.Context) error {
			file = port.FileIntact
			return m.locked(ctx, m.unplug, m.writeFile)
		})
		if err != nil {
			return err
		}
	}
	steps := []step{m.checkFileIsThere}
	if file != port.FileIntact {
		steps = append(steps, m.writeFile)
	}
	if needsPost {
		steps = append(steps, m.post)
	}
	return m.locked(ctx, steps...)
}

type step func(context.Context) error

// locked runs steps under the attachment's locks, so that no repair brings back a port
// that a DEL is removing. No wait is among them, since that would hold the DEL up.
func (m *mender) locked(ctx context.Context, steps ...step) error {
	n := m.found.node
	ctx, cancel := context.WithTimeout(ctx, lockedTime)
	defer cancel()
	locks := store.Locks{Wait: true} // another of the attachment's ports may be in repair
	defer locks.Release()
	record, err := n.Lock(ctx, &locks, m.found.Record.Key)
	if errors.Is(err, store.ErrBusy) {
		return errOvertaken
	} else if err != nil {
		return err
	}
	if record.Started != m.found.Record.Started || !n.IsRunning(record, m.found.Port) {
		return errOvertaken
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// checkFileIsThere keeps a POST from following a DELETE that came during the repair.
func (m *mender) checkFileIsThere(context.Context) error {
	if file, _ := m.found.node.CheckFile(m.found.Record.Key, m.found.Port); file == port.FileGone {
		return errOvertaken
	}
	return nil
}

func (m *mender) unplug(ctx context.Context) error {
	return m.note(unplug, m.found.node.Unplug(ctx, m.found.Port))
}

func (m *mender) writeFile(context.Context) error {
	n, key := m.found.node, m.found.Record.Key
	if err := n.WriteFile(key, m.found.Port); err != nil {
		return err
	}
	return m.note(writeFile, n.Store.Touch(key))
}

func (m *mender) post(ctx context.Context) error {
	err := m.found.node.Post(ctx, m.found.Record.Key, m.found.Port)
	if timedOut(err) {
		err = nil // it is still served, and the next look shows that
	}
	return m.note(post, err)
}

func (m *mender) note(repair string, err error) error {
	if err == nil {
		m.done = append(m.done, repair)
	}
	return err
}

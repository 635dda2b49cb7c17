package reconcile

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// The repairs, as people read them.
const (
	unplug    = "unplug the wedged port"
	writeFile = "write the port file"
	post      = "post the port"
	repoint   = "map the host ports again"
)

const (
	// mendTime is enough to wait for a deleted entry to leave the agent.
	mendTime = 2 * store.Linger
	// lockedTime is half of what a DEL waits for a lock.
	lockedTime = time.Second
)

// errOvertaken means that an ADD, a DEL or another DELETE has come since the port was looked at.
var errOvertaken = errors.New("the port has changed meanwhile")

func (i Inspection) evidence() Evidence {
	rewritten := i.node.Store.OlderThan(i.Record.Key, i.node.Files.Path(i.Port.VMI))
	return Evidence{file: i.fileState, rewritten: rewritten, entry: i.entry}
}

// plan lists the repairs that a port needs. In nested mode it is the controller that plugs a port.
func plan(i Inspection) (repairs []string) {
	if i.Stored != nil || !i.Record.IsStored() || i.Port.VLAN != 0 {
		return nil
	}
	if i.moved { // which shows only when all else is sound
		return []string{repoint}
	}
	if i.missing && i.evidence().showsWedge() {
		return []string{unplug, writeFile, post}
	}
	// The file is the evidence of a wedge, so it stays until the agent answers. No wedge outlasts the agent.
	mayBeWedged := i.fileState == port.FileReposted && i.Unknown != nil && !errors.Is(i.Unknown, syscall.ECONNREFUSED)
	if i.File != nil && !mayBeWedged {
		repairs = append(repairs, writeFile)
	}
	// An entry of which no DELETE is known is only waiting for its config.
	waiting := i.entry.exists == port.Yes && i.fileState != port.FileGone && !store.MayLinger(i.Port.VMI)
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

func (m *mender) mend(ctx context.Context, planned []string) error {
	ctx, cancel := context.WithTimeout(ctx, mendTime)
	defer cancel()
	if m.fileIsGone() { // a DELETE may have taken it a moment ago
		if err := m.locked(ctx, m.noteUnplug); err != nil {
			return err
		}
	}
	if !slices.Contains(planned, post) {
		return m.writeFile(ctx)
	}
	way := Way{Node: m.found.node, Key: m.found.Record.Key, Port: m.found.Port, Unplug: m.unplug, WriteFile: m.writeFile}
	if err := way.Clear(ctx, m.found.evidence()); err != nil {
		return err
	}
	return m.post(ctx)
}

// noteUnplug needs the port's lock, under which a gc pass removes a note that has expired.
func (m *mender) noteUnplug(context.Context) error {
	store.NoteUnplug(m.found.Port.VMI)
	return nil
}

func (m *mender) unplug(ctx context.Context) error {
	return m.repair(ctx, unplug, func(ctx context.Context) error { return m.found.node.Unplug(ctx, m.found.Port) })
}

func (m *mender) writeFile(ctx context.Context) error {
	n, key := m.found.node, m.found.Record.Key
	return m.repair(ctx, writeFile, func(context.Context) error {
		if err := n.WriteFile(key, m.found.Port); err != nil {
			return err
		}
		return n.Store.Touch(key)
	})
}

func (m *mender) post(ctx context.Context) error {
	return m.repair(ctx, post, func(ctx context.Context) error {
		if m.fileIsGone() {
			return errOvertaken
		}
		err := m.found.node.Post(ctx, m.found.Record.Key, m.found.Port)
		if timedOut(err) {
			return nil // it is still served, and the next look shows that
		}
		return err
	})
}

// repoint takes as long as an ADD may, since a container can have thousands of rules.
func (m *mender) repoint(ctx context.Context, moved Inspection) error {
	n := moved.node
	ctx, cancel := context.WithTimeout(ctx, n.Config.Timeout)
	defer cancel()
	return m.repair(ctx, repoint, func(context.Context) error { return n.Repoint(ctx, moved.Record, moved.entry.activity.LinkLocal) })
}

func (m *mender) fileIsGone() bool {
	file, _ := m.found.node.CheckFile(m.found.Record.Key, m.found.Port)
	return file == port.FileGone
}

// repair makes a change that is reported under a name.
func (m *mender) repair(ctx context.Context, name string, change func(context.Context) error) error {
	if err := m.locked(ctx, change); err != nil {
		return err
	}
	m.done = append(m.done, name)
	return nil
}

// locked makes one change under the attachment's locks, so that none brings back a port
// that a DEL is removing. The waits lie between the changes, and so hold up no DEL.
func (m *mender) locked(ctx context.Context, change func(context.Context) error) error {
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
	return change(ctx)
}

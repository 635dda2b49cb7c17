package state

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
)

// ErrBusy means that another call holds a lock.
var ErrBusy = errors.New("another call holds the lock")

// Locks is a set of held locks. Each is one byte of a single empty file, at an
// offset hashed from its name: it dies with the process and leaves no file behind.
//
// To rule out deadlock, a call takes its key first and then all its ports at once.
type Locks struct {
	file *os.File
	wait bool
}

// Locks returns an empty set whose Take waits for other holders.
func (s Store) Locks() (*Locks, error) { return s.openLocks(true) }

// TryLocks returns an empty set whose Take never waits.
func (s Store) TryLocks() (*Locks, error) { return s.openLocks(false) }

func (s Store) openLocks(wait bool) (*Locks, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(s.path("", "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	return &Locks{file, wait}, err
}

// Take adds locks to the set, or fails with ErrBusy.
func (l *Locks) Take(ctx context.Context, names ...string) error {
	for _, name := range slices.Sorted(slices.Values(names)) {
		err := l.try(name)
		if l.wait && errors.Is(err, ErrBusy) {
			err = poll.Until(ctx, poll.Local, func() error { return l.try(name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *Locks) try(name string) error {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	region := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(hash.Sum64() >> 2), Len: 1}
	switch err := unix.FcntlFlock(l.file.Fd(), unix.F_OFD_SETLK, &region); {
	case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES):
		return fault.New(fault.TryLater, "%w on %s", ErrBusy, name)
	case err != nil:
		return &fs.PathError{Op: "lock", Path: l.file.Name(), Err: err}
	}
	return nil
}

// Release drops every lock in the set.
func (l *Locks) Release() { _ = l.file.Close() }

package store

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
)

// ErrBusy means that another call holds a lock.
var ErrBusy = errors.New("another call holds the lock")

// Locks is a set of held locks. Each is one byte of a single file, at an offset
// hashed from its name: it dies with the process and leaves no file behind. That
// byte of the folder around the port folder is locked too, for configs that differ in
// "state-dir" alone.
//
// They are POSIX locks, which every kernel has, and which also exclude the OFD
// locks that the first release takes on the same bytes.
//
// To rule out deadlock, a call takes its key first and then all its ports at once.
type Locks struct {
	file, folder *lockable
	wait         bool
	held         []string
}

// holders has the set that holds each name, since POSIX locks do not exclude
// the process that has them.
var holders sync.Map

// Locks returns an empty set, whose Take either waits for other holders or does not.
func (s Store) Locks(portDir string, wait bool) (*Locks, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	file, err := s.openLockFile()
	if err != nil {
		return nil, err
	}
	folder, _ := openLockable(filepath.Dir(portDir), os.O_RDONLY|unix.O_DIRECTORY) // where there is none, none is shared
	return &Locks{file: file, folder: folder, wait: wait}, nil
}

func (s Store) openLockFile() (*lockable, error) {
	return openLockable(s.path("", lockFile), os.O_RDWR|os.O_CREATE)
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

func hashOf(name string) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	return hash.Sum64()
}

func (l *Locks) try(name string) error {
	busy := fault.New(fault.TryLater, "%w on %s", ErrBusy, name)
	if holder, taken := holders.LoadOrStore(name, l); taken && holder == l {
		return nil
	} else if taken {
		return busy
	}
	_, err := l.file.lock(name, unix.F_SETLK, unix.F_WRLCK)
	switch {
	case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) || err == nil && !l.tryFolder(name):
		l.drop(name)
		return busy
	case err != nil:
		l.drop(name)
		return &fs.PathError{Op: "lock", Path: l.file.Name(), Err: err}
	}
	l.held = append(l.held, name)
	return nil
}

// tryFolder takes a read lock, which is all that a folder allows, and gives way if another has one too.
func (l *Locks) tryFolder(name string) bool {
	_, _ = l.folder.lock(name, unix.F_SETLK, unix.F_RDLCK)
	other, err := l.folder.lock(name, unix.F_GETLK, unix.F_WRLCK)
	return err != nil || other == unix.F_UNLCK
}

func (l *Locks) drop(name string) {
	_, _ = l.folder.lock(name, unix.F_SETLK, unix.F_UNLCK)
	_, _ = l.file.lock(name, unix.F_SETLK, unix.F_UNLCK)
	holders.Delete(name)
}

// Release drops every lock in the set.
func (l *Locks) Release() {
	for _, name := range l.held {
		l.drop(name)
	}
	l.folder.release()
	l.file.release()
}

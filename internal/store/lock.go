package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
)

// ErrBusy means that another call holds a lock.
var ErrBusy = errors.New("another call holds the lock")

// Locks is a set of held locks, at first empty. Each is a flock on a file, which ends
// with the process. To rule out deadlock, a call takes its key and then all its ports at once.
type Locks struct {
	// Wait makes Take wait for other holders.
	Wait bool

	held []*os.File
}

// Take adds locks to the set, or fails with ErrBusy.
func (l *Locks) Take(ctx context.Context, names ...string) error {
	for _, name := range slices.Sorted(slices.Values(names)) {
		err := l.Try(name)
		if l.Wait && errors.Is(err, ErrBusy) {
			err = poll.Until(ctx, poll.Local, func() error { return l.Try(name) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Try is Take for one lock, and never waits.
func (l *Locks) Try(name string) error {
	path := filepath.Join(locksDir, name)
	if slices.ContainsFunc(l.held, func(file *os.File) bool { return file.Name() == path }) {
		return nil
	}
	for {
		file, err := openInRunDir(path)
		if err != nil {
			return err
		}
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil && isAtItsPath(file) {
			l.held = append(l.held, file)
			return nil
		}
		_ = file.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return fault.New(fault.TryLater, "%w on %s", ErrBusy, name)
		} else if err != nil {
			return &fs.PathError{Op: "lock", Path: path, Err: err}
		}
	}
}

// isAtItsPath is false of a file that its last holder removed after we had opened it.
func isAtItsPath(file *os.File) bool {
	opened, openedErr := file.Stat()
	current, currentErr := os.Stat(file.Name())
	return openedErr == nil && currentErr == nil && os.SameFile(opened, current)
}

// Release drops every lock in the set, and removes its file.
func (l *Locks) Release() {
	for _, file := range l.held {
		_ = os.Remove(file.Name())
		_ = file.Close()
	}
	l.held = nil
}

// IsBusy reports whether another call holds a lock.
func IsBusy(name string) bool {
	var locks Locks
	defer locks.Release()
	return errors.Is(locks.Try(name), ErrBusy)
}

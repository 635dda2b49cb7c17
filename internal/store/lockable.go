package store

import (
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// lockable is this process's only descriptor of a file that it locks. Closing a
// second one would drop every POSIX lock that the process has on that file.
type lockable struct {
	*os.File
	info  fs.FileInfo
	users int
}

var (
	lockablesMu sync.Mutex
	lockables   []*lockable
)

func openLockable(path string, flags int) (*lockable, error) {
	lockablesMu.Lock()
	defer lockablesMu.Unlock()
	info, _ := os.Stat(path)
	for _, open := range lockables {
		if os.SameFile(open.info, info) {
			open.users++
			return open, nil
		}
	}
	file, err := os.OpenFile(path, flags, 0o600)
	if err != nil {
		return nil, err
	}
	info, _ = file.Stat()
	open := &lockable{file, info, 1}
	lockables = append(lockables, open)
	return open, nil
}

// lock runs a command on the byte of a name, and returns the type of lock that the kernel answers with.
func (f *lockable) lock(name string, command int, kind int16) (int16, error) {
	if f == nil {
		return kind, os.ErrInvalid
	}
	region := unix.Flock_t{Type: kind, Start: int64(hashOf(name) >> 2), Len: 1}
	err := unix.FcntlFlock(f.Fd(), command, &region)
	return region.Type, err
}

func (f *lockable) release() {
	if f == nil {
		return
	}
	lockablesMu.Lock()
	defer lockablesMu.Unlock()
	if f.users--; f.users == 0 {
		lockables = slices.DeleteFunc(lockables, func(other *lockable) bool { return other == f })
		_ = f.Close()
	}
}

package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

const (
	// MaxSize bounds every file that the installer reads or downloads.
	MaxSize = 256 << 20
	// largeSize is more than any config has, and less than any Go program.
	largeSize = 1 << 20
	// timeStep is the coarsest step of a file system's times. A file that was changed
	// more recently could change again, and keep its times.
	timeStep = time.Second
)

// ErrTooLarge is for a file past MaxSize.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)

// version changes whenever a file does. No program can set the time of a change back.
type version struct {
	device, inode uint64
	size          int64
	changed       syscall.Timespec
}

type remembered struct {
	version version
	file    *File
}

// large has the large files that were read, by path, so that an idle --watch reads none again.
var large = map[string]remembered{}

// Look reads path without following a symlink. It returns nil if there is nothing there.
func Look(path string) (*File, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(path)
		return &File{Link: link}, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is in the way: it is neither a file nor a symlink", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s is %w", path, ErrTooLarge)
	}
	stat := info.Sys().(*syscall.Stat_t)
	now := version{stat.Dev, stat.Ino, stat.Size, stat.Ctim}
	if earlier := large[path]; earlier.version == now {
		return earlier.file, nil
	}
	settled := time.Since(time.Unix(stat.Ctim.Unix())).Abs() > timeStep

	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // it has just been removed
	} else if err != nil {
		return nil, err
	}
	file := New(data, info.Mode())
	if file.size > largeSize {
		file.Data, file.path = nil, path
		if settled {
			large[path] = remembered{now, file}
		}
	}
	return file, nil
}

// Read is for a file that the user names. It follows symlinks, and its error leaves the path to the caller.
func Read(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > MaxSize:
		return nil, ErrTooLarge
	}
	return os.ReadFile(path)
}

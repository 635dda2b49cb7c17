// Package wholefile writes files that appear whole or not at all.
//
// The temporary file's name is derived from the target's rather than random,
// so that the next Write or Remove clears what a killed writer left without
// scanning the folder. In return, writers of one path must exclude each other.
package wholefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// TempPath is where Write stages path. Container runtimes and the vRouter
// agent both pass over such a name.
func TempPath(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
}

// Target is the reverse of TempPath, for a name in a folder. Any other name is its own target.
func Target(name string) string {
	inner, dotted := strings.CutPrefix(name, ".")
	if target, suffixed := strings.CutSuffix(inner, ".tmp"); dotted && suffixed {
		return target
	}
	return name
}

// Write replaces path with data and exactly the given mode, whatever the
// umask. A symlink at path is replaced, not followed. The content is on disk
// before the name appears; call SyncDir where the name must outlast a power cut.
func Write(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, true, nil)
}

// WriteChecked is Write for a file that other programs write too. It calls check
// when only the rename is left to do, and leaves path alone if that fails.
func WriteChecked(path string, data []byte, mode fs.FileMode, check func() error) error {
	return write(path, data, mode, true, check)
}

// WriteUnsynced is Write for a file that is of no use after a reboot. It does not
// wait for the disk, so a power cut can leave the file empty.
func WriteUnsynced(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, false, nil)
}

func write(path string, data []byte, mode fs.FileMode, sync bool, check func() error) error {
	temp := TempPath(path)
	if err := unlink(temp); err != nil {
		return err
	}
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = fill(file, data, mode)
	if err == nil && sync {
		err = file.Sync()
	}
	closeErr := file.Close()
	if err == nil {
		err = closeErr
	}
	if err == nil && check != nil {
		err = check()
	}
	if err == nil {
		err = os.Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, unlink(temp))
	}
	return nil
}

func fill(file *os.File, data []byte, mode fs.FileMode) error {
	if _, err := file.Write(data); err != nil {
		return err
	}
	return file.Chmod(mode)
}

// Remove deletes path and any half-written copy of it. It succeeds when
// neither exists, even on a read-only disk.
func Remove(path string) error {
	return errors.Join(unlink(TempPath(path)), unlink(path))
}

func unlink(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// SyncDir puts the names in dir on disk.
func SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

package node

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// CheckExecutable refuses a folder from which the runtime could run nothing.
// One that is yet to be made will be on its parent's mount.
func CheckExecutable(dir string) error {
	var stat unix.Statfs_t
	switch err := unix.Statfs(dir, &stat); {
	case errors.Is(err, fs.ErrNotExist) && dir != "/":
		return CheckExecutable(filepath.Dir(dir))
	case err != nil:
		return fmt.Errorf("%s: %w", dir, err)
	case stat.Flags&unix.ST_NOEXEC != 0:
		return fmt.Errorf("%s is mounted noexec, so the runtime could not run the plugin; remount it with exec, or give the runtime and --bin-dir another folder", dir)
	}
	return nil
}

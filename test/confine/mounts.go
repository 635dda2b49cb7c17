package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// replaceMounts turns a fresh mount namespace into what the package comment describes.
func replaceMounts(access Access) error {
	workDir, errDir := os.Getwd()
	self, errSelf := os.Executable()
	if err := errors.Join(errDir, errSelf); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w%s", err, needs)
	}

	// A copy keeps the flags that its mount has at the time, so the order matters.
	writable, err := copyMounts(access.Write)
	if err != nil {
		return err
	}
	readOnly := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, readOnly); err != nil {
		return fmt.Errorf("make the mounts read-only: %w%s", err, needs)
	}
	needed := slices.Concat(borrowed, []string{os.Getenv("HOME"), workDir, self}, access.Read)
	readable, err := copyMounts(toBeHidden(needed))
	if err != nil {
		return err
	}

	if err := makeOwnFolders(); err != nil {
		return err
	}
	for _, mount := range slices.Concat(readable, writable) {
		if err := mount.attach(); err != nil {
			return fmt.Errorf("mount %s: %w", mount.path, err)
		}
	}
	// Relative paths must lead through the new mounts too.
	return os.Chdir(workDir)
}

// toBeHidden returns those of the paths, and of their symlinks' targets, that
// exist and lie inside one of ownFolders.
func toBeHidden(paths []string) []string {
	var hidden []string
	for _, path := range paths {
		absolute, err := filepath.Abs(path)
		if err != nil {
			continue
		}
		target, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			continue
		}
		for _, name := range []string{target, absolute} {
			holds := func(folder string) bool { return strings.HasPrefix(name, folder+"/") }
			if slices.ContainsFunc(ownFolders, holds) && !slices.Contains(hidden, name) {
				hidden = append(hidden, name)
			}
		}
	}
	return hidden
}

// mountCopy is a bind mount of a path that is not yet mounted anywhere.
type mountCopy struct {
	path  string
	isDir bool
	fd    int
}

func copyMounts(paths []string) ([]mountCopy, error) {
	var copies []mountCopy
	for _, path := range paths {
		absolute, errPath := filepath.Abs(path)
		info, errStat := os.Stat(path)
		if err := errors.Join(errPath, errStat); err != nil {
			return nil, err
		}
		fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
		if err != nil {
			return nil, fmt.Errorf("copy the mount of %s: %w", path, err)
		}
		copies = append(copies, mountCopy{path: absolute, isDir: info.IsDir(), fd: fd})
	}
	return copies, nil
}

// attach mounts the copy on the path that it came from.
func (c mountCopy) attach() error {
	defer unix.Close(c.fd)
	if err := c.makeMountPoint(); err != nil {
		return err
	}
	return unix.MoveMount(c.fd, "", unix.AT_FDCWD, c.path, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
}

func (c mountCopy) makeMountPoint() error {
	if _, err := os.Stat(c.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if c.isDir {
		return os.MkdirAll(c.path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(c.path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(c.path, nil, 0o644)
}

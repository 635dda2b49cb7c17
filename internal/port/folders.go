package port

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Folders lists the folders that ADD has to write in.
func (n *Node) Folders() []string { return append([]string{n.Config.StateDir}, n.kind.folders()...) }

// CheckWritable verifies that a folder can be made and written in, and does neither.
func CheckWritable(dir string) error {
	existing := dir
	var disk unix.Statfs_t
	err := unix.Statfs(existing, &disk)
	for errors.Is(err, fs.ErrNotExist) && existing != "/" {
		existing = filepath.Dir(existing)
		err = unix.Statfs(existing, &disk)
	}
	if err == nil {
		err = unix.Access(existing+"/.", unix.W_OK)
	}
	if err == nil && (disk.Blocks > 0 && disk.Bfree == 0 || disk.Files > 0 && disk.Ffree == 0) {
		err = unix.ENOSPC
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, err)
	}
	return nil
}

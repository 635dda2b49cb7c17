package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/internal/wholefile"
)

const (
	programMode = 0o755
	textMode    = 0o644
	secretMode  = 0o600
)

var byteOrderMark = []byte("\ufeff")

// file is what a name holds: data with a mode, or a symlink.
type file struct {
	data []byte
	mode fs.FileMode
	link string
}

// inspect reads path without following a symlink. It returns nil if there is
// nothing there.
func inspect(path string) (*file, error) {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		link, err := os.Readlink(path)
		return &file{link: link}, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is in the way: it is neither a file nor a symlink", path)
	}
	data, err := os.ReadFile(path)
	return &file{data: data, mode: info.Mode()}, err
}

// differs says how have falls short of f, or returns "".
func (f *file) differs(have *file) string {
	switch {
	case have == nil:
		return "missing"
	case have.link != "" && have.link != f.link:
		return "a symlink to " + have.link
	case have.link != f.link || !bytes.Equal(have.data, f.data):
		return "content differs"
	case have.mode != f.mode:
		return fmt.Sprintf("mode is %v", have.mode)
	}
	return ""
}

func (f *file) writeTo(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if f.link == "" {
		return wholefile.Write(path, f.data, f.mode)
	}
	temp := wholefile.TempPath(path)
	if err := wholefile.Remove(temp); err != nil {
		return err
	}
	if err := os.Symlink(f.link, temp); err != nil {
		return err
	}
	return os.Rename(temp, path)
}

// plainText undoes what an editor may have added when it saved a file.
func plainText(data []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(data, byteOrderMark), []byte("\r\n"), []byte("\n"))
}

// modeToKeep is the mode for a new version of a file that others write too.
func modeToKeep(path string) fs.FileMode {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
		return info.Mode()
	}
	return textMode
}

// exists reports whether the name is taken, if only by a dangling symlink.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// readDir treats a missing folder as an empty one.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// Package nodefs reads a node's files by the node's own paths, also from a container
// that sees them below some folder.
package nodefs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	securejoin "github.com/cyphar/filepath-securejoin"
)

// Root is the folder where the node's / is seen. The empty one is / itself.
// Symlinks are followed inside it, and errors name the node's paths.
type Root string

// Resolve returns the path by which this process opens one of the node's.
func (r Root) Resolve(path string) (string, error) {
	if r == "" || r == "/" {
		return path, nil
	}
	resolved, err := securejoin.SecureJoin(filepath.Clean(string(r)), path)
	return resolved, withPath(err, path)
}

func withPath(err error, path string) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: cause.Op, Path: path, Err: cause.Err}
	}
	return err
}

// Stat is os.Stat.
func (r Root) Stat(path string) (fs.FileInfo, error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(resolved)
	return info, withPath(err, path)
}

// Exists reports whether path leads to anything.
func (r Root) Exists(path string) bool {
	_, err := r.Stat(path)
	return err == nil
}

// IsWhole reports whether this is all of a node, where a file that is not seen is missing. Our
// image has no shell, and neither has a root under which only a few folders are mounted.
func (r Root) IsWhole() bool { return r.Exists("/bin/sh") }

// Same reports whether two paths lead to one file or folder, or would once it is made.
func (r Root) Same(a, b string) bool {
	a, b = filepath.Clean(a), filepath.Clean(b)
	if a == b {
		return true
	}
	infoA, errA := r.Stat(a)
	infoB, errB := r.Stat(b)
	if errA == nil && errB == nil {
		return os.SameFile(infoA, infoB)
	}
	return filepath.Base(a) == filepath.Base(b) && r.Same(filepath.Dir(a), filepath.Dir(b))
}

// IsSameFile reports whether two paths of this process's exist, and lead to one file or folder.
func IsSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// ReadDir is os.ReadDir.
func (r Root) ReadDir(path string) ([]fs.DirEntry, error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(resolved)
	return entries, withPath(err, path)
}

// Open is os.Open.
func (r Root) Open(path string) (*os.File, error) {
	resolved, err := r.Resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(resolved)
	return file, withPath(err, path)
}

// ReadFile reads a regular file. It refuses any other, since reading a pipe would never end.
func (r Root) ReadFile(path string) ([]byte, error) {
	if info, err := r.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := r.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return data, withPath(err, path)
}

// Glob is filepath.Glob for an absolute pattern. A malformed one matches nothing.
func (r Root) Glob(pattern string) (paths []string) {
	if !strings.ContainsAny(pattern, "*?[") {
		if r.Exists(pattern) {
			return []string{pattern}
		}
		return nil
	}
	for _, dir := range r.Glob(filepath.Dir(pattern)) {
		entries, _ := r.ReadDir(dir)
		for _, entry := range entries {
			if matches, _ := filepath.Match(filepath.Base(pattern), entry.Name()); matches {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	return paths
}

// FilesBelow lists the files in a folder and its subfolders, in the order of filepath.Walk.
// A missing folder has none.
func (r Root) FilesBelow(dir string) (paths []string, err error) {
	entries, err := r.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !entry.IsDir() {
			paths = append(paths, path)
			continue
		}
		below, err := r.FilesBelow(path)
		if err != nil {
			return nil, err
		}
		paths = append(paths, below...)
	}
	return paths, err
}

// Package archive puts the nodes' bundles into one tar.gz, which appears whole or not at all.
package archive

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// top is the archive's one folder.
const top = "opencontrail"

// Archive is being written under a temporary name. Its methods may be called at the same time.
type Archive struct {
	path string

	mutex  sync.Mutex
	file   *os.File
	zipped *gzip.Writer
	tar    *tar.Writer
}

// Create starts an archive that only the user can read. Defer Discard, which does nothing after Finish.
func Create(path string) (*Archive, error) {
	if err := checkAbsent(path); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".opencontrail-bundle-*.tmp")
	if err != nil {
		return nil, err
	}
	zipped := gzip.NewWriter(file)
	return &Archive{path: path, file: file, zipped: zipped, tar: tar.NewWriter(zipped)}, nil
}

func checkAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return errors.New("it exists already; remove it, or name another file")
	}
	return nil
}

// AddBundle adds a node's files, in a folder of their own.
func (a *Archive) AddBundle(bundle Bundle) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return bundle.each(func(header *tar.Header, name string, content io.Reader) error {
		return a.add(path.Join("nodes", bundle.node, name), header.Size, content)
	})
}

// AddText adds a file beside the nodes' folder.
func (a *Archive) AddText(name, text string) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.add(name, int64(len(text)), strings.NewReader(text))
}

func (a *Archive) add(name string, size int64, content io.Reader) error {
	if err := a.tar.WriteHeader(&tar.Header{Name: path.Join(top, name), Size: size, Mode: 0o600, ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := io.Copy(a.tar, content)
	return err
}

// Finish gives the archive its name.
func (a *Archive) Finish() error {
	if err := cmp.Or(a.tar.Close(), a.zipped.Close(), a.file.Sync(), a.file.Close()); err != nil {
		return err
	}
	if err := checkAbsent(a.path); err != nil {
		return err
	}
	return os.Rename(a.file.Name(), a.path)
}

// Discard removes an archive that was not finished.
func (a *Archive) Discard() {
	// After Finish, both fail.
	_ = a.file.Close()
	_ = os.Remove(a.file.Name())
}

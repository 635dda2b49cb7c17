// Package store keeps what the plugin has to remember between calls. The state
// folder has what must be removed:
//
//	attachments/<network>:<container>:<interface>   a Record
//	owed/<vmi>                                      that Record, kept while the port's delete is pending
//
// A host link's Label says whose a port is. RunDir has what ends with the boot.
package store

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/opencontrail/cni/internal/wholefile"
)

// Store is the state folder. Callers lock a key or a port before they change it.
type Store string

const (
	attachments = "attachments"
	pending     = "owed"
)

func (s Store) path(folder, name string) string { return filepath.Join(string(s), folder, name) }

// Records yields each record that can be read, and passes over the others. So it proves
// nothing to be absent: a caller that removes things, or reports damage, uses Keys and Read.
func (s Store) Records() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		keys, _ := s.Keys()
		for _, key := range keys {
			record, err := s.Read(key)
			if err == nil && !yield(record) {
				return
			}
		}
	}
}

// prepare makes both folders at once, so that a DEL on a full disk finds them there.
func (s Store) prepare() error {
	for _, folder := range []string{attachments, pending} {
		if err := os.MkdirAll(s.path(folder, ""), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// names lists a folder. A half-written file counts under the name that it was to get.
func names(folder string) ([]string, error) {
	dir, err := os.Open(folder)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer dir.Close()
	all, err := dir.Readdirnames(0)
	for i, name := range all {
		all[i] = wholefile.Target(name)
	}
	slices.Sort(all)
	return slices.Compact(all), err
}

// isMissing also holds for a path that nothing can have been written to.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func unlessMissing(err error) error {
	if isMissing(err) {
		return nil
	}
	return err
}

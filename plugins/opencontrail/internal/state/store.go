// Package state keeps what the plugin has to remember between calls:
//
//	attachments/<network>:<container>:<interface>   a Record
//	owners/<vmi>      symlink to the record of the attachment that has the port
//	owed/<uuid>       symlink that says a port is still to be removed
//	swept/<boot id>   says that the leftovers of earlier boots are cleared
//	host/<boot id>.<inode>  names the network namespace that holds the host links
//	lock              byte-range locks; always empty
//
// Owners and debts are symlinks because a symlink is made in one step and
// cannot be left empty, and because renaming one works on a full disk.
package state

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// Store is the state folder. Callers lock a key or a port before they change it.
type Store string

const (
	attachments = "attachments"
	owners      = "owners"
	owed        = "owed"
	swept       = "swept"
	host        = "host"
)

// All is the limit that lists everything.
const All = -1

func (s Store) path(folder, name string) string { return filepath.Join(string(s), folder, name) }

// prepare makes every folder at once, so that a DEL never has to make one.
func (s Store) prepare() error {
	for _, folder := range []string{attachments, owners, owed} {
		if err := os.MkdirAll(s.path(folder, ""), 0o755); err != nil {
			return err
		}
	}
	return nil
}

// names lists up to limit entries of a folder, in no order.
func (s Store) names(folder string, limit int) ([]string, error) {
	dir, err := os.Open(s.path(folder, ""))
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer dir.Close()
	names, err := dir.Readdirnames(limit)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return names, err
}

// uuids is names, without whatever else someone has put in the folder.
func (s Store) uuids(folder string, limit int) ([]string, error) {
	names, err := s.names(folder, limit)
	var ids []string
	for _, name := range names {
		if vrouter.IsUUID(name) {
			ids = append(ids, name)
		}
	}
	return ids, err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

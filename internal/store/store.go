// Package store keeps what the plugin has to remember between calls:
//
//	attachments/<network>:<container>:<interface>   a Record
//	owners/<vmi>             a symlink whose text is the port's Owner
//	owed/<vmi>               the same, for a port whose delete is pending
//	swept/<boot id>          its time is that of the last gc pass that was not a monitor's
//	monitored/<boot id>      the same, for a monitor that can do all the housekeeping
//	unrecorded/<boot id>     the same, for a pass that saw ports with no record here
//	host/<boot id>.<inode>   names the network namespace that holds the host links
//	lock                     byte-range locks, and hints of recent unplugs and refusals
//
// A symlink is made in one step and cannot be left empty, and renaming one works
// on a full disk.
package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/opencontrail/cni/pkg/vrouter"
)

// Store is the state folder. Callers lock a key or a port before they change it.
type Store string

const (
	attachments = "attachments"
	owners      = "owners"
	pending     = "owed"
	host        = "host"
	lockFile    = "lock"
)

func (s Store) path(folder, name string) string { return filepath.Join(string(s), folder, name) }

// prepare makes every folder at once, so that a DEL never has to make one.
func (s Store) prepare() error {
	for _, folder := range []string{attachments, owners, pending} {
		if err := os.MkdirAll(s.path(folder, ""), 0o755); err != nil {
			return err
		}
	}
	return nil
}

func (s Store) names(folder string) ([]string, error) {
	dir, err := os.Open(s.path(folder, ""))
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// uuids is names, without whatever else someone has put in the folder.
func (s Store) uuids(folder string) ([]string, error) {
	names, err := s.names(folder)
	return slices.DeleteFunc(names, func(name string) bool { return !vrouter.IsUUID(name) }), err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

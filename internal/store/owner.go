package store

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/opencontrail/cni/internal/netconf"
)

// Owner says which attachment has a port, and holds all that removing the port
// needs. So it also describes a pending delete, which outlives the record.
type Owner struct {
	VMI     string `json:"-"` // the VM's uuid, where the official plugin recorded no VMI
	Key     Key    `json:"-"` // zero if unknown
	Started Stamp  `json:"started,omitzero"`
	Site    *Site  `json:"site,omitempty"` // unset if unknown

	// These are set if the official plugin added the port.
	OfficialVM   string `json:"officialVM,omitempty"`
	OfficialLink string `json:"officialLink,omitempty"`
}

// Site is the part of ADD's config that says where its ports are.
type Site struct {
	Agent      netconf.VRouter   `json:"agent"`
	Introspect string            `json:"introspect"`
	API        netconf.APIServer `json:"api"`
	Dir        string            `json:"dir"`
	VIFType    netconf.VIFType   `json:"vifType"`
}

// target is the text of the owner's symlink: JSON, a slash, and the key.
func (o Owner) target() string {
	data, _ := json.Marshal(o) // none of its types can fail
	return string(data) + "/" + o.Key.String()
}

// readOwner also reads the first release's symlinks, which have only a key, or
// the words "official <VM> <link>". It reports whether there is an entry.
func (s Store) readOwner(folder, vmi string) (Owner, bool) {
	target, err := os.Readlink(s.path(folder, vmi))
	owner := Owner{VMI: vmi}
	data, name := filepath.Split(target)
	_ = json.Unmarshal([]byte(strings.TrimSuffix(data, "/")), &owner)
	owner.Key, _ = ParseKey(name)
	if words := strings.Fields(target); len(words) == 3 && words[0] == "official" {
		owner.OfficialVM, owner.OfficialLink = words[1], words[2]
	}
	return owner, !errors.Is(err, fs.ErrNotExist)
}

func (s Store) writeOwner(folder string, owner Owner) error {
	path := s.path(folder, owner.VMI)
	if err := unlessMissing(os.Remove(path)); err != nil {
		return err
	}
	return os.Symlink(owner.target(), path)
}

// Owner returns a port's owner, if it has one.
func (s Store) Owner(vmi string) (Owner, bool) { return s.readOwner(owners, vmi) }

// SetOwner gives a port to an attachment.
func (s Store) SetOwner(owner Owner) error { return s.writeOwner(owners, owner) }

// DropOwner leaves a port without an owner.
func (s Store) DropOwner(vmi string) error { return unlessMissing(os.Remove(s.path(owners, vmi))) }

// OwnedPorts lists the ports that have an owner.
func (s Store) OwnedPorts() ([]string, error) { return s.uuids(owners) }

// Pending returns a port's pending delete, if it has one.
func (s Store) Pending(vmi string) (Owner, bool) { return s.readOwner(pending, vmi) }

// MarkPending notes that a port is to be removed. It needs no lock.
func (s Store) MarkPending(owner Owner) error {
	if marked, ok := s.Pending(owner.VMI); ok && marked.target() == owner.target() {
		return nil
	}
	err := s.writeOwner(pending, owner)
	if current, _ := s.Owner(owner.VMI); err != nil && current.Key == owner.Key {
		return os.Rename(s.path(owners, owner.VMI), s.path(pending, owner.VMI)) // this works on a full disk
	}
	return err
}

// PendingFor returns how long a port's delete has been pending.
func (s Store) PendingFor(vmi string) time.Duration {
	info, err := os.Lstat(s.path(pending, vmi))
	if err != nil {
		return 0
	}
	return time.Since(info.ModTime())
}

// DropPending drops a port's pending delete.
func (s Store) DropPending(vmi string) error { return unlessMissing(os.Remove(s.path(pending, vmi))) }

// PendingPorts lists the ports that have a pending delete.
func (s Store) PendingPorts() ([]string, error) { return s.uuids(pending) }

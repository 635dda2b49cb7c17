package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/pkg/wholefile"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
)

// Format is the version of the records that this release writes.
const Format = 1

// MaxKey is the longest Key.String that still fits a temporary file's name.
const MaxKey = 250

// Key identifies an attachment, as the CNI spec does.
type Key struct {
	Network     string `json:"network"`
	ContainerID string `json:"containerID"`
	IfName      string `json:"ifname"`
}

// String is the name of the key's record. No part can hold a colon or a slash.
func (k Key) String() string { return k.Network + ":" + k.ContainerID + ":" + k.IfName }

func parseKey(name string) (Key, bool) {
	parts := strings.Split(name, ":")
	if len(parts) != 3 || !netconf.IsIdentifier(parts[0]) || !netconf.IsIdentifier(parts[1]) || parts[2] == "" {
		return Key{}, false
	}
	return Key{parts[0], parts[1], parts[2]}, true
}

// Record describes an attachment. ADD writes it before it changes anything,
// and again with the addresses when it is done.
type Record struct {
	Format int `json:"format"`
	Key
	Pod        string    `json:"pod,omitempty"` // namespace/name
	Netns      string    `json:"netns"`
	HostNetns  uint64    `json:"hostNetns"`  // inode of the namespace that holds the host links
	HostMounts uint64    `json:"hostMounts"` // and of the mount namespace in which Netns is a path
	Created    time.Time `json:"created"`
	Started    Stamp     `json:"started"`
	Ready      bool      `json:"ready"`
	Ports      []Port    `json:"ports"`
}

// Port is one interface of an attachment.
type Port struct {
	VMI       string             `json:"vmi"`
	VM        string             `json:"vm"`
	Network   string             `json:"virtualNetwork"`
	IfName    string             `json:"ifname"`
	HostLink  string             `json:"hostLink"`
	VLAN      int                `json:"vlan,omitempty"` // set in nested mode
	MAC       string             `json:"mac,omitempty"`
	Addresses []ipconfig.Address `json:"addresses,omitempty"`
	Routes    []ipconfig.Route   `json:"routes,omitempty"`
}

// Prefixes lists the port's addresses.
func (p Port) Prefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, address := range p.Addresses {
		prefixes = append(prefixes, address.Prefix)
	}
	return prefixes
}

// VMIs lists the record's ports by uuid.
func (r *Record) VMIs() []string {
	var ids []string
	for _, port := range r.Ports {
		ids = append(ids, port.VMI)
	}
	return ids
}

// RecordPath is where the key's record lives.
func (s Store) RecordPath(key Key) string { return s.path(attachments, key.String()) }

// Write stores a record, whole or not at all.
func (s Store) Write(record *Record) error {
	record.Format = Format
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return wholefile.Write(s.RecordPath(record.Key), append(data, '\n'), 0o644)
}

// SyncRecords makes the records' names outlast a power cut.
func (s Store) SyncRecords() error { return wholefile.SyncDir(s.path(attachments, "")) }

// Read loads a record. If there is none, the error is fs.ErrNotExist.
func (s Store) Read(key Key) (*Record, error) {
	data, err := os.ReadFile(s.RecordPath(key))
	if errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fs.ErrNotExist // ADD cannot have written it
	} else if err != nil {
		return nil, err
	}
	record, err := decodeRecord(data)
	if err != nil {
		return nil, fmt.Errorf("record %s is corrupt: %w", s.RecordPath(key), err)
	}
	record.Key = key
	return record, nil
}

func decodeRecord(data []byte) (*Record, error) {
	var record Record
	switch err := json.Unmarshal(data, &record); {
	case err != nil:
		return nil, err
	case record.Format != Format:
		return nil, fmt.Errorf("its format is %d, and this release reads %d", record.Format, Format)
	case len(record.Ports) == 0 || slices.ContainsFunc(record.Ports, func(p Port) bool { return !vrouter.IsUUID(p.VMI) }):
		return nil, errors.New("it names no valid VMI")
	}
	return &record, nil
}

// Has reports whether the key has a record, even a corrupt or half-written one.
func (s Store) Has(key Key) bool {
	return slices.ContainsFunc([]string{s.RecordPath(key), wholefile.TempPath(s.RecordPath(key))}, func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil || errors.Is(err, fs.ErrPermission)
	})
}

// Drop removes a record.
func (s Store) Drop(key Key) error { return wholefile.Remove(s.RecordPath(key)) }

// Keys lists the keys that the store Has, in no order.
func (s Store) Keys() ([]Key, error) {
	names, err := s.names(attachments, All)
	var keys []Key
	seen := map[Key]bool{}
	for _, name := range names {
		if target, temporary := strings.CutPrefix(name, "."); temporary {
			name = strings.TrimSuffix(target, ".tmp")
		}
		if key, ok := parseKey(name); ok && !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	return keys, err
}

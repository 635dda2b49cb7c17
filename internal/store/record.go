package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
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

// ParseKey is the reverse of String.
func ParseKey(name string) (Key, bool) {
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
	Site       *Site     `json:"site,omitempty"` // the first release wrote none
	Ready      bool      `json:"ready"`
	Ports      []Port    `json:"ports"`
}

// Port is one interface of an attachment.
type Port struct {
	VMI       string         `json:"vmi"`
	VM        string         `json:"vm"`
	Network   string         `json:"virtualNetwork"`
	IfName    string         `json:"ifname"`
	HostLink  string         `json:"hostLink"`
	VLAN      int            `json:"vlan,omitempty"` // set in nested mode
	MAC       string         `json:"mac,omitempty"`
	Addresses []link.Address `json:"addresses,omitempty"`
	Unused    netip.Addr     `json:"unusedAddress,omitzero"` // Contrail's IPv6 address, for a pod that cannot have one
	Routes    []link.Route   `json:"routes,omitempty"`
	Plug      *Plug          `json:"plug,omitempty"` // the first release wrote none
}

// Plug is what else it takes to plug a port again.
type Plug struct {
	NetworkID string           `json:"networkID"`
	ProjectID string           `json:"projectID,omitempty"`
	Type      vrouter.PortType `json:"type"`
	VMKey     string           `json:"vmKey,omitempty"` // the agent's key for the VM's config
}

// Addrs returns the port's address of each family in Contrail, where it has one.
func (p Port) Addrs() (v4, v6 netip.Addr) {
	v6 = p.Unused
	for _, address := range p.Addresses {
		if addr := address.Prefix.Addr(); addr.Is4() {
			v4 = addr
		} else {
			v6 = addr
		}
	}
	return v4, v6
}

// Prefixes lists the port's addresses.
func (p Port) Prefixes() []netip.Prefix {
	var prefixes []netip.Prefix
	for _, address := range p.Addresses {
		prefixes = append(prefixes, address.Prefix)
	}
	return prefixes
}

// DefaultRoutes lists a default route through each of the port's gateways.
func (p Port) DefaultRoutes() (routes []link.Route) {
	for _, address := range p.Addresses {
		if address.Gateway.IsValid() {
			routes = append(routes, link.Route{To: address.Default(), Via: address.Gateway})
		}
	}
	return routes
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
	names, err := s.names(attachments)
	keys := map[Key]bool{}
	for _, name := range names {
		if target, temporary := strings.CutPrefix(name, "."); temporary {
			name = strings.TrimSuffix(target, ".tmp")
		}
		if key, ok := ParseKey(name); ok {
			keys[key] = true
		}
	}
	return slices.Collect(maps.Keys(keys)), err
}

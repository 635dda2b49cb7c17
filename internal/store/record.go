package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// format is the version of a record. It has stayed the same while members were
// added, so that an earlier release can read a later one's records.
const format = 1

// Record describes an attachment. ADD writes it before it changes anything,
// and again with the addresses when it is done.
type Record struct {
	Format int `json:"format"`
	Key
	Pod        string    `json:"pod,omitempty"` // namespace/name, or outside Kubernetes the container's name
	Netns      string    `json:"netns"`
	HostNetns  uint64    `json:"hostNetns"`  // inode of the namespace that holds the host links; 0 if not known
	HostMounts uint64    `json:"hostMounts"` // and of the mount namespace in which Netns is a path
	Created    time.Time `json:"created"`
	Started    Stamp     `json:"started"`
	Site       Site      `json:"site"`
	Ready      bool      `json:"ready"`
	Ports      []Port    `json:"ports"`
	// HostPorts is set before the first of their rules is made.
	HostPorts *HostPorts `json:"hostPorts,omitempty"`
	// Hold is set only in a pending delete.
	Hold *Hold `json:"hold,omitempty"`

	stored bool
}

// InKubernetes reports whether Pod is a Kubernetes pod's name, which one pod has at a time. Other
// containers may share theirs: a Nomad group's allocations do, and so do podman's after a rename.
func InKubernetes(pod string) bool { return strings.Contains(pod, "/") }

// IsStored reports whether the record is the file in the state folder, and no stand-in for it.
func (r *Record) IsStored() bool { return r.stored }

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

// Write stores a record, whole or not at all. Only with sync does it outlast a power cut.
func (s Store) Write(record *Record, sync bool) error {
	if err := s.writeAt(s.RecordPath(record.Key), record, sync); err != nil {
		return err
	}
	record.stored = true
	return nil
}

func (s Store) writeAt(path string, record *Record, sync bool) error {
	record.Format = format
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	if err := s.prepare(); err != nil {
		return err
	}
	if !sync {
		return wholefile.WriteUnsynced(path, data, 0o644)
	}
	if err := wholefile.Write(path, data, 0o644); err != nil {
		return err
	}
	return wholefile.SyncDir(filepath.Dir(path))
}

// Read loads a record. If there is none, the error is fs.ErrNotExist.
func (s Store) Read(key Key) (*Record, error) {
	record, err := readAt(s.RecordPath(key))
	if err != nil {
		return nil, err
	}
	record.Key, record.stored = key, true
	return record, nil
}

func readAt(path string) (*Record, error) {
	data, err := os.ReadFile(path)
	if isMissing(err) {
		return nil, fs.ErrNotExist
	} else if err != nil {
		return nil, err
	}
	record, err := decodeRecord(data)
	if err == nil && record.Site.Dir == "" {
		err = errors.New("it has no site")
	}
	if err != nil {
		return nil, fmt.Errorf("record %s is corrupt: %w", path, err)
	}
	return record, nil
}

func decodeRecord(data []byte) (*Record, error) {
	var record Record
	switch err := json.Unmarshal(data, &record); {
	case err != nil:
		return nil, err
	case record.Format != format:
		return nil, fmt.Errorf("its format is %d, and this release reads %d", record.Format, format)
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

// Touch makes the record newer than the port files that have just been written from it.
func (s Store) Touch(key Key) error { return touch(s.RecordPath(key)) }

// touch takes the time from the kernel, as a write does.
func touch(path string) error {
	if err := unix.Utimes(path, nil); err != nil {
		return &fs.PathError{Op: "touch", Path: path, Err: err}
	}
	return nil
}

// OlderThan reports whether a file was written after the key's record.
func (s Store) OlderThan(key Key, path string) bool {
	record, recordErr := os.Stat(s.RecordPath(key))
	file, fileErr := os.Stat(path)
	return recordErr == nil && fileErr == nil && file.ModTime().After(record.ModTime())
}

// MoveFrom moves a record here from another state folder.
func (s Store) MoveFrom(from Store, key Key) error {
	if from == s {
		return nil
	}
	record, err := from.Read(key)
	if err != nil {
		return err
	}
	if err := s.Write(record, true); err != nil {
		return err
	}
	return from.Drop(key)
}

// Drop removes a record.
func (s Store) Drop(key Key) error { return wholefile.Remove(s.RecordPath(key)) }

// Keys lists the keys that the store Has.
func (s Store) Keys() ([]Key, error) {
	all, err := names(s.path(attachments, ""))
	var keys []Key
	for _, name := range all {
		if key, ok := ParseKey(name); ok {
			keys = append(keys, key)
		}
	}
	return keys, err
}

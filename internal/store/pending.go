package store

import (
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// KeepAsPending turns a record into a pending delete for each of the given ports.
// A stored record only gets new names, which a full disk allows.
func (s Store) KeepAsPending(record *Record, ports []Port) error {
	for i, port := range ports {
		path := s.path(pending, port.VMI)
		var err error
		switch {
		case !record.stored:
			err = s.writeAt(path, record, true)
		case i < len(ports)-1:
			err = relink(s.RecordPath(record.Key), path)
		default:
			err = os.Rename(s.RecordPath(record.Key), path)
		}
		if err != nil {
			return err
		}
		_ = touch(path) // the age of a pending delete counts from now; after a failure it only looks older
	}
	return s.Forget(record)
}

// Forget removes a record's file, if it came from one.
func (s Store) Forget(record *Record) error {
	if !record.stored {
		return nil
	}
	return s.Drop(record.Key)
}

func relink(from, to string) error {
	if err := wholefile.Remove(to); err != nil {
		return err
	}
	return os.Link(from, to)
}

// Pending returns the record of a port's pending delete, with that port alone.
// If there is none, the error is fs.ErrNotExist.
func (s Store) Pending(vmi string) (*Record, error) {
	record, err := readAt(s.path(pending, vmi))
	if err != nil {
		return nil, err
	}
	record.Ports = slices.DeleteFunc(record.Ports, func(p Port) bool { return p.VMI != vmi })
	if len(record.Ports) == 0 {
		return nil, fmt.Errorf("record %s is corrupt: it lacks that VMI", s.path(pending, vmi))
	}
	return record, nil
}

// PendingFor reports whether a port's delete is pending, and for how long it has been.
func (s Store) PendingFor(vmi string) (time.Duration, bool) {
	info, err := os.Lstat(s.path(pending, vmi))
	if err != nil {
		return 0, false
	}
	return time.Since(info.ModTime()), true
}

// DropPending drops a port's pending delete.
func (s Store) DropPending(vmi string) error { return wholefile.Remove(s.path(pending, vmi)) }

// PendingPorts lists the ports that have a pending delete.
func (s Store) PendingPorts() ([]string, error) { return s.uuids(pending) }

// CountPending returns the number of pending deletes, and the age of the oldest that has no hold.
// One that has may be a stopped container's, which is no fault at any age.
func (s Store) CountPending() (count int, oldest time.Duration, err error) {
	ids, err := s.PendingPorts()
	for _, vmi := range ids {
		if record, err := s.Pending(vmi); err == nil && record.Hold != nil {
			continue
		}
		age, _ := s.PendingFor(vmi)
		oldest = max(oldest, age)
	}
	return len(ids), oldest, err
}

// uuids lists a folder, without whatever else someone has put in it.
func (s Store) uuids(folder string) ([]string, error) {
	all, err := names(s.path(folder, ""))
	return slices.DeleteFunc(all, func(name string) bool { return !vrouter.IsUUID(name) }), err
}

package store

import (
	"os"
	"time"
)

// Hold says, for people, whose object in Contrail keeps a port's from being deleted. Only a
// refused delete names an object that RBAC hides, so a command that changes nothing reads it here.
type Hold struct {
	Problem string `json:"problem"`
	Advice  string `json:"advice"`
}

// Held returns the pending deletes that have a hold, of those that can be read.
func (s Store) Held() (held []*Record) {
	ids, _ := s.PendingPorts()
	for _, vmi := range ids {
		if record, err := s.Pending(vmi); err == nil && record.Hold != nil {
			held = append(held, record)
		}
	}
	return held
}

// NoteHold writes a hold into a port's pending delete, which keeps its age.
func (s Store) NoteHold(vmi string, hold Hold) error {
	record, err := s.Pending(vmi)
	if err != nil {
		return err
	}
	if record.Hold != nil && *record.Hold == hold {
		return nil
	}
	path := s.path(pending, vmi)
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	record.Hold = &hold
	if err := s.writeAt(path, record, true); err != nil {
		return err
	}
	return os.Chtimes(path, time.Time{}, info.ModTime())
}

package store

import (
	"encoding/binary"
	"time"
)

// The lock file's content is a table of when things last happened. It has a fixed
// size, so it needs no cleaning. It is only a hint: a slot may be lost to another
// name or to a full disk.
const (
	slots    = 4096
	slotSize = 16 // the name's hash, and the time in Unix milliseconds
)

// NoteUnplug records that the agent was sent a port's DELETE just now.
func (s Store) NoteUnplug(vmi string) { s.note(vmi) }

// UnpluggedWithin reports whether NoteUnplug was called for a port so recently.
func (s Store) UnpluggedWithin(vmi string, period time.Duration) bool {
	when, ok := s.noted(vmi)
	return ok && time.Since(when).Abs() < period
}

// NoteRefusal records that an ADD found its interface's name taken.
func (s Store) NoteRefusal(key Key) {
	if s.prepare() == nil {
		s.note(key.String())
	}
}

// Refused reports whether NoteRefusal was called for a key.
func (s Store) Refused(key Key) bool {
	_, ok := s.noted(key.String())
	return ok
}

func slotOf(name string) int64 { return int64(hashOf(name)%slots) * slotSize }

func (s Store) note(name string) {
	file, err := s.openLockFile()
	if err != nil {
		return
	}
	defer file.release()
	slot := binary.BigEndian.AppendUint64(nil, hashOf(name))
	_, _ = file.WriteAt(binary.BigEndian.AppendUint64(slot, uint64(time.Now().UnixMilli())), slotOf(name))
}

func (s Store) noted(name string) (when time.Time, ok bool) {
	file, err := s.openLockFile()
	if err != nil {
		return when, false
	}
	defer file.release()
	slot := make([]byte, slotSize)
	_, _ = file.ReadAt(slot, slotOf(name)) // past the end it stays zero
	return time.UnixMilli(int64(binary.BigEndian.Uint64(slot[8:]))), binary.BigEndian.Uint64(slot) == hashOf(name)
}

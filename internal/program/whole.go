package program

import (
	"debug/elf"
	"io"
)

// IsWhole reports whether r is a script, or an ELF program that holds all the bytes that
// its headers promise. A cut one may start, and crash only later.
func IsWhole(r io.ReaderAt, size int64) bool {
	var start [2]byte
	if _, err := r.ReadAt(start[:], 0); err == nil && string(start[:]) == "#!" {
		return true
	}
	parsed, err := elf.NewFile(r)
	if err != nil {
		return false
	}
	for _, segment := range parsed.Progs {
		if segment.Off+segment.Filesz > uint64(size) {
			return false
		}
	}
	for _, section := range parsed.Sections {
		if section.Type != elf.SHT_NOBITS && section.Offset+section.FileSize > uint64(size) {
			return false
		}
	}
	return true
}

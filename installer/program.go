package main

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"strings"
)

const pluginPackage = "/plugins/opencontrail"

// isOurs reports whether f is a whole build of this plugin, of any version.
func (f *file) isOurs() bool {
	if f == nil || !isWhole(f.data) {
		return false
	}
	info, err := buildinfo.Read(bytes.NewReader(f.data))
	return err == nil && strings.HasSuffix(info.Path, pluginPackage)
}

// isWhole reports whether data is a script, or an ELF program that holds all
// the bytes its headers promise. A cut one may start, and crash only later.
func isWhole(data []byte) bool {
	if bytes.HasPrefix(data, []byte("#!")) {
		return true
	}
	parsed, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return false
	}
	size := uint64(len(data))
	for _, segment := range parsed.Progs {
		if segment.Off+segment.Filesz > size {
			return false
		}
	}
	for _, section := range parsed.Sections {
		if section.Type != elf.SHT_NOBITS && section.Offset+section.FileSize > size {
			return false
		}
	}
	return true
}

// checkMachine refuses a program for another processor than our own, as one
// URL for all the nodes of a mixed cluster would bring.
func checkMachine(data []byte) error {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	if other, err := elf.NewFile(bytes.NewReader(data)); err == nil && other.Machine != self.Machine {
		return fmt.Errorf("built for %v, but this node is %v", other.Machine, self.Machine)
	}
	return nil
}

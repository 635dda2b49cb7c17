package program

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"
)

// maxInterpreter is as much of a "#!" line as the kernel reads.
const maxInterpreter = 256

// interpreterOf returns the program that a script's first line names, or a binary's loader.
func interpreterOf(r io.ReaderAt) string {
	start, _ := io.ReadAll(io.NewSectionReader(r, 0, maxInterpreter))
	if line, isScript := strings.CutPrefix(string(start), "#!"); isScript {
		// A carriage return is part of the name, for the kernel too.
		words := strings.FieldsFunc(line, func(c rune) bool { return c == ' ' || c == '\t' || c == '\n' })
		if len(words) == 0 {
			return ""
		}
		return words[0]
	}
	parsed, err := elf.NewFile(r)
	if err != nil {
		return ""
	}
	for _, segment := range parsed.Progs {
		if segment.Type == elf.PT_INTERP {
			path, _ := io.ReadAll(io.LimitReader(segment.Open(), maxInterpreter))
			return string(bytes.TrimRight(path, "\x00"))
		}
	}
	return ""
}

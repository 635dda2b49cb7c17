package cluster

import (
	"bytes"
	"errors"
)

// maxLine bounds what a node that never ends its line can make us keep.
const maxLine = 64 << 10

// Lines is a writer that hands on each line, without its end.
type Lines struct {
	Each func(line []byte) error // must not keep line

	partial      []byte
	lastWasEmpty bool
}

func (l *Lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		l.partial = append(l.partial, piece...)
		if len(l.partial) > maxLine {
			return 0, errors.New("a line of the answer is longer than 64 KiB")
		}
		line, ended := bytes.CutSuffix(l.partial, []byte("\n"))
		if !ended {
			break
		}
		l.partial = l.partial[:0]
		l.lastWasEmpty = len(line) == 0
		if err := l.Each(line); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// EndsWithEmptyLine reports whether the last thing written was an empty line.
func (l *Lines) EndsWithEmptyLine() bool { return l.lastWasEmpty && len(l.partial) == 0 }

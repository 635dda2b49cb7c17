package command

import (
	"errors"
	"io"
	"syscall"
)

// checkedWriter remembers a write that failed, since what prints a report returns no error.
// A closed pipe is no failure: its reader has had enough.
type checkedWriter struct {
	out     io.Writer
	failure error
}

func (w *checkedWriter) Write(data []byte) (int, error) {
	n, err := w.out.Write(data)
	if err != nil && !errors.Is(err, syscall.EPIPE) {
		w.failure = err
	}
	return n, err
}

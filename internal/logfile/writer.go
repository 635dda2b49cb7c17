package logfile

import (
	"bytes"
	"io"
	"time"
)

// patience is how long a call waits for its log, once.
const patience = 100 * time.Millisecond

// writer keeps a full pipe or a hung disk from holding up a call. It waits for
// each line until one is late. From then on it only queues them, while it has room.
type writer struct {
	lines   chan []byte
	written chan struct{}
	late    bool
}

func newWriter(open func() io.Writer) *writer {
	w := &writer{lines: make(chan []byte, 256), written: make(chan struct{}, 1)}
	go func() {
		out := open()
		for line := range w.lines {
			_, _ = out.Write(line)
			select {
			case w.written <- struct{}{}:
			default:
			}
		}
	}()
	return w
}

// Write is never called twice at once, since slog's handlers take a lock.
func (w *writer) Write(line []byte) (int, error) {
	select {
	case w.lines <- bytes.Clone(line):
	default:
	}
	if !w.late {
		select {
		case <-w.written:
		case <-time.After(patience):
			w.late = true
		}
	}
	return len(line), nil
}

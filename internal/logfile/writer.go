package logfile

import (
	"bytes"
	"io"
	"sync"
	"time"
)

// A call waits up to one tick for each line to be written. Once a line has taken longer, it
// stops waiting for lines. At its end, it waits up to flushTicks for those that are still queued.
const (
	tick       = 100 * time.Millisecond
	flushTicks = 20
)

// writer keeps a full pipe or a hung disk from holding up a call. It drops no
// line: those that are late stay queued, in order.
type writer struct {
	out io.Writer // set by the first step

	mu   sync.Mutex
	idle chan struct{} // closed when every step so far is done
	late bool
}

func newWriter(open func() io.Writer) *writer {
	w := &writer{idle: make(chan struct{})}
	close(w.idle)
	w.enqueue(func() { w.out = open() })
	return w
}

func (w *writer) enqueue(step func()) {
	previous, done := w.idle, make(chan struct{})
	w.idle = done
	go func() {
		<-previous
		step()
		close(done)
	}()
}

// Write waits for the line, so that a call that is killed has logged its last step.
func (w *writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	line = bytes.Clone(line)
	w.enqueue(func() { _, _ = w.out.Write(line) })
	if !w.late {
		w.late = !w.await(1)
	}
	return len(line), nil
}

func (w *writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.await(flushTicks)
}

// await reports whether the queue has emptied. It counts ticks and not time, so
// that a process that got no CPU for a while does not take its log for hung.
func (w *writer) await(ticks int) bool {
	for range ticks {
		select {
		case <-w.idle:
			return true
		case <-time.After(tick):
		}
	}
	return false
}

package cluster

import (
	"context"
	"io"
	"sync"
)

// gate is shared by the two writers of one Exec. client-go only logs a writer's error, and
// may still write after a cancelled stream has returned.
type gate struct {
	mutex      sync.Mutex
	isShut     bool
	fail       context.CancelCauseFunc
	afterWrite func()
}

func (g *gate) shut() {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.isShut = true
}

// gated is a writer that passes its data through a gate.
type gated struct {
	gate *gate
	to   io.Writer
}

func (g gated) Write(data []byte) (int, error) {
	g.gate.mutex.Lock()
	defer g.gate.mutex.Unlock()
	if g.gate.isShut {
		return 0, io.ErrClosedPipe
	}
	n, err := g.to.Write(data)
	g.gate.afterWrite()
	if err != nil {
		g.gate.fail(err)
	}
	return n, err
}

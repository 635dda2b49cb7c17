package reconcile

import (
	"context"
	"errors"
	"sync"
)

// silences lets a pass wait for a silent server once, and not once for each port.
type silences struct {
	mu      sync.Mutex
	servers map[string]error
}

// ask makes a request, unless the server has been found silent. One slow reply does not
// show that, so a request that times out is followed by a probe, if there is one.
func (s *silences) ask(server string, request, probe func() error) error {
	if err := s.of(server); err != nil {
		return err
	}
	err := request()
	if !timedOut(err) {
		return err
	}
	silence := err
	if probe != nil {
		silence = probe()
	}
	if timedOut(silence) {
		s.note(server, silence)
	}
	return err
}

func timedOut(err error) bool { return errors.Is(err, context.DeadlineExceeded) }

func (s *silences) of(server string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.servers[server]
}

func (s *silences) note(server string, silence error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.servers == nil {
		s.servers = map[string]error{}
	}
	s.servers[server] = silence
}

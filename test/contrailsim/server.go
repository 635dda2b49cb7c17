package contrailsim

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
)

// logLimit bounds the request log of a simulator that runs for long.
const logLimit = 100_000

// Server is one of the simulator's HTTP servers. It does not use net/http's
// server, which cannot misbehave as the agent's does.
type Server struct {
	handle func(Request) reply
	tls    *tls.Config // changed only while stopped
	// agentLike makes every reason phrase "OK", ignores "Connection: close", loses
	// a pipelined request, and leaves a malformed one unanswered.
	agentLike bool

	mu    sync.Mutex
	addrs []string
	hook  Hook
	log   []Request
	// failedHandshakes counts the connections that ended before TLS was set up.
	failedHandshakes int
	stop             func() // nil while stopped
}

type reply struct {
	status int
	header http.Header
	body   string
}

func jsonReply(status int, v any) reply {
	return reply{status, http.Header{"Content-Type": {"application/json"}}, string(encode(v))}
}

// encode marshals one of the simulator's own values, which cannot fail.
func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Addr returns the first address on which the server listens.
func (s *Server) Addr() string { return s.Addrs()[0] }

// Addrs returns every address on which the server listens.
func (s *Server) Addrs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.addrs)
}

// SetHook replaces the hook. Nil removes it.
func (s *Server) SetHook(hook Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hook = hook
}

// Requests returns the latest requests, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.log)
}

// Count returns the number of logged requests that match, as by Request.Is.
func (s *Server) Count(method, pathPrefix string) int {
	return len(slices.DeleteFunc(s.Requests(), func(r Request) bool { return !r.Is(method, pathPrefix) }))
}

// ClearRequests empties the request log.
func (s *Server) ClearRequests() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = nil
}

// Running reports whether the server is listening.
func (s *Server) Running() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stop != nil
}

// Start listens again, on the same addresses. A running server is left alone.
func (s *Server) Start() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(context.Background())
	var listeners []*net.TCPListener
	stop := func() {
		cancel()
		for _, listener := range listeners {
			shutDown(listener)
		}
	}
	for i, addr := range s.addrs {
		listener, err := net.Listen("tcp", addr)
		if err != nil {
			stop()
			return err
		}
		s.addrs[i] = listener.Addr().String()
		listeners = append(listeners, listener.(*net.TCPListener))
		go s.accept(ctx, listener, s.tls)
	}
	s.stop = stop
	return nil
}

// Stop closes the listeners and every connection. Held requests are lost.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

// shutDown frees the address at once. Close alone would not while a child
// process that is between fork and exec holds a copy of the socket.
func shutDown(listener *net.TCPListener) {
	if raw, err := listener.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
	listener.Close()
}

// FailedHandshakes counts what the real agent logs an error for, such as plain HTTP to a server with TLS.
func (s *Server) FailedHandshakes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failedHandshakes
}

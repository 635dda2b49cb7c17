// Package controlnode stands in for Contrail's control node, towards two real vRouter
// agents. Over XMPP it sends them config objects, and reflects the routes that they publish.
package controlnode

import (
	"context"
	"errors"
	"io"
	"log"
	"maps"
	"net"
	"sync"

	"github.com/opencontrail/cni/test/contrailsim"
)

// Address is where the control node listens: beside the test bed's config API.
const Address = "192.0.2.10:5269"

// Source has the config objects. The simulator is one.
type Source interface {
	// Documents returns every object as of now, by uuid. The caller changes none.
	Documents() map[string]contrailsim.Document
	// OnChange has the function called whenever an object changes.
	OnChange(func())
}

// Server is a control node. Start and Stop must not be called concurrently.
type Server struct {
	source  Source
	stop    context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	sessions map[*session]bool
	routes   routeTable
}

// New returns a stopped control node.
func New(source Source) *Server {
	s := &Server{source: source, stop: func() {}, sessions: map[*session]bool{}, routes: newRouteTable()}
	source.OnChange(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for session := range s.sessions {
			session.configChanged.raise()
		}
	})
	return s
}

// Start listens for agents.
func (s *Server) Start() error {
	listener, err := net.Listen("tcp", Address)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stop = func() {
		cancel()
		listener.Close()
	}
	s.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			s.running.Go(func() {
				err := s.serve(ctx, conn)
				if ctx.Err() == nil && !errors.Is(err, io.EOF) {
					log.Printf("control node: the connection from %s ended: %v", conn.RemoteAddr(), err)
				}
			})
		}
	})
	return nil
}

// Stop drops the agents' connections, and refuses new ones until Start.
func (s *Server) Stop() {
	s.stop()
	s.running.Wait()
}

// Serves reports whether the agent of this name is connected, and has been sent config.
func (s *Server) Serves(agent string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for session := range s.sessions {
		if session.agent == agent && session.configured.Load() {
			return true
		}
	}
	return false
}

func (s *Server) join(session *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[session] = true
}

// leave withdraws the agent's routes at once, as a control node without graceful restart does.
func (s *Server) leave(session *session) {
	s.changeRoutes(func() {
		delete(s.sessions, session)
		for instance := range s.routes.paths {
			s.routes.withdrawAll(session, instance)
		}
	})
}

// changeRoutes calls change under the lock, and then has every session catch up.
func (s *Server) changeRoutes(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	for session := range s.sessions {
		session.routesChanged.raise()
	}
}

// routesFor returns the routes of the instances to which an agent has subscribed.
func (s *Server) routesFor(session *session) routes {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := routes{}
	for instance := range session.instances {
		maps.Copy(wanted, s.routes.best(instance, session.imports[instance]))
	}
	// A flood tree is for its members, and only once it has two.
	maps.DeleteFunc(wanted, func(r route, paths []*path) bool { return r.family == flood && len(paths) < 2 })
	return wanted
}

// signal wakes a session. Raised twice before the session looks, it wakes it once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Package controlnode stands in for Contrail's control node, towards one real
// vRouter agent. It sends the simulator's config objects over XMPP, and ignores
// the routes that the agent publishes, which pods on one node do not need.
//
// A port's security groups are sent with their ACLs, so the agent filters by them.
// Network policies, tags and firewall policies are not simulated.
package controlnode

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"

	"github.com/opencontrail/cni/test/contrailsim"
)

// Address is where the control node listens.
const Address = "127.0.0.1:5269"

// Server is a control node. Start and Stop must not be called concurrently.
type Server struct {
	sim     *contrailsim.Sim
	changed chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New returns a stopped control node that serves the simulator's config.
func New(sim *contrailsim.Sim) *Server {
	s := &Server{sim: sim, changed: make(chan struct{}, 1), stop: func() {}}
	sim.OnChange(func() {
		select {
		case s.changed <- struct{}{}:
		default:
		}
	})
	return s
}

// Start listens, and serves one connection at a time.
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
			if err := s.serve(ctx, conn); ctx.Err() == nil && !errors.Is(err, io.EOF) {
				log.Printf("control node: the agent's connection ended: %v", err)
			}
		}
	})
	return nil
}

// Stop drops the agent's connection, and refuses new ones until Start.
func (s *Server) Stop() {
	s.stop()
	s.running.Wait()
}

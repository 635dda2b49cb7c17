package contrailsim

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

// Timing sets how slow the agent is. With the zero value all is immediate.
type Timing struct {
	// Subscribe is how long config takes to follow a subscription.
	Subscribe time.Duration
	// Resolve is how long a new interface waits for config that the agent has, as
	// on a busy agent. Until then it cannot be told from a wedged one.
	Resolve time.Duration
	// Activate is how long traffic takes to follow config and carrier.
	Activate time.Duration
	// Delete is how long a DELETE stays queued, while GET still answers 200.
	Delete time.Duration
	// Linger is how long a deleted interface stays in the table. A POST in
	// that time wedges the port. Delete and Linger apply from release 4.
	Linger time.Duration
}

// Realistic is the real agent at its quickest: it activates a port after GET
// says 200, and a deleted interface lingers after GET says 404.
var Realistic = Timing{Activate: 20 * time.Millisecond, Linger: 100 * time.Millisecond}

// Agent is the vRouter agent.
type Agent struct {
	*Server
	// Introspect serves the introspect pages. It starts and stops with the agent.
	Introspect *Server

	sim      *Sim
	dir      string
	dpdk     bool
	starting sync.Mutex

	// Guarded by sim.mu.
	timing Timing
	// frozen is nil while a control node is connected. Otherwise it holds the VMs
	// whose config had arrived.
	frozen map[string]bool
	drops  map[string]uint64 // by reason; they are the kernel module's, so a restart keeps them
	*agentMemory
}

// agentMemory is what a restart loses. As in the real agent, what was posted
// is kept apart from the interfaces, which follow it through a queue.
type agentMemory struct {
	ports       map[string]*portPost // by VMI
	vmPorts     map[vmKey]*vmPost
	interfaces  map[string]*vif        // by VMI
	lingering   map[string]*vif        // by VMI
	queues      map[string][]operation // by VMI
	subscribers map[string]int         // by VM
	syncs       int
	numbers     map[string]int // of next hops and routing instances, by their VMI or name
	flows       []Flow         // by index
}

type vif struct {
	name   string
	index  int
	post   *portPost // nil if it came through /vm
	wedged bool
	busy   bool // its config is yet to be applied
	// flowsEnd is when the last flow lets go of a deleted interface.
	flowsEnd time.Time
}

func newAgent(s *Sim, opts Options) *Agent {
	a := &Agent{sim: s, dir: cmp.Or(opts.PortsDir, "/var/lib/contrail/ports"), dpdk: opts.DPDK, timing: opts.Timing, agentMemory: newMemory()}
	a.drops = map[string]uint64{}
	a.Server = &Server{addrs: []string{cmp.Or(opts.Agent, "127.0.0.1:9091")}, handle: a.route, agentLike: true}
	host, port, _ := net.SplitHostPort(a.Addr())
	if port != "0" {
		port = "8085"
	}
	a.Introspect = &Server{addrs: []string{cmp.Or(opts.Introspect, net.JoinHostPort(host, port))}, handle: a.introspect, agentLike: true}
	return a
}

func newMemory() *agentMemory {
	return &agentMemory{
		ports: map[string]*portPost{}, vmPorts: map[vmKey]*vmPost{},
		interfaces: map[string]*vif{}, lingering: map[string]*vif{},
		queues: map[string][]operation{}, subscribers: map[string]int{}, numbers: map[string]int{},
	}
}

// PortsDir returns the folder of the port files.
func (a *Agent) PortsDir() string { return a.dir }

// SetTiming applies to requests that arrive from now on.
func (a *Agent) SetTiming(timing Timing) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	a.timing = timing
}

// Start starts a stopped agent. It has forgotten every port, and replays the
// port files whose link exists. Until then the old ports carry traffic, as
// they do in the kernel module.
func (a *Agent) Start() error {
	a.starting.Lock()
	defer a.starting.Unlock()
	if a.Running() {
		return nil
	}
	files, err := a.readFiles()
	if err != nil {
		return err
	}
	a.sim.mu.Lock()
	old := a.agentMemory
	a.agentMemory = newMemory()
	clear(a.frozen)
	for _, replay := range files {
		replay()
	}
	for id := range old.interfaces {
		a.program(id)
	}
	a.sim.mu.Unlock()
	return errors.Join(a.Introspect.Start(), a.Server.Start())
}

// Stop stops the agent. Its ports go on carrying traffic.
func (a *Agent) Stop() {
	a.Server.Stop()
	a.Introspect.Stop()
}

// Restart is Stop followed by Start.
func (a *Agent) Restart() error {
	a.Stop()
	return a.Start()
}

// Port is a port that the agent holds.
type Port struct {
	VMI  string `json:"vmi"`
	Link string `json:"link"`
	// Route is "/port" or "/vm". Type and DisplayName were posted to the first.
	Route       string `json:"route"`
	Type        int    `json:"type"`
	DisplayName string `json:"displayName,omitempty"`
	Resolved    bool   `json:"resolved"` // it has its config, and can carry traffic
	Wedged      bool   `json:"wedged,omitempty"`
	Deleting    bool   `json:"deleting,omitempty"` // a DELETE is queued
}

// Ports lists the ports that clients have added, by VMI.
func (a *Agent) Ports() []Port {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	list := []Port{}
	for _, id := range slices.Sorted(maps.Keys(a.interfaces)) {
		v := a.interfaces[id]
		_, resolved := a.resolve(id)
		port := Port{VMI: id, Link: v.name, Route: "/vm", Resolved: resolved, Wedged: v.wedged, Deleting: len(a.queues[id]) > 0}
		if v.post != nil {
			port.Route, port.Type, port.DisplayName = "/port", v.post.Type, v.post.DisplayName
		}
		list = append(list, port)
	}
	return list
}

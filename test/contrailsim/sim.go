package contrailsim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/opencontrail/cni/test/contrailsim/internal/datapath"
)

// Release is a Contrail release.
type Release string

// The simulated releases: one for each generation of the agent's API.
const (
	R32   Release = "3.2"
	R41   Release = "4.1"
	R51   Release = "5.1"
	R2008 Release = "2008"
)

// Releases lists the simulated releases, oldest first.
var Releases = []Release{R32, R41, R51, R2008}

// AtLeast reports whether r is other or a later release.
func (r Release) AtLeast(other Release) bool {
	return slices.Index(Releases, r) >= slices.Index(Releases, other)
}

// Options describe the Contrail to simulate. The zero value is release 2008 on
// Contrail's usual ports. In an address, port 0 picks a free port.
type Options struct {
	Release    Release
	Agent      string   // default 127.0.0.1:9091
	Introspect string   // default port 8085 of the agent's host
	API        []string // default 127.0.0.1:8082
	PortsDir   string   // default /var/lib/contrail/ports
	Cluster    string   // the manager's cluster name; default k8s

	// Networks are created at start, and the first is the pods' default.
	// With none there is the manager's PodNetwork.
	Networks []Network
	// PodForwarding replaces the mode of the pods' default network. The manager's
	// own is L3, but has no mode in release 3.2.
	PodForwarding Forwarding
	Timing        Timing
	DPDK          bool // vRouter runs in DPDK

	TLS      bool         // serve the config API and Keystone with a generated CA
	Keystone *Credentials // make the config API demand a token for this user

	// Trunk names the link on which a nested node's tagged frames arrive.
	Trunk string
	// LinkLocal lets the node reach each port at its link-local address. That takes the program nft.
	LinkLocal bool
	// NoDatapath leaves the kernel alone, so no privilege is needed.
	NoDatapath bool
}

// Sim is a running simulator. Its methods are safe for concurrent use.
type Sim struct {
	Release  Release
	Agent    *Agent
	API      *Server
	Keystone *Keystone // nil unless Options.Keystone is set
	CA       []byte    // PEM; nil unless Options.TLS is set

	cluster  string
	datapath *datapath.Datapath // nil with NoDatapath

	// mu guards what follows, and the agent. Nothing slow happens under it.
	mu             sync.Mutex
	closed         bool
	store          *store
	router         *object // this node's virtual-router
	defaultNetwork string
	pods           map[string]*podState // by UID
	podsByName     map[string]*podState // the published ones, by Pod.key
}

// Start starts a simulator. It is listening when Start returns.
func Start(opts Options) (*Sim, error) {
	s := &Sim{
		Release:    cmp.Or(opts.Release, R2008),
		cluster:    cmp.Or(opts.Cluster, "k8s"),
		pods:       map[string]*podState{},
		podsByName: map[string]*podState{},
	}
	if !slices.Contains(Releases, s.Release) {
		return nil, fmt.Errorf("release %q is not one of %v", s.Release, Releases)
	}
	if len(opts.API) == 0 {
		opts.API = []string{"127.0.0.1:8082"}
	}
	if len(opts.Networks) == 0 {
		opts.Networks = []Network{PodNetwork(s.Release)}
	}
	opts.Networks = slices.Clone(opts.Networks)
	opts.Networks[0].Forwarding = cmp.Or(opts.PodForwarding, opts.Networks[0].Forwarding)
	s.defaultNetwork = opts.Networks[0].Name
	s.Agent = newAgent(s, opts)
	s.API = &Server{addrs: slices.Clone(opts.API), handle: s.serveAPI}
	s.store = newStore(s.Agent.configChanged)
	s.router = s.store.ensure(kindRouter, nil, "default-global-system-config", "node1")

	if err := s.start(opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Sim) start(opts Options) (err error) {
	if !opts.NoDatapath {
		if s.datapath, err = datapath.Start(opts.Trunk); err != nil {
			return err
		}
	}
	if !opts.NoDatapath && opts.Trunk == "" {
		if err := addVHost(); err != nil {
			return err
		}
	}
	if opts.LinkLocal && s.datapath != nil {
		if err := s.datapath.CarryLinkLocal(VHost); err != nil {
			return err
		}
	}
	for _, network := range opts.Networks {
		if _, err := s.AddNetwork(network); err != nil {
			return err
		}
	}
	if opts.TLS {
		if s.API.tls, s.CA, err = newTLS(opts.API); err != nil {
			return err
		}
	}
	if opts.Keystone != nil {
		if s.Keystone, err = startKeystone(*opts.Keystone, s.API); err != nil {
			return err
		}
	}
	if err := s.API.Start(); err != nil {
		return err
	}
	return s.Agent.Start()
}

// Settle waits until the datapath reflects the agent's ports and the links
// that exist now. It returns what the kernel has refused so far, which is the
// simulator's failure and not its client's.
func (s *Sim) Settle() error {
	if s.datapath == nil {
		return nil
	}
	return s.datapath.Settle()
}

// Close stops the servers and removes the simulator's links. Port files stay, and so does VHost.
func (s *Sim) Close() error {
	s.Agent.Stop()
	s.API.Stop()
	if s.Keystone != nil {
		s.Keystone.Stop()
	}
	s.mu.Lock()
	wasClosed := s.closed
	s.closed = true
	s.mu.Unlock()
	if wasClosed || s.datapath == nil {
		return nil
	}
	return s.datapath.Close()
}

// after runs f under the lock once d has passed. The caller holds the lock, so
// with no delay the effect is there when the caller returns.
func (s *Sim) after(d time.Duration, f func()) {
	if d <= 0 {
		f()
		return
	}
	time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !s.closed {
			f()
		}
	})
}

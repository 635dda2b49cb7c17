// Package datapath carries the simulator's traffic: one Linux bridge for each
// virtual network, with the network's gateway in a namespace of its own.
//
// Plug and Unplug only record what is wanted. One goroutine makes the kernel
// agree, whenever that changes or a wanted link appears. Another listens to ARP
// and neighbour discovery, and answers them on routed networks.
package datapath

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/vishvananda/netlink"
)

// Port is an interface that should carry traffic.
type Port struct {
	ID      string
	Link    string
	VLAN    int // if set, the port is this tag on the trunk, and Link is ignored
	Network string
	MAC     string
}

// request is a port as Plug was given it.
type request struct {
	Port
	addresses []netip.Addr
	delay     time.Duration
}

// Datapath is the set of bridges in the current network namespace.
type Datapath struct {
	trunk      string
	events     *os.File
	capture    *capture
	workers    sync.WaitGroup
	pending    map[string]activation // by link; only the worker touches it
	translated map[string]LinkLocal  // likewise: what the gateways have of linkLocals
	joining    sync.Mutex            // held while a link is in joined, but not yet on its bridge

	mu              sync.Mutex
	changed         *sync.Cond
	closed          bool
	networks        map[string]*network       // by ID
	networkOfBridge map[int]*network          // by the bridge's index
	linkOf          map[string]string         // by port ID
	wanted          map[string]request        // by link
	joined          map[string]membership     // by link
	announcements   map[string][]Announcement // by MAC
	vhost           netlink.Link              // nil unless link-local addresses are carried
	linkLocals      map[string]LinkLocal      // by port ID
	dirty           map[string]bool           // links to look at
	begun           int                       // rounds of the worker
	finished        int
	err             error
}

// Start starts a datapath. Trunk may be empty; sub-interfaces then carry nothing.
func Start(trunk string) (*Datapath, error) {
	// With br_netfilter loaded, the host's firewall would see bridged packets.
	for _, table := range []string{"iptables", "ip6tables", "arptables"} {
		if err := sysctl("bridge/bridge-nf-call-"+table, "0"); err != nil {
			return nil, err
		}
	}
	d := &Datapath{
		trunk:           trunk,
		pending:         map[string]activation{},
		networks:        map[string]*network{},
		networkOfBridge: map[int]*network{},
		linkOf:          map[string]string{},
		wanted:          map[string]request{},
		joined:          map[string]membership{},
		announcements:   map[string][]Announcement{},
		linkLocals:      map[string]LinkLocal{},
		dirty:           map[string]bool{},
	}
	d.changed = sync.NewCond(&d.mu)
	var err error
	d.events, err = subscribe()
	if err != nil {
		return nil, err
	}
	d.capture, err = openCapture(d.hear)
	if err != nil {
		d.events.Close()
		return nil, err
	}
	d.workers.Go(d.watch)
	d.workers.Go(d.work)
	d.workers.Go(d.capture.run)
	return d, nil
}

// sysctl sets a key under net/, unless this kernel lacks it.
func sysctl(key, value string) error {
	if err := os.WriteFile("/proc/sys/net/"+key, []byte(value), 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Plug joins the port's link to its network, once the link has had carrier for
// the delay. The gateway routes the addresses to the port's MAC.
func (d *Datapath) Plug(port Port, addresses []netip.Addr, delay time.Duration) {
	if port.VLAN != 0 {
		if d.trunk == "" {
			return
		}
		port.Link = fmt.Sprintf("simvlan%d", port.VLAN)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	old := d.wanted[port.Link]
	if old.Port == port && slices.Equal(old.addresses, addresses) {
		return
	}
	d.unplug(port.ID)
	d.linkOf[port.ID] = port.Link
	d.wanted[port.Link] = request{port, addresses, delay}
	d.mark(port.Link)
}

// Unplug takes the port off its network, if it is on one.
func (d *Datapath) Unplug(id string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unplug(id)
}

func (d *Datapath) unplug(id string) {
	if link, ok := d.linkOf[id]; ok && d.wanted[link].ID == id {
		delete(d.wanted, link)
		d.mark(link)
	}
	delete(d.linkOf, id)
}

func (d *Datapath) mark(link string) {
	d.dirty[link] = true
	d.changed.Broadcast()
}

func (d *Datapath) markAll() {
	for link := range d.wanted {
		d.mark(link)
	}
}

// Settle looks at every wanted link afresh, waits for the outcome, and returns
// the first thing that the kernel has ever refused.
func (d *Datapath) Settle() error {
	d.capture.flush()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.markAll()
	round := d.begun
	if len(d.dirty) > 0 {
		round++
	}
	for d.finished < round && !d.closed {
		d.changed.Wait()
	}
	return d.err
}

// Close removes the datapath's links, and reports what Settle would.
func (d *Datapath) Close() error {
	d.mu.Lock()
	d.closed = true
	d.changed.Broadcast()
	d.mu.Unlock()
	d.events.Close()
	d.capture.file.Close()
	d.workers.Wait()

	d.mu.Lock()
	defer d.mu.Unlock()
	errs := []error{d.err}
	for _, m := range d.joined {
		if m.VLAN != 0 {
			errs = append(errs, m.leave())
		}
	}
	for _, n := range d.networks {
		errs = append(errs, n.remove())
	}
	return errors.Join(errs...)
}

func (d *Datapath) fail(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.err == nil {
		d.err = err
	}
}

func (d *Datapath) work() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for !d.closed {
		if len(d.dirty) == 0 {
			d.changed.Wait()
			continue
		}
		links := d.dirty
		d.dirty = map[string]bool{}
		d.begun++
		d.mu.Unlock()
		if err := d.reconcileLinkLocals(); err != nil {
			d.fail(fmt.Errorf("simulated datapath: link-local addresses: %w", err))
		}
		for link := range links {
			if err := d.reconcile(link); err != nil {
				d.fail(fmt.Errorf("simulated datapath: link %s: %w", link, err))
			}
		}
		d.mu.Lock()
		d.finished++
		d.changed.Broadcast()
	}
}

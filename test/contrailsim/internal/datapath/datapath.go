// Package datapath carries the simulator's traffic: one Linux bridge for each
// virtual network, with the network's gateway in a namespace of its own.
//
// Plug and Unplug only record what is wanted. One goroutine makes the kernel
// agree, whenever that changes or a wanted link appears.
package datapath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"
)

// Port is an interface that should carry traffic.
type Port struct {
	ID      string
	Link    string
	VLAN    int // if set, the port is this tag on the trunk, and Link is ignored
	Network string
	MAC     string
}

// Datapath is the set of bridges in the current network namespace.
type Datapath struct {
	trunk   string
	events  *os.File
	workers sync.WaitGroup
	// Only the worker touches these two, which are by link.
	joined  map[string]membership
	pending map[string]activation

	mu       sync.Mutex
	changed  *sync.Cond
	closed   bool
	networks map[string]*network
	linkOf   map[string]string        // by port ID
	wanted   map[string]Port          // by link
	delays   map[string]time.Duration // by link
	dirty    map[string]bool          // links to look at
	begun    int                      // rounds of the worker
	finished int
	err      error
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
		trunk: trunk, joined: map[string]membership{}, pending: map[string]activation{}, delays: map[string]time.Duration{},
		networks: map[string]*network{}, linkOf: map[string]string{}, wanted: map[string]Port{}, dirty: map[string]bool{},
	}
	d.changed = sync.NewCond(&d.mu)
	var err error
	if d.events, err = subscribe(); err != nil {
		return nil, err
	}
	d.workers.Go(d.watch)
	d.workers.Go(d.work)
	return d, nil
}

// sysctl sets a key under net/, unless this kernel lacks it.
func sysctl(key, value string) error {
	if err := os.WriteFile("/proc/sys/net/"+key, []byte(value), 0); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Plug joins the port's link to its network, once the link has had carrier for the delay.
func (d *Datapath) Plug(port Port, delay time.Duration) {
	if port.VLAN != 0 {
		if d.trunk == "" {
			return
		}
		port.Link = fmt.Sprintf("simvlan%d", port.VLAN)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wanted[port.Link] != port {
		d.unplug(port.ID)
		d.linkOf[port.ID], d.wanted[port.Link], d.delays[port.Link] = port.Link, port, delay
		d.mark(port.Link)
	}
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
		delete(d.delays, link)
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

package datapath

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// membership is a port as it was put on a bridge.
type membership struct {
	Port
	link   netlink.Link
	routed bool
}

// activation is a port whose link has carrier, and that is about to join.
type activation struct {
	Port
	index int
	due   time.Time
}

func (m membership) leave() error {
	if m.VLAN != 0 {
		return unlessGone(m.link, netlink.LinkDel(m.link))
	}
	return unlessGone(m.link, netlink.LinkSetNoMaster(m.link))
}

func isNotFound(err error) bool {
	return errors.As(err, &netlink.LinkNotFoundError{})
}

// unlessGone drops the error of a link that its owner has deleted meanwhile.
func unlessGone(link netlink.Link, err error) error {
	if err != nil {
		if _, lookup := netlink.LinkByIndex(link.Attrs().Index); isNotFound(lookup) {
			return nil
		}
	}
	return err
}

// reconcile makes the kernel agree with what is wanted of one link.
func (d *Datapath) reconcile(name string) error {
	d.mu.Lock()
	wanted := d.wanted[name]
	port := wanted.Port
	network := d.networks[port.Network]
	routed := network != nil && network.routed
	old, wasJoined := d.joined[name]
	d.mu.Unlock()

	if wasJoined && (old.Port != port || old.routed != routed) {
		d.mu.Lock()
		delete(d.joined, name)
		d.mu.Unlock()
		wasJoined = false
		if err := old.leave(); err != nil {
			return err
		}
	}
	pending := d.pending[name]
	delete(d.pending, name)
	if network == nil || name == "" || len(name) >= unix.IFNAMSIZ {
		return nil
	}
	link, err := netlink.LinkByName(name)
	if isNotFound(err) && port.VLAN != 0 {
		link, err = d.addVLAN(port)
	}
	switch {
	case isNotFound(err):
		return nil
	case err != nil:
		return err
	case wasJoined && link.Attrs().MasterIndex == network.bridge.Index:
		return network.route(wanted.addresses, port.MAC)
	case port.VLAN == 0 && link.Attrs().RawFlags&unix.IFF_LOWER_UP == 0:
		return nil
	}
	if pending.Port != port || pending.index != link.Attrs().Index {
		pending = activation{port, link.Attrs().Index, time.Now().Add(wanted.delay)}
	}
	if wait := time.Until(pending.due); wait > 0 {
		d.pending[name] = pending
		time.AfterFunc(wait, func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.mark(name)
		})
		return nil
	}
	if err := network.route(wanted.addresses, port.MAC); err != nil {
		return err
	}
	d.joining.Lock()
	defer d.joining.Unlock()
	d.mu.Lock()
	d.joined[name] = membership{port, link, routed}
	d.mu.Unlock()
	return unlessGone(link, network.join(link, port.MAC, routed))
}

// Forwards reports whether this link, and not an earlier one of its name, has joined its network.
func (d *Datapath) Forwards(link netlink.Link) bool {
	d.joining.Lock()
	defer d.joining.Unlock()
	d.mu.Lock()
	defer d.mu.Unlock()
	m, ok := d.joined[link.Attrs().Name]
	return ok && m.link.Attrs().Index == link.Attrs().Index
}

func (d *Datapath) addVLAN(port Port) (netlink.Link, error) {
	trunk, err := netlink.LinkByName(d.trunk)
	if err != nil {
		// Not wrapped, so that it does not pass for a link that may yet appear.
		return nil, fmt.Errorf("trunk %s: %s", d.trunk, err.Error())
	}
	vlan := &netlink.Vlan{LinkAttrs: netlink.NewLinkAttrs(), VlanId: port.VLAN}
	vlan.Name, vlan.ParentIndex, vlan.Flags = port.Link, trunk.Attrs().Index, net.FlagUp
	if err := netlink.LinkAdd(vlan); err != nil {
		return nil, fmt.Errorf("add VLAN %d to %s: %w", port.VLAN, d.trunk, err)
	}
	return vlan, nil
}

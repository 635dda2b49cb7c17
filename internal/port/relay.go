package port

import (
	"context"
	"errors"
	"fmt"
	"net/netip"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// FindRelay returns the way from the node to a port that forwards, or says why there is none.
func (p *Port) FindRelay(ctx context.Context) (to store.Relay, err error) {
	const instead = "leave the port out, or give the container a floating IP"
	own, _ := p.Stored.Addrs()
	switch {
	case p.Stored.VLAN != 0:
		return to, fault.Advise(fault.New(fault.Unsatisfied, "in nested mode the node has no vRouter through which to reach the container"), instead)
	case !own.IsValid():
		return to, fault.Advise(fault.New(fault.Unsatisfied, "the container has no IPv4 address, and vRouter lets the node reach no other"), instead)
	case p.isLayer2():
		return to, fault.Advise(fault.New(fault.Unsatisfied, "network %s forwards only at layer 2, so the node cannot reach the container", p.Stored.Network),
			"leave the port out, or change the network's forwarding mode")
	}
	held, err := p.node.Contrail.Held(ctx, p.Stored)
	if err != nil {
		return to, err
	}
	to.Source = held.DNS4
	to.Address, err = poll.For(ctx, poll.Soon, func() (netip.Addr, error) { return p.linkLocal(ctx) })
	if err != nil {
		return to, err
	}
	return to, awaitRoute(ctx, to.Address)
}

func (p *Port) linkLocal(ctx context.Context) (netip.Addr, error) {
	activity, err := p.node.Contrail.Activity(ctx, p.Stored.VMI)
	switch {
	case activity.LinkLocal.IsValid():
		return activity.LinkLocal, nil
	case errors.Is(err, context.DeadlineExceeded):
		return netip.Addr{}, fault.New(fault.TryLater, "%w", err)
	case errors.Is(err, contrail.ErrNoIntrospect):
		return netip.Addr{}, fault.Advise(fault.New(fault.Unsatisfied, "the address at which the node reaches the container is unknown, since %w", err),
			`set "vrouter.introspect" to their address`)
	}
	return netip.Addr{}, fault.Advise(fault.New(fault.TryLater, "the agent has given port %s no link-local address", p.Stored.VMI), "run opencontrail doctor")
}

// awaitRoute gives the agent time to add the node's route to a link-local address.
func awaitRoute(ctx context.Context, addr netip.Addr) (err error) {
	ctx, cancel := context.WithTimeout(ctx, usualLag)
	defer cancel()
	for range poll.Attempts(ctx, poll.Soon) {
		if err = hostport.CheckForwarding(addr, FabricLink); err == nil {
			return nil
		}
	}
	return fault.New(fault.Unsatisfied, "%w", err)
}

// CheckRelay compares a record's host ports with the link-local address that its port has now.
func CheckRelay(record *store.Record, linkLocal netip.Addr) error {
	relay := record.Relay()
	switch {
	case relay == nil || relay.Address == linkLocal:
		return nil
	case !linkLocal.IsValid():
		return errors.New("its host ports are closed, since the agent no longer gives it a link-local address, as on a layer 2 network")
	}
	return fmt.Errorf("its host ports are closed, since they lead to %s and the agent has moved the port to %s", relay.Address, linkLocal)
}

// Repoint leads a locked attachment's host ports to its port's new link-local address.
func (n *Node) Repoint(ctx context.Context, record *store.Record, linkLocal netip.Addr) error {
	if err := hostport.CheckPrivileged(); err != nil {
		return fault.Advise(err, "run opencontrail repair on the node itself")
	}
	if err := awaitRoute(ctx, linkLocal); err != nil {
		return err
	}
	record.Relay().Address = linkLocal
	if stored, err := n.Store.Read(record.Key); err == nil && CheckRelay(stored, linkLocal) == nil {
		return nil // another repair has come first, and replacing its rules would close the ports for a moment
	}
	if err := hostport.Repoint(ctx, record.Key, *record.HostPorts); err != nil {
		return err
	}
	if !n.Store.Has(record.Key) { // a DEL has given up waiting for the locks
		return n.unmap(ctx, record)
	}
	n.Log.Info("mapped", "attachment", record.Key, "hostPorts", record.HostPorts.Mappings, "to", linkLocal)
	return n.Store.Write(record, true)
}

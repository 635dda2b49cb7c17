package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
)

// ErrNoRelay means that the node has no way to a standalone container on this network.
var ErrNoRelay = errors.New("cannot be published")

// relayLock is held from the choice of relay ports until the record shows it.
const relayLock = "relay-ports"

// mapThroughRelay publishes a standalone container's ports. Such a container has one port for each ADD.
func (a *addition) mapThroughRelay(ctx context.Context) error {
	key, p := a.request.Key, a.ports[0]
	relay, err := p.FindRelay(ctx)
	err = cmp.Or(err, a.hostPorts.CheckRelayable())
	switch {
	case fault.CodeOf(err) == fault.Unsatisfied && a.hostPorts.Leave != nil:
		a.hostPorts.Leave(err)
		return nil
	case fault.CodeOf(err) == fault.Unsatisfied:
		return fmt.Errorf("host port %s %w: %w", a.hostPorts.Mappings[0], ErrNoRelay, err)
	case err != nil:
		return fmt.Errorf("host port %s: %w", a.hostPorts.Mappings[0], err)
	}
	if err := a.recordRelay(ctx, relay); err != nil {
		return err
	}
	if err := a.clearHostPorts(ctx); err != nil {
		return err
	}
	container := hostport.Container{Netns: a.pod.Path}
	container.Address, _ = p.Stored.Addrs()
	if container.Records, err = recordsOf(a.node, key.ContainerID); err != nil {
		return err
	}
	if err := a.hostPorts.AddRelayed(ctx, key, container); err != nil {
		return err
	}
	a.node.Log.Info("mapped", "hostPorts", a.mapped.Mappings, "to", relay.Address, "backend", a.mapped.Backend)
	return hostport.StartForwarding(a.node.Log, relay.Address)
}

func (a *addition) recordRelay(ctx context.Context, relay store.Relay) error {
	locks := store.Locks{Wait: true}
	defer locks.Release()
	if err := locks.Take(ctx, relayLock); err != nil {
		return err
	}
	dirs, err := port.StateDirs() // a network may have a state folder of its own
	if err != nil {
		return err
	}
	records := slices.Collect(a.node.Store.Records())
	for _, dir := range dirs {
		if store.Store(dir) != a.node.Store {
			records = slices.AppendSeq(records, store.Store(dir).Records())
		}
	}
	if err := a.hostPorts.PickRelay(relay, records); err != nil {
		return err
	}
	return a.recordHostPorts()
}

// HasOtherNetwork reports whether a container has an interface that may serve its host ports. One of
// ours does only if it has mapped them.
func HasOtherNetwork(n *port.Node, containerID string, pod *link.Namespace) bool {
	records, _ := recordsOf(n, containerID)
	return slices.ContainsFunc(pod.EthernetLinks(), func(name string) bool {
		return !slices.ContainsFunc(records, func(r *store.Record) bool { return r.IfName == name && r.HostPorts == nil })
	})
}

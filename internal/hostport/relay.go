package hostport

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/containernetworking/plugins/pkg/ns"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
)

// A standalone container is reached through its port's link-local address, which no security group
// guards. The agent deals those addresses out afresh when it restarts, and a rule for port 80 would
// then open another container's port 80. So each mapping has a relay port that no other on the node
// has. The node's rule leads to that, and a rule inside the container leads on to the real port.
// Until Repoint has caught up with the agent, a connection fails, and reaches nobody else.

// The relay ports lie above those that Linux picks for a program's sockets.
const firstRelayPort, lastRelayPort = 61000, 65535

// Container is the far end of a relay.
type Container struct {
	Netns   string
	Address netip.Addr
	Records []*store.Record // of all its attachments, this one included
}

// CheckRelayable refuses a mapping that no relay can serve.
func (r *Request) CheckRelayable() error {
	if i := slices.IndexFunc(r.Mappings, func(m store.Mapping) bool { return m.HostIP.Is6() }); i >= 0 {
		return fault.Advise(fault.New(fault.Unsatisfied, "%s is an IPv6 address, and vRouter lets the node reach a container only over IPv4", r.Mappings[i].HostIP),
			"name an IPv4 address of the node, or none")
	}
	return nil
}

// PickRelay completes a relay. It gives each mapping a relay port that none of the node's records has.
func (r *Request) PickRelay(relay store.Relay, records []*store.Record) error {
	taken := map[int]bool{}
	for _, record := range records {
		if other := record.Relay(); other != nil {
			for _, port := range other.Ports {
				taken[port] = true
			}
		}
	}
	for port := lastRelayPort; port >= firstRelayPort && len(relay.Ports) < len(r.Mappings); port-- {
		if !taken[port] {
			relay.Ports = append(relay.Ports, port)
		}
	}
	if len(relay.Ports) < len(r.Mappings) {
		return fault.Advise(fault.New(fault.Unsatisfied, "this node's containers would have %d host ports, and the limit is %d",
			len(taken)+len(r.Mappings), lastRelayPort-firstRelayPort+1), "publish fewer, or give the container a floating IP")
	}
	r.Relay = &relay
	return nil
}

// AddRelayed makes the container's rules and then the node's, for the relay that PickRelay has chosen.
func (r *Request) AddRelayed(ctx context.Context, key store.Key, to Container) error {
	c := newConfig(key, r.HostPorts)
	c.SNAT, c.MasqAll = false, false
	c.PrevResult = resultOf(to.Address)
	c.ConditionsV4 = r.onlyFromNode(to)
	c.RuntimeConfig.PortMappings = nil
	for i, m := range r.Mappings {
		inside := store.Mapping{HostPort: r.Relay.Ports[i], ContainerPort: m.ContainerPort, Protocol: m.Protocol}
		c.RuntimeConfig.PortMappings = append(c.RuntimeConfig.PortMappings, inside)
	}
	if err := ns.WithNetNSPath(to.Netns, func(ns.NetNS) error { return r.portmap.call(ctx, "ADD", key, c) }); err != nil {
		return fmt.Errorf("map the host ports inside the container: %w", err)
	}
	return r.portmap.leadToRelay(ctx, key, r.HostPorts, r.chained)
}

// RemoveInside removes a relay's rules from a container that may go on running.
func RemoveInside(ctx context.Context, key store.Key, ports store.HostPorts, netns string) error {
	return ns.WithNetNSPath(netns, func(ns.NetNS) error { return Remove(ctx, key, ports) })
}

// onlyFromNode keeps a neighbour from getting past a security group through a relay port. With
// nftables, portmap has one condition for all of a namespace's rules, so it names every network's source.
func (r *Request) onlyFromNode(c Container) []string {
	var sources []string
	for _, record := range c.Records {
		if relay := record.Relay(); relay != nil && relay.Source.IsValid() {
			sources = append(sources, relay.Source.String())
		}
	}
	switch {
	case !r.Relay.Source.IsValid():
		return nil
	case r.Backend == store.NFTables:
		return []string{"ip", "saddr", "{" + strings.Join(sources, ",") + "}"}
	}
	return []string{"-s", r.Relay.Source.String()}
}

// leadToRelay makes the node's rules. Those of a chained portmap, which lead to the container's
// own address, come after them and so have no effect.
func (p portmap) leadToRelay(ctx context.Context, key store.Key, ports store.HostPorts, chained *confdir.ChainedPortmap) error {
	if len(ports.Relay.Ports) != len(ports.Mappings) {
		return fmt.Errorf("the record has %d relay ports for %d host ports", len(ports.Relay.Ports), len(ports.Mappings))
	}
	if err := guard(ctx, ports.Backend, ports.Relay.Address); err != nil {
		return err
	}
	ports.Mappings = slices.Clone(ports.Mappings)
	for i, port := range ports.Relay.Ports {
		ports.Mappings[i].ContainerPort = port
	}
	c := newConfig(key, ports)
	c.PrevResult = resultOf(ports.Relay.Address)
	if chained != nil {
		c.RuleSettings = chained.RuleSettings
	}
	if err := p.call(ctx, "ADD", key, c); err != nil {
		return fmt.Errorf("map the host ports: %w", err)
	}
	return nil
}

// Repoint replaces the node's rules with ones that lead to the relay's address, as it is now.
func Repoint(ctx context.Context, key store.Key, ports store.HostPorts) error {
	if err := Remove(ctx, key, ports); err != nil {
		return err
	}
	program, err := findPortmap()
	if err != nil {
		return err
	}
	return program.leadToRelay(ctx, key, ports, confdir.PortmapAfter(key.Network))
}

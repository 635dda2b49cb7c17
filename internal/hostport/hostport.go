// Package hostport forwards ports of the node to a container, through the CNI project's portmap.
//
// A pod's reply goes from vRouter straight to the client, past the node's own stack, which
// would have to undo the translation. So every connection is masqueraded: portmap's masqAll.
//
// The node has a route to a pod's own address. It has none to a standalone container's, and
// reaches that through a relay, which relay.go describes.
package hostport

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	types040 "github.com/containernetworking/cni/pkg/types/040"

	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/store"
)

// removalTime bounds a portmap that hangs. One that waits behind kube-proxy for iptables can take seconds.
const removalTime = 10 * time.Second

// Request is a container's host ports, on a node that has what it takes to map them.
type Request struct {
	store.HostPorts
	// Relayed means that they are a standalone container's, and go through a relay.
	Relayed bool
	// Leave is set if another network of the container may serve them. Where this one
	// cannot, ADD calls it with the reason, and goes on.
	Leave func(reason error)

	portmap portmap
	chained *confdir.ChainedPortmap
}

// NewRequest changes nothing. chained is the portmap that the runtime runs after this plugin, or nil.
func NewRequest(ctx context.Context, mappings []store.Mapping, chained *confdir.ChainedPortmap) (*Request, error) {
	program, err := findPortmap()
	if err != nil {
		return nil, err
	}
	backend, err := program.usableBackend(ctx, chained)
	return &Request{HostPorts: store.HostPorts{Backend: backend, Mappings: mappings}, portmap: program, chained: chained}, err
}

// CheckNode returns the backend with which the portmap at path would map host ports, or says why it cannot.
func CheckNode(ctx context.Context, path string, chained *confdir.ChainedPortmap) (store.Backend, error) {
	return portmap(path).usableBackend(ctx, chained)
}

func (p portmap) usableBackend(ctx context.Context, chained *confdir.ChainedPortmap) (backend store.Backend, err error) {
	if err := CheckKnowsMasqAll(ctx, string(p)); err != nil {
		return "", err
	}
	if err := CheckPrivileged(); err != nil {
		return "", err
	}
	if chained != nil && chained.Backend != "" {
		backend = store.Backend(chained.Backend)
		_, err = findTool(backend)
	} else {
		backend, err = pickBackend(ctx)
	}
	if err == nil && backend == store.NFTables {
		err = p.checkMasqAllInNFTables(ctx)
	}
	return backend, err
}

// Add makes the rules that lead to the targets, of which each family has one at most.
//
// A chained portmap makes its own afterwards. With iptables it adds none that is there
// already. With nftables it would, so there Add makes only what that one leaves out.
func (r *Request) Add(ctx context.Context, key store.Key, targets []netip.Addr) error {
	if i := slices.IndexFunc(targets, netip.Addr.Is4); i >= 0 {
		if err := guard(ctx, r.Backend, targets[i]); err != nil {
			return err
		}
	}
	for _, target := range targets {
		c := newConfig(key, r.HostPorts)
		c.PrevResult = resultOf(target)
		if r.chained != nil {
			if r.chained.MasqueradesAll() {
				return nil
			}
			c.RuleSettings = r.chained.RuleSettings
			if r.Backend == store.NFTables {
				c.RuntimeConfig.PortMappings = onlyMasquerade(target)
			}
		}
		if err := r.portmap.call(ctx, "ADD", key, c); err != nil {
			return fmt.Errorf("map the host ports: %w", err)
		}
	}
	return nil
}

// onlyMasquerade is a mapping of the other family than the target's. With nftables,
// portmap passes over that, and still masquerades what goes to the target.
func onlyMasquerade(target netip.Addr) []store.Mapping {
	other := netip.IPv4Unspecified()
	if target.Is4() {
		other = netip.IPv6Unspecified()
	}
	return []store.Mapping{{HostPort: 1, ContainerPort: 1, Protocol: "tcp", HostIP: other}}
}

func resultOf(target netip.Addr) *types040.Result {
	ip := &types040.IPConfig{Version: "6", Address: net.IPNet{IP: target.AsSlice(), Mask: net.CIDRMask(target.BitLen(), target.BitLen())}}
	if target.Is4() {
		ip.Version = "4"
	}
	return &types040.Result{CNIVersion: cniVersion, IPs: []*types040.IPConfig{ip}}
}

// Remove removes an attachment's rules, with those of a chained portmap. There may be none.
func Remove(ctx context.Context, key store.Key, ports store.HostPorts) error {
	ctx, cancel := context.WithTimeout(ctx, removalTime)
	defer cancel()
	// Without the rights or the program, portmap's nftables backend does nothing and reports success.
	if err := CheckPrivileged(); err != nil {
		return err
	}
	if _, err := findTool(ports.Backend); err != nil {
		return err
	}
	program, err := findPortmap()
	if err != nil {
		return err
	}
	return program.call(ctx, "DEL", key, newConfig(key, ports))
}

// RemoveUnrecorded is Remove for rules whose backend no record tells.
func RemoveUnrecorded(ctx context.Context, key store.Key, mappings []store.Mapping) (failures error) {
	ctx, cancel := context.WithTimeout(ctx, removalTime)
	defer cancel()
	for backend := range tools {
		if _, err := findTool(backend); err == nil {
			failures = fault.Join(failures, Remove(ctx, key, store.HostPorts{Backend: backend, Mappings: mappings}))
		}
	}
	return failures
}

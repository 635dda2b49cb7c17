package contrail

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// A standalone container may ask for floating IPs that exist in Contrail. ADD links them
// to its VMI, and deleting the VMI unlinks them. They are never created or deleted here.

// FloatingIP says which one a container asks for, by exactly one of its members.
type FloatingIP struct {
	address    netip.Addr
	uuid, name string
}

// ParseFloatingIP takes an address, a uuid, or a full name.
func ParseFloatingIP(text string) (FloatingIP, error) {
	if addr, err := netip.ParseAddr(text); err == nil && addr.Zone() == "" {
		return FloatingIP{address: addr.Unmap()}, nil
	}
	if id := strings.ToLower(text); vrouter.IsUUID(id) {
		return FloatingIP{uuid: id}, nil
	}
	if parts := strings.Split(text, ":"); len(parts) == 5 && !slices.Contains(parts, "") {
		return FloatingIP{name: text}, nil
	}
	return FloatingIP{}, fmt.Errorf("%.80q is not an IP address, a uuid, or a name of the form domain:project:network:pool:name", text)
}

func (f FloatingIP) String() string {
	if f.address.IsValid() {
		return f.address.String()
	}
	return f.uuid + f.name
}

// checkMayAskForFloatingIPs refuses a pod's request. The authors of its annotations and
// attachment definitions could otherwise take any floating IP with the node's credentials.
func (c *Contrail) checkMayAskForFloatingIPs(request Request) error {
	standalone := c.Config.Network != nil && !request.Pod.InKubernetes()
	if standalone || len(request.FloatingIPs) == 0 {
		return nil
	}
	refused := fault.New(fault.BadConfig, `floating IP %s is requested, but only a container outside Kubernetes, whose config has "network", can ask for one`, request.FloatingIPs[0])
	return fault.Advise(refused, `drop "floating-ip" or FLOATING_IP=; a pod gets a floating IP through a Service of type LoadBalancer`)
}

const floatingRights = `the user in "apiserver.credentials-file" needs an RBAC rule with R on floating-ip, ` +
	`and its project has to own the floating IP or have it shared with access 7 (read, write and link)`

// findFloatingIPs finds those that are asked for, once the port's addresses are planned.
func (s *standaloneSource) findFloatingIPs(ctx context.Context) ([]configapi.FloatingIP, error) {
	if err := s.checkNetworkRoutes(ctx); err != nil {
		return nil, err
	}
	var found []configapi.FloatingIP
	for _, asked := range s.request.FloatingIPs {
		floating, err := s.findFloatingIP(ctx, asked)
		if err != nil {
			return nil, err
		}
		if floating.ParentType != configapi.KindFloatingIPPool {
			return nil, fault.Advise(fault.New(fault.Unsatisfied, "floating IP %s is not from a pool: it is part of an %s, as a Kubernetes Service's address is", asked, floating.ParentType),
				"ask for one from a floating-ip-pool")
		}
		family := familyOf(floating.Addr())
		if _, planned := s.wanted[family]; !planned {
			return nil, fault.Advise(fault.New(fault.Unsatisfied, "floating IP %s is IP%s, but the container gets no IP%[2]s address on network %s", floating.Address, family, s.networkName()),
				"ask for a floating IP of the other family, or add a subnet to the network")
		}
		found = append(found, floating)
	}
	return found, nil
}

// checkNetworkRoutes refuses a floating IP on a layer 2 network, where the agent translates nothing.
// A network without a mode of its own has the cluster's, which RBAC may hide. It is then taken to route.
func (s *standaloneSource) checkNetworkRoutes(ctx context.Context) error {
	if len(s.request.FloatingIPs) == 0 {
		return nil
	}
	mode, err := s.api.ForwardingMode(ctx, s.network.UUID)
	if err != nil && !errors.Is(err, configapi.ErrDenied) {
		return err
	}
	if mode == configapi.ModeL2 {
		return fault.Advise(fault.New(fault.Unsatisfied, "floating IP %s cannot lead to network %s, whose forwarding mode is l2", s.request.FloatingIPs[0], s.networkName()),
			"leave the floating IP out, or use a network that routes")
	}
	return nil
}

func (s *standaloneSource) findFloatingIP(ctx context.Context, asked FloatingIP) (none configapi.FloatingIP, err error) {
	matches, err := s.floatingIPsMatching(ctx, asked)
	switch {
	case errors.Is(err, configapi.ErrDenied):
		return none, fault.Advise(fmt.Errorf("read floating IP %s: %w", asked, err), floatingRights)
	case err != nil && !errors.Is(err, configapi.ErrNotFound):
		return none, fmt.Errorf("read floating IP %s: %w", asked, err)
	case err != nil || len(matches) == 0:
		return none, fault.Advise(fault.New(fault.Unsatisfied, "the %s has no floating IP %s that this user may see", s.api, asked),
			"create it in Contrail; with RBAC, the user's project has to own it or have it shared with access 7 (read, write and link)")
	case len(matches) > 1:
		var names []string
		for _, match := range matches {
			names = append(names, fmt.Sprintf("%q", strings.Join(match.FQName, ":")))
		}
		slices.Sort(names)
		return none, fault.Advise(fault.New(fault.Unsatisfied, "%d floating IPs have the address %s: %s", len(matches), asked, strings.Join(names, ", ")),
			"ask for one by its full name or its uuid")
	}
	return matches[0], nil
}

func (s *standaloneSource) floatingIPsMatching(ctx context.Context, asked FloatingIP) ([]configapi.FloatingIP, error) {
	if asked.address.IsValid() {
		return s.api.FloatingIPsAt(ctx, asked.address)
	}
	id := asked.uuid
	if asked.name != "" {
		ref, err := s.api.Resolve(ctx, configapi.KindFloatingIP, strings.Split(asked.name, ":"))
		if err != nil {
			return nil, err
		}
		id = ref.UUID
	}
	floating, err := configapi.Get[configapi.FloatingIP](ctx, s.api, id)
	return []configapi.FloatingIP{floating}, err
}

// claimFloatingIPs locks them against this node's other ADDs, and refuses one that is in use before anything is created.
func (s *standaloneSource) claimFloatingIPs(ctx context.Context, locks *store.Locks, vmi string) error {
	var names []string
	for _, floating := range s.floating {
		names = append(names, "floating-ip-"+url.PathEscape(floating.UUID))
	}
	if err := locks.Take(ctx, names...); err != nil {
		return err
	}
	for _, floating := range s.floating {
		_, err := poll.For(ctx, poll.Shared, func() (configapi.FloatingIP, error) { return s.readIfFree(ctx, floating.UUID, vmi) })
		if err != nil {
			return fmt.Errorf("link floating IP %s: %w", floating.Address, err)
		}
	}
	return nil
}

// linkFloatingIPs comes before the plug. So a port that has to give one up again has drawn none of its traffic.
func (s *standaloneSource) linkFloatingIPs(ctx context.Context, vmi Interface) error {
	for _, floating := range s.floating {
		err := poll.Until(ctx, poll.Shared, func() error { return s.linkFloatingIP(ctx, floating.UUID, vmi) })
		if err != nil {
			return fmt.Errorf("link floating IP %s: %w", floating.Address, err)
		}
		s.log.Info("linked a floating IP", "vmi", vmi.Port.ID, "address", floating.Address, "uuid", floating.UUID)
	}
	return nil
}

// linkFloatingIP changes the fixed address last, when the floating IP is known to be this port's alone.
func (s *standaloneSource) linkFloatingIP(ctx context.Context, id string, vmi Interface) error {
	floating, err := s.readIfFree(ctx, id, vmi.Port.ID)
	if err == nil && len(floating.Interfaces) == 0 { // otherwise it is on this VMI already, perhaps by an admin's hand
		floating, err = s.linkAlone(ctx, id, vmi.Port.ID)
	}
	if err != nil {
		return err
	}
	return s.followAddress(ctx, floating, vmi.Addresses)
}

// linkAlone gives a floating IP back at once if another host has linked it meanwhile, since Contrail lets
// any number of ports share one. A port that RBAC hides cannot be seen beside ours, and then both keep it.
func (s *standaloneSource) linkAlone(ctx context.Context, id, vmi string) (floating configapi.FloatingIP, err error) {
	handle := configapi.Handle{Kind: configapi.KindFloatingIP, UUID: id}
	err = s.api.Link(ctx, handle, interfaceHandle(vmi))
	if errors.Is(err, configapi.ErrDenied) {
		return floating, fault.Advise(err, floatingRights)
	} else if err != nil {
		return floating, err
	}
	floating, err = s.readIfFree(ctx, id, vmi)
	if fault.CodeOf(err) == fault.Unsatisfied {
		err = fault.Join(err, s.api.Unlink(ctx, handle, interfaceHandle(vmi)))
	}
	return floating, err
}

// readIfFree refuses a floating IP that another VMI is seen to have. If that is a stale port
// of this node, ADD's answer to the refusal is to remove it, and to ask again.
func (s *standaloneSource) readIfFree(ctx context.Context, id, vmi string) (configapi.FloatingIP, error) {
	floating, err := configapi.Get[configapi.FloatingIP](ctx, s.api, id)
	if errors.Is(err, configapi.ErrNotFound) {
		return floating, fault.New(fault.Unsatisfied, "it has just been deleted: %w", err)
	} else if err != nil {
		return floating, err
	}
	const advice = "stop the container that has it, or unlink it in Contrail, or ask for another"
	if floating.Interfaces != nil && len(floating.Interfaces) == 0 {
		return floating, fault.Advise(fault.New(fault.Unsatisfied, "it is in use by a port that this user may not see"), advice)
	}
	for _, holder := range floating.Interfaces {
		if holder.UUID != vmi {
			return floating, fault.Advise(fault.New(fault.Unsatisfied, "it is in use by port %s, named %q", holder.UUID, strings.Join(holder.To, ":")), advice)
		}
	}
	return floating, nil
}

// followAddress clears a fixed address that an earlier port has left on a
// floating IP. The agent would go on translating to that address.
func (s *standaloneSource) followAddress(ctx context.Context, floating configapi.FloatingIP, addresses []link.Address) error {
	fixed := floating.FixedAddr()
	if !fixed.IsValid() || slices.ContainsFunc(addresses, func(a link.Address) bool { return a.Prefix.Addr() == fixed }) {
		return nil
	}
	err := s.api.ClearFixedAddress(ctx, floating.UUID)
	if errors.Is(err, configapi.ErrDenied) {
		return fault.Advise(fmt.Errorf("it leads to %s, which is not the container's address: %w", fixed, err),
			"clear its floating_ip_fixed_ip_address in Contrail, or give this user an RBAC rule with U on floating-ip")
	} else if err != nil {
		return err
	}
	s.log.Info("cleared a floating IP's fixed address", "address", floating.Address, "fixed", fixed)
	return nil
}

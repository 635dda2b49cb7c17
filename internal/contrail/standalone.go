package contrail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// familyOf is the value of instance_ip_family.
func familyOf(addr netip.Addr) string {
	if addr.Is4() {
		return "v4"
	}
	return "v6"
}

// standaloneSource creates a container's VM, VMI and instance-ips itself.
type standaloneSource struct {
	config  *netconf.Config
	log     *slog.Logger
	api     *configapi.Client
	request Request

	// What Look found, for Create.
	network   configapi.Ref
	groups    []configapi.Ref
	ownership configapi.Ownership
	wanted    map[string]string // a fixed address or "", by family
	floating  []configapi.FloatingIP

	unanswered  bool // a request to create the VM was given up on, and may still be served
	triedBefore bool // what is in the way of Create may be this ADD's own work
}

func (s *standaloneSource) networkName() string { return strings.Join(s.config.Network, ":") }
func (s *standaloneSource) projectName() string { return strings.Join(s.config.Project, ":") }
func (s *standaloneSource) String() string      { return "standalone, on the network " + s.networkName() }
func (s *standaloneSource) pace() poll.Pace     { return poll.Shared }

// Look checks everything that Create will refer to.
func (s *standaloneSource) Look(ctx context.Context) (_ []Interface, err error) {
	if s.network, err = s.resolve(ctx, "network", configapi.KindNetwork, s.config.Network); err != nil {
		return nil, err
	}
	if err := s.findOwner(ctx); err != nil {
		return nil, err
	}
	network, err := s.api.NetworkFor(ctx, s.network.UUID, configapi.Interface{})
	if err != nil {
		return nil, err
	}
	if s.groups, err = s.findGroups(ctx, network); err != nil {
		return nil, err
	}
	if err := s.planAddresses(network.Subnets); err != nil {
		return nil, err
	}
	if s.floating, err = s.findFloatingIPs(ctx); err != nil {
		return nil, err
	}
	vmi, err := standaloneVMI(s.request.Key)
	port := vrouter.Port{ID: vmi, VMID: derive(vmi, "vm"), DisplayName: s.displayName()}
	return []Interface{{Port: port, Network: s.networkName(), Creating: true}}, err
}

func (s *standaloneSource) resolve(ctx context.Context, key string, kind configapi.Kind, name []string) (configapi.Ref, error) {
	ref, err := s.api.Resolve(ctx, kind, name)
	if errors.Is(err, configapi.ErrNotFound) {
		err = fault.Advise(fault.New(fault.BadConfig, "the %s has no %s named %s", s.api, kind, strings.Join(name, ":")),
			"create it, or correct %q", key)
	}
	return ref, err
}

// findGroups returns the groups that the config names or else, as Neutron does, the
// project's default one. A port without any is unfiltered.
func (s *standaloneSource) findGroups(ctx context.Context, network configapi.Network) ([]configapi.Ref, error) {
	if len(s.config.SecurityGroups) == 0 && !s.config.Unfiltered && network.PortSecurity {
		group, err := s.api.Resolve(ctx, configapi.KindSecurityGroup, slices.Concat(s.config.Project, []string{"default"}))
		if errors.Is(err, configapi.ErrNotFound) {
			err = fault.Advise(fault.New(fault.BadConfig, "project %s has no security group named default", s.projectName()),
				`create it, or name other groups in "security-groups", or set that to none for a port with no filter`)
		}
		return []configapi.Ref{group}, s.adviseProject(err)
	}
	var groups []configapi.Ref
	for _, name := range s.config.SecurityGroups {
		group, err := s.resolve(ctx, "security-groups", configapi.KindSecurityGroup, name)
		if err != nil {
			return nil, err
		}
		groups = append(groups, group)
	}
	return groups, nil
}

// findOwner reads the owner that a VMI inherits from the project. The VM and the
// instance-ips have no parent, and would belong to whoever creates them.
func (s *standaloneSource) findOwner(ctx context.Context) error {
	ref, err := s.resolve(ctx, "project", configapi.KindProject, s.config.Project)
	if err != nil {
		return s.adviseProject(fmt.Errorf("look up project %s: %w", s.projectName(), err))
	}
	project, err := configapi.Get[configapi.Project](ctx, s.api, ref.UUID)
	s.ownership = project.Ownership
	if errors.Is(err, configapi.ErrDenied) {
		// Not an admin, then. Such a user can only use a VMI that its token's
		// project owns, and that is the owner which the server picks anyway.
		return nil
	}
	return err
}

func (s *standaloneSource) adviseProject(err error) error {
	if !errors.Is(err, configapi.ErrDenied) {
		return err
	}
	return fault.Advise(err, `set "project" to that of the user in "apiserver.credentials-file", and check that user's RBAC rules`)
}

// planAddresses wants an address of each family in which Contrail picks one, and those that are requested.
func (s *standaloneSource) planAddresses(subnets []configapi.Subnet) error {
	if len(subnets) == 0 {
		return fault.Advise(fault.New(fault.Unsatisfied, "network %s has no subnet", s.networkName()), "add one in Contrail")
	}
	s.wanted = map[string]string{}
	for _, subnet := range subnets {
		if !subnet.OnRequest {
			s.wanted[familyOf(subnet.Prefix.Addr())] = ""
		}
	}
	for _, addr := range s.request.IPs {
		if _, ok := subnetOf(subnets, addr); !ok {
			return fault.Advise(fault.New(fault.Unsatisfied, "the requested address %s is in no subnet of network %s", addr, s.networkName()),
				"ask for another; with RBAC, only the subnets of IPAMs that this user may read count")
		}
		if other := s.wanted[familyOf(addr)]; other != "" && other != addr.String() {
			return fault.New(fault.Unsatisfied, "both %s and %s are requested, and an interface gets one address of each family", other, addr)
		}
		s.wanted[familyOf(addr)] = addr.String()
	}
	if len(s.wanted) == 0 {
		return fault.Advise(fault.New(fault.Unsatisfied, "the address_allocation_mode of network %s rules out all of its subnets", s.networkName()),
			"change that in Contrail, or ask for a fixed address")
	}
	return nil
}

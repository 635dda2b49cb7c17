package find

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/pkg/configapi"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
)

// families are the values of instance_ip_family.
var families = []string{"v4", "v6"}

func familyOf(addr netip.Addr) string {
	if addr.Is4() {
		return "v4"
	}
	return "v6"
}

// ownSource creates a container's VM, VMI and instance-ips itself.
type ownSource struct {
	*Contrail
	api        *configapi.Client
	generation vrouter.Generation
	request    Request

	// What Look found, for Create.
	network configapi.Ref
	groups  []configapi.Ref
	wanted  map[string]string // a fixed address or "", by family
}

func (c *Contrail) ownSource(generation vrouter.Generation, request Request) (Source, error) {
	api, err := c.API()
	return &ownSource{Contrail: c, api: api, generation: generation, request: request}, err
}

func (s *ownSource) networkName() string { return strings.Join(s.Config.Network, ":") }
func (s *ownSource) String() string      { return "own, on the network " + s.networkName() }
func (s *ownSource) pace() poll.Pace     { return poll.Shared }

// Look checks everything that Create will refer to.
func (s *ownSource) Look(ctx context.Context) (_ []Interface, err error) {
	if s.network, err = s.resolve(ctx, "network", configapi.KindNetwork, s.Config.Network); err != nil {
		return nil, err
	}
	s.groups = make([]configapi.Ref, len(s.Config.SecurityGroups))
	for i, name := range s.Config.SecurityGroups {
		if s.groups[i], err = s.resolve(ctx, "security-groups", configapi.KindSecurityGroup, name); err != nil {
			return nil, err
		}
	}
	subnets, err := s.api.Subnets(ctx, s.network.UUID)
	if err != nil {
		return nil, err
	}
	if err := s.planAddresses(subnets); err != nil {
		return nil, err
	}
	vmi, err := OwnVMI(s.request.Key)
	return []Interface{{Port: vrouter.Port{ID: vmi, VMID: derive(vmi, "vm")}, Network: s.networkName()}}, err
}

func (s *ownSource) resolve(ctx context.Context, key string, kind configapi.Kind, name []string) (configapi.Ref, error) {
	ref, err := s.api.Resolve(ctx, kind, name)
	if errors.Is(err, configapi.ErrNotFound) {
		err = fault.Advise(fault.New(fault.BadConfig, "the %s has no %s named %s", s.api, kind, strings.Join(name, ":")),
			"create it, or correct %q", key)
	}
	return ref, err
}

func (s *ownSource) planAddresses(subnets []configapi.Subnet) error {
	s.wanted = map[string]string{}
	for _, subnet := range subnets {
		s.wanted[familyOf(subnet.Prefix.Addr())] = ""
	}
	if len(s.wanted) == 0 {
		return fault.Advise(fault.New(fault.Unsatisfied, "network %s has no subnet", s.networkName()), "add one in Contrail")
	}
	for _, addr := range s.request.IPs {
		if _, ok := subnetOf(subnets, addr); !ok {
			return fault.New(fault.Unsatisfied, "the requested address %s is in no subnet of network %s", addr, s.networkName())
		}
		if other := s.wanted[familyOf(addr)]; other != "" && other != addr.String() {
			return fault.New(fault.Unsatisfied, "both %s and %s are requested, and an interface gets one address of each family", other, addr)
		}
		s.wanted[familyOf(addr)] = addr.String()
	}
	return nil
}

func (s *ownSource) Create(ctx context.Context, found *Interface) error {
	id := found.Port.ID
	vm := configapi.VM{Meta: ownMeta(found.Port.VMID)}
	vmi := configapi.Interface{
		Meta: ownMeta(id, s.Config.Network[:2]...), ParentType: "project",
		Networks: []configapi.Ref{s.network}, VMs: []configapi.Ref{vm.Ref()}, SecurityGroups: s.groups,
	}
	if s.request.MAC != nil {
		vmi.MACs.Addresses = []string{s.request.MAC.String()}
	}
	if err := create(ctx, s.api, vm, vm.UUID); err != nil {
		return fmt.Errorf("create the VM: %w", err)
	}
	if err := create(ctx, s.api, vmi, id); err != nil {
		return fmt.Errorf("create a VMI in project %s: %w", strings.Join(s.Config.Network[:2], ":"), err)
	}
	for _, family := range families {
		address, ok := s.wanted[family]
		if !ok {
			continue
		}
		ip := configapi.InstanceIP{
			Meta: ownMeta(derive(id, family)), Family: family, Address: address,
			Networks: vmi.Networks, Interfaces: []configapi.Ref{vmi.Ref()},
		}
		if err := create(ctx, s.api, ip, ip.UUID); err != nil {
			return fmt.Errorf("get %s on network %s: %w", strings.TrimSpace("the IP"+family+" address "+address), s.networkName(), err)
		}
	}
	s.Log.Info("created", "vmi", id, "vm", vm.UUID)

	// A create's reply has neither the MAC nor the address.
	return poll.Until(ctx, poll.Shared, func() error {
		stored, err := configapi.Get[configapi.Interface](ctx, s.api, id)
		if err != nil {
			return err
		}
		described, err := describe(ctx, s.api, s.generation, stored)
		if err == nil {
			described.IfName = found.IfName
			*found = described
		}
		return err
	})
}

func ownMeta(uuid string, parent ...string) configapi.Meta {
	return configapi.Meta{UUID: uuid, FQName: slices.Concat(parent, []string{objectName(uuid)})}
}

// create may find that an attempt whose reply was lost has succeeded.
func create[T configapi.Object](ctx context.Context, api *configapi.Client, object T, uuid string) error {
	return poll.Until(ctx, poll.Shared, func() error {
		err := api.Create(ctx, object)
		if err == nil || errors.Is(err, configapi.ErrUnreachable) {
			return err
		}
		if _, getErr := configapi.Get[T](ctx, api, uuid); getErr == nil {
			return nil
		}
		return err
	})
}

// DeleteOwn removes the objects that Create makes for a VMI, as far as they
// exist. Objects of others that refer to them only lose that ref.
func (c *Contrail) DeleteOwn(ctx context.Context, vmi string) error {
	api, err := c.API()
	if len(c.Config.APIServer.Addresses) == 0 {
		return fault.Advise(err, `its objects are in the config API, so use the config that has "network", with --config`)
	} else if err != nil {
		return err
	}
	for _, object := range []struct {
		kind      configapi.Kind
		uuid      string
		referrers []configapi.Kind
	}{
		{configapi.KindInstanceIP, derive(vmi, "v4"), nil},
		{configapi.KindInstanceIP, derive(vmi, "v6"), nil},
		{configapi.KindInterface, vmi, []configapi.Kind{configapi.KindFloatingIP, configapi.KindInstanceIP}},
		{configapi.KindVM, derive(vmi, "vm"), []configapi.Kind{configapi.KindVirtualRouter, configapi.KindInterface}},
	} {
		err := api.Delete(ctx, object.kind, object.uuid)
		for _, referrer := range object.referrers {
			if errors.Is(err, configapi.ErrConflict) {
				if err = api.Unlink(ctx, referrer, object.kind, object.uuid); err == nil {
					err = api.Delete(ctx, object.kind, object.uuid)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CheckNetwork verifies that the configured network and security groups exist.
func (c *Contrail) CheckNetwork(ctx context.Context) error {
	source, err := c.ownSource(vrouter.NoLookup, Request{})
	if err == nil {
		_, err = source.Look(ctx)
	}
	return err
}

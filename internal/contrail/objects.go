package contrail

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// errLeftover means that an earlier ADD of this attachment made the object.
var errLeftover = fault.New(fault.Unsatisfied, "an object from an earlier ADD is in the way")

// Create makes the VM, the VMI and the instance-ips, and links the floating IPs.
func (s *standaloneSource) Create(ctx context.Context, found *Interface) error {
	defer func() { found.Creating = s.unanswered }()
	id := found.Port.ID
	locks := store.Locks{Wait: true}
	defer locks.Release()
	if err := s.claimFloatingIPs(ctx, &locks, id); err != nil {
		return err
	}
	err := s.createObjects(ctx, id)
	if errors.Is(err, errLeftover) || errors.Is(err, configapi.ErrConflict) {
		err = s.replaceObjects(ctx, id, err)
	}
	s.triedBefore = true
	if err != nil {
		return err
	}
	s.log.Info("created", "vmi", id, "vm", found.Port.VMID)

	// A create's reply has neither the MAC nor the address.
	described, err := poll.For(ctx, poll.Shared, func() (Interface, error) {
		stored, err := configapi.Get[configapi.Interface](ctx, s.api, id)
		if err != nil {
			return Interface{}, err
		}
		return describe(ctx, s.api, stored)
	})
	if err != nil {
		return err
	}
	described.IfName, described.Port.Type, described.Port.DisplayName = found.IfName, found.Port.Type, found.Port.DisplayName
	for _, floating := range s.floating {
		described.FloatingIPs = append(described.FloatingIPs, floating.Addr())
	}
	*found = described
	return s.linkFloatingIPs(ctx, described)
}

// replaceObjects replaces those that an earlier ADD left behind, since that may
// have asked for something else. Only what is held is kept.
func (s *standaloneSource) replaceObjects(ctx context.Context, id string, inTheWay error) error {
	err := poll.Until(ctx, poll.Shared, func() error { return deleteObjectsIn(ctx, s.api, id) })
	if hold := HoldOf(err); hold != nil {
		return s.keepObjects(ctx, id, hold)
	} else if err != nil {
		return fault.Join(inTheWay, err)
	}
	if !s.triedBefore {
		s.log.Warn("replacing objects from an earlier ADD", "vmi", id, "reason", inTheWay)
	}
	return s.createObjects(ctx, id)
}

func (s *standaloneSource) createObjects(ctx context.Context, id string) error {
	vm := s.newVM(id)
	// Only the VM can be created late. Contrail refuses the others once it is gone.
	unanswered, err := create(ctx, s.api, vm, vm.UUID, anyWillDo)
	s.unanswered = s.unanswered || unanswered
	if err != nil {
		return fmt.Errorf("create the VM: %w", err)
	}
	vmi := s.newVMI(id)
	if err := s.createVMI(ctx, vmi); err != nil {
		return err
	}
	for _, family := range s.families() {
		if err := s.createInstanceIP(ctx, vmi, family, s.wanted[family]); err != nil {
			return err
		}
	}
	return nil
}

func (s *standaloneSource) createVMI(ctx context.Context, vmi configapi.Interface) error {
	if _, err := create(ctx, s.api, vmi, vmi.UUID, sameVMI); err != nil {
		return s.adviseProject(fmt.Errorf("create a VMI in project %s: %w", s.projectName(), err))
	}
	return nil
}

// createInstanceIP lets Contrail pick the address if that is "".
func (s *standaloneSource) createInstanceIP(ctx context.Context, vmi configapi.Interface, family, address string) error {
	ip := configapi.InstanceIP{
		Meta: newMeta(newInstanceIP(vmi.UUID)), Ownership: s.ownership, Family: family, Address: address,
		Networks: vmi.Networks, Interfaces: []configapi.Ref{vmi.Ref()},
	}
	if _, err := create(ctx, s.api, ip, ip.UUID, anyWillDo); err != nil {
		return fmt.Errorf("get %s on network %s: %w", strings.TrimSpace("the IP"+family+" address "+address), s.networkName(), err)
	}
	return nil
}

func (s *standaloneSource) families() []string { return slices.Sorted(maps.Keys(s.wanted)) }

func (s *standaloneSource) newVM(vmi string) configapi.VM {
	return configapi.VM{Meta: newMeta(derive(vmi, "vm")), Ownership: s.ownership}
}

func (s *standaloneSource) newVMI(id string) configapi.Interface {
	vmi := configapi.Interface{
		Meta: newMeta(id, s.config.Project...), ParentType: string(configapi.KindProject),
		Networks: []configapi.Ref{s.network}, VMs: []configapi.Ref{s.newVM(id).Ref()}, SecurityGroups: s.groups,
	}
	if s.request.MAC != nil {
		vmi.MACs.Addresses = []string{s.request.MAC.String()}
	}
	return vmi
}

func interfaceHandle(vmi string) configapi.Handle {
	return configapi.Handle{Kind: configapi.KindInterface, UUID: vmi}
}

// newMeta gives a name that is unique across the cluster, as those of VMs and instance-ips must be.
func newMeta(uuid string, parent ...string) configapi.Meta {
	return configapi.Meta{UUID: uuid, FQName: slices.Concat(parent, []string{"cni-" + uuid})}
}

// create stores an object, and reports whether an attempt got no answer from Contrail.
// One that is there already counts only after such an attempt, and has to be the same.
func create[T configapi.Object](ctx context.Context, api *configapi.Client, want T, uuid string, same func(want, have T) bool) (unanswered bool, err error) {
	err = poll.Until(ctx, poll.Shared, func() error {
		err := api.Create(ctx, want)
		if err == nil {
			return nil
		}
		if errors.Is(err, configapi.ErrUnreachable) || errors.Is(err, configapi.ErrBadReply) {
			unanswered = true
			return err
		}
		switch have, getErr := configapi.Get[T](ctx, api, uuid); {
		case errors.Is(getErr, configapi.ErrUnreachable) && errors.Is(err, configapi.ErrConflict):
			return getErr
		case getErr != nil:
			return err
		case !unanswered || !same(want, have):
			return fault.Advise(fmt.Errorf("%w: %s %s", errLeftover, want.Kind(), uuid), "delete it in Contrail")
		}
		return nil
	})
	return unanswered, err
}

func sameVMI(want, have configapi.Interface) bool {
	return slices.Equal(want.FQName, have.FQName) &&
		(want.MACs.Addresses == nil || slices.Equal(want.MACs.Addresses, have.MACs.Addresses)) &&
		sameRefs(want.Networks, have.Networks) && sameRefs(want.VMs, have.VMs) && sameRefs(want.SecurityGroups, have.SecurityGroups)
}

func anyWillDo[T any](_, _ T) bool { return true }

func sameRefs(a, b []configapi.Ref) bool {
	uuids := func(refs []configapi.Ref) (list []string) {
		for _, ref := range refs {
			list = append(list, ref.UUID)
		}
		slices.Sort(list)
		return slices.Compact(list)
	}
	return slices.Equal(uuids(a), uuids(b))
}

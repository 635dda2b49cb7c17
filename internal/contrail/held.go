package contrail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// Somebody else's object, such as an admin's floating IP, can keep one of a standalone port's
// from being deleted. The port is then held. Its delete stays pending, and if its container
// starts again, that ADD keeps what is left of its objects.

// HoldOf returns what holds a port, if that is why a delete failed, or else nil.
func HoldOf(err error) *store.Hold {
	held, ok := errors.AsType[*configapi.HeldError](err)
	if !ok {
		return nil
	}
	action := "unlink"
	if held.IsChild {
		action = "delete"
	}
	return &store.Hold{
		Problem: held.Problem(),
		Advice:  fmt.Sprintf("an admin of Contrail has to %s that %s, and the next gc then finishes the delete", action, held.By.Kind),
	}
}

// freeAddresses takes from a held VMI what another container may ask for: its
// floating IPs and its instance-ips. Those that are not ours to take stay.
func freeAddresses(ctx context.Context, api *configapi.Client, vmi string) error {
	floating, err := configapi.ReferringTo[configapi.FloatingIP](ctx, api, vmi)
	if err != nil && !errors.Is(err, configapi.ErrDenied) {
		return err
	}
	for _, f := range floating {
		err := api.Unlink(ctx, configapi.Handle{Kind: f.Kind(), UUID: f.UUID}, interfaceHandle(vmi))
		if err != nil && !errors.Is(err, configapi.ErrDenied) {
			return err
		}
	}
	ips, err := instanceIPsOf(ctx, api, vmi)
	if err != nil {
		return err
	}
	for _, ip := range ips {
		if err := api.DeleteWith(ctx, ip.Kind(), ip.UUID, madeFor(vmi)); err != nil && HoldOf(err) == nil {
			return err
		}
	}
	return nil
}

// instanceIPsOf reads the instance-ips that an ADD has made for a VMI.
func instanceIPsOf(ctx context.Context, api *configapi.Client, vmi string) ([]configapi.InstanceIP, error) {
	ips, err := configapi.ReferringTo[configapi.InstanceIP](ctx, api, vmi)
	return slices.DeleteFunc(ips, func(ip configapi.InstanceIP) bool { return !isInstanceIPOf(vmi, ip.UUID) }), err
}

// keepObjects brings what is left of a held port's objects to what is asked now, and creates the rest.
// The port had the earlier addresses, if those are known.
func (s *standaloneSource) keepObjects(ctx context.Context, id string, hold *store.Hold, earlier []link.Address) error {
	s.Log.Info("keeping objects from an earlier ADD", "vmi", id, "reason", hold.Problem)
	want := s.newVMI(id)
	ips, err := poll.For(ctx, poll.Shared, func() ([]configapi.InstanceIP, error) { return instanceIPsOf(ctx, s.api, id) })
	if err != nil {
		return err
	}
	if err := poll.Until(ctx, poll.Shared, func() error { return s.keepVMI(ctx, want, ips, hold) }); err != nil {
		return err
	}
	for _, family := range s.families() {
		if slices.ContainsFunc(ips, func(ip configapi.InstanceIP) bool { return ip.Family == family }) {
			continue
		}
		if err := s.regainAddress(ctx, want, family, earlier); err != nil {
			return err
		}
	}
	return nil
}

func (s *standaloneSource) keepVMI(ctx context.Context, want configapi.Interface, ips []configapi.InstanceIP, hold *store.Hold) error {
	have, err := configapi.Get[configapi.Interface](ctx, s.api, want.UUID)
	if errors.Is(err, configapi.ErrNotFound) { // it is the VM that is held
		return s.createVMI(ctx, want)
	} else if err != nil {
		return err
	}
	if difference := s.lastingDifference(want, have, ips); difference != "" {
		return fault.Advise(fault.New(fault.Unsatisfied, "the container's earlier port has %s, and cannot be replaced: %s", difference, hold.Problem),
			"ask for what it has, or make a new container; otherwise %s", hold.Advice)
	}
	return s.setGroups(ctx, have)
}

// lastingDifference says how a VMI differs from the wanted one in what cannot be changed, or returns "".
func (s *standaloneSource) lastingDifference(want, have configapi.Interface, ips []configapi.InstanceIP) string {
	switch {
	case !slices.Equal(want.FQName, have.FQName):
		return "another project than " + s.projectName()
	case !sameRefs(want.Networks, have.Networks):
		return "another network than " + s.networkName()
	case !sameRefs(want.VMs, have.VMs):
		return "another VM than its own"
	case want.MACs.Addresses != nil && !slices.Equal(want.MACs.Addresses, have.MACs.Addresses):
		return fmt.Sprintf("the MAC %s instead of %s", strings.Join(have.MACs.Addresses, " and "), s.request.MAC)
	}
	for _, ip := range ips {
		if asked := s.wanted[ip.Family]; asked != "" && asked != ip.Address {
			return fmt.Sprintf("the address %s instead of %s", ip.Address, asked)
		}
	}
	return ""
}

// setGroups gives a VMI the security groups that are asked for now, and no others.
func (s *standaloneSource) setGroups(ctx context.Context, vmi configapi.Interface) error {
	change := func(update func(ctx context.Context, from, to configapi.Handle) error, groups, except []configapi.Ref) error {
		for _, group := range groups {
			if slices.ContainsFunc(except, func(other configapi.Ref) bool { return other.UUID == group.UUID }) {
				continue
			}
			if err := update(ctx, interfaceHandle(vmi.UUID), configapi.Handle{Kind: configapi.KindSecurityGroup, UUID: group.UUID}); err != nil {
				return fmt.Errorf("change security group %q on the container's earlier port: %w", strings.Join(group.To, ":"), err)
			}
		}
		return nil
	}
	if err := change(s.api.Link, s.groups, vmi.SecurityGroups); err != nil {
		return err
	}
	return change(s.api.Unlink, vmi.SecurityGroups, s.groups)
}

// regainAddress prefers the port's earlier address, unless another is asked for. What
// holds the port may depend on it, as a floating IP does that OpenStack has linked.
func (s *standaloneSource) regainAddress(ctx context.Context, vmi configapi.Interface, family string, earlier []link.Address) error {
	i := slices.IndexFunc(earlier, func(a link.Address) bool { return familyOf(a.Prefix.Addr()) == family })
	if s.wanted[family] == "" && i >= 0 {
		err := s.createInstanceIP(ctx, vmi, family, earlier[i].Prefix.Addr().String())
		if fault.CodeOf(err) != fault.Unsatisfied {
			return err
		}
		s.Log.Warn("the container gets a new address, which a floating IP with a fixed address will not follow", "vmi", vmi.UUID, "reason", err)
	}
	return s.createInstanceIP(ctx, vmi, family, s.wanted[family])
}

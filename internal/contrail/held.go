package contrail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
)

// Somebody else's object, such as an admin's floating IP, can keep one of a standalone port's
// from being deleted. The port is then held. Its delete stays pending, and if its container
// starts again, that ADD keeps what is left of its objects. A held VMI keeps its addresses,
// because what holds it may lead to them, as a floating IP with a fixed address does.

// HoldOf returns what holds a port, if that is why a delete failed, or else nil.
// A runtime's DEL does not say whether the container is stopped or removed, so the advice covers both.
func HoldOf(err error) *store.Hold {
	held, ok := errors.AsType[*configapi.HeldError](err)
	if !ok {
		return nil
	}
	const ifRemoved = "if the container is only stopped, do nothing; if it is removed, have an admin of Contrail %s that %s, and the next gc finishes the delete"
	advice := fmt.Sprintf(ifRemoved, "unlink", held.By.Kind)
	switch {
	case held.IsChild:
		advice = fmt.Sprintf(ifRemoved, "delete", held.By.Kind)
	case held.LacksRule():
		advice = `give the user in "apiserver.credentials-file" an RBAC rule with C on ref-update`
	}
	return &store.Hold{Problem: held.Error(), Advice: advice}
}

// ExplainTaken adds to the refusal of a requested address that a held port has it, if one of these has.
func (c *Contrail) ExplainTaken(ctx context.Context, refused error, request Request, held []*store.Record) error {
	api, err := c.API()
	if err != nil || !errors.Is(refused, configapi.ErrAddressTaken) {
		return refused
	}
	for _, record := range held {
		vmi := record.Ports[0].VMI
		addresses, _ := api.PrimaryAddresses(ctx, vmi) // without them, the refusal stands as it is
		if i := slices.IndexFunc(addresses, func(a netip.Addr) bool { return slices.Contains(request.IPs, a) }); i >= 0 {
			return fault.Advise(fmt.Errorf("%w; port %s of the stopped or removed container %.80q keeps %s, since its delete is pending: %s",
				refused, vmi, cmp.Or(record.Pod, record.ContainerID), addresses[i], record.Hold.Problem),
				"ask for another address; as for that port, %s", record.Hold.Advice)
		}
	}
	return refused
}

// instanceIPsOf reads the instance-ips that an ADD has made for a VMI.
func instanceIPsOf(ctx context.Context, api *configapi.Client, vmi string) ([]configapi.InstanceIP, error) {
	ips, err := configapi.ReferringTo[configapi.InstanceIP](ctx, api, vmi)
	return slices.DeleteFunc(ips, func(ip configapi.InstanceIP) bool { return !isInstanceIPOf(vmi, ip.UUID) }), err
}

// keepObjects brings what is left of a held port's objects to what is asked now, and creates the rest.
func (s *standaloneSource) keepObjects(ctx context.Context, id string, hold *store.Hold) error {
	s.log.Info("keeping objects from an earlier ADD", "vmi", id, "reason", hold.Problem)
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
		if err := s.createInstanceIP(ctx, want, family, s.wanted[family]); err != nil {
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
			"ask for what it has, or make a new container")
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

// setGroups gives a VMI the security groups that are asked for now, and unlinks the others. If one
// stays, ADD fails, since it may let in more than was asked for. But a group that the user may not
// read is left out of the VMI's list with no trace, and so stays as the admin has linked it.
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
	err := change(s.api.Unlink, vmi.SecurityGroups, s.groups)
	if errors.Is(err, configapi.ErrDenied) {
		return fault.Advise(err, "have an admin of Contrail unlink that group from port %s, or make a new container", vmi.UUID)
	}
	return err
}

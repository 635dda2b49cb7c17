package contrail

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/configapi"
	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// apiSource reads what a manager has stored in the config API.
type apiSource struct {
	managed
	api        *configapi.Client
	generation vrouter.Generation
	domain     string
	cluster    string
	pod        Pod
}

func (s *apiSource) name() []string  { return []string{s.domain, s.pod.Namespace, s.pod.Name} }
func (s *apiSource) pace() poll.Pace { return poll.Shared }

func (s *apiSource) String() string {
	return string(netconf.LookupAPIServer) + ", by the name " + strings.Join(s.name(), ":")
}

func (s *apiSource) Look(ctx context.Context) ([]Interface, error) {
	vmis, err := s.podInterfaces(ctx)
	if err != nil {
		return nil, err
	}
	var found roster
	for _, vmi := range vmis {
		described, err := describe(ctx, s.api, s.generation, vmi)
		if err != nil {
			return nil, err
		}
		if err := s.pod.checkVM(described.Port.VMID); err != nil {
			return nil, err
		}
		// kube-manager annotates a VMI after it creates it, and before it gives it
		// an address. The copy at hand may be from in between.
		if len(vmi.Annotations.Pairs) == 0 && s.generation != vrouter.NoLookup {
			if vmi, err = configapi.Get[configapi.Interface](ctx, s.api, vmi.UUID); err != nil {
				return nil, err
			}
		}
		annotations := map[string]string{}
		for _, pair := range vmi.Annotations.Pairs {
			annotations[pair.Key] = pair.Value
		}
		found.add(annotations, false, described)
	}
	return found.complete()
}

// podInterfaces tries the name that kube-network-manager gives a pod's VMI.
// Later managers use names that cannot be predicted, so their VMIs are found through the VM.
func (s *apiSource) podInterfaces(ctx context.Context) ([]configapi.Interface, error) {
	ref, err := s.api.Resolve(ctx, configapi.KindInterface, s.name())
	if err == nil {
		vmi, err := configapi.Get[configapi.Interface](ctx, s.api, ref.UUID)
		return []configapi.Interface{vmi}, err
	}
	if !errors.Is(err, configapi.ErrNotFound) {
		return nil, err
	}
	missing := fault.New(fault.TryLater, "the %s is up but has no VMI named %s", s.api, strings.Join(s.name(), ":"))
	if s.generation == vrouter.NoLookup {
		return nil, fault.Advise(missing,
			`check that the Kubernetes manager (kube-network-manager on 3.x) runs, and that "apiserver.default-domain" matches its own`)
	}
	vm, advice := s.pod.UID, "check that kube-manager runs"
	ref.UUID, err = vm, nil
	if !vrouter.IsUUID(vm) { // a static pod, or a runtime that sends no UID
		vm = s.pod.VMName(s.cluster)
		advice += `, and that "cluster-name" matches its own; before release 2008 it finds a pod only by the API server's UID`
		ref, err = s.api.Resolve(ctx, configapi.KindVM, []string{vm})
	}
	var vmis []configapi.Interface
	if err == nil {
		vmis, err = configapi.ReferringTo[configapi.Interface](ctx, s.api, ref.UUID)
	}
	if len(vmis) == 0 && (err == nil || errors.Is(err, configapi.ErrNotFound)) {
		err = fault.Advise(fmt.Errorf("%w, and none of VM %s", missing, vm), "%s", advice)
	}
	return vmis, err
}

// describe follows a VMI's refs to everything that the plug and the pod need.
func describe(ctx context.Context, api *configapi.Client, generation vrouter.Generation, vmi configapi.Interface) (Interface, error) {
	lacks := func(what string) (Interface, error) {
		return Interface{}, fault.Advise(fault.New(fault.TryLater, "VMI %s in the %s has no %s", strings.Join(vmi.FQName, ":"), api, what),
			`read the log of the manager that made it; with RBAC, check that the user in "apiserver.credentials-file" may read that`)
	}
	var mac net.HardwareAddr
	if len(vmi.MACs.Addresses) > 0 {
		mac, _ = vrouter.ParseMAC(vmi.MACs.Addresses[0])
	}
	hidden := func(refs []configapi.Ref) bool { return refs != nil && len(refs) == 0 }
	switch {
	case hidden(vmi.VMs) || hidden(vmi.Networks):
		return Interface{}, fmt.Errorf("%s: %w: this user may read VMI %s but not its VM or its network", api, configapi.ErrDenied, strings.Join(vmi.FQName, ":"))
	case !vrouter.IsUUID(vmi.UUID):
		return lacks("valid uuid")
	case mac == nil:
		return lacks("valid mac_address")
	case len(vmi.VMs) == 0 || !vrouter.IsUUID(vmi.VMs[0].UUID):
		return lacks("virtual_machine_refs")
	case len(vmi.Networks) == 0 || !vrouter.IsUUID(vmi.Networks[0].UUID):
		return lacks("virtual_network_refs")
	}
	vm, network := vmi.VMs[0], vmi.Networks[0]
	addresses, err := api.PrimaryAddresses(ctx, vmi.UUID)
	if err != nil {
		return Interface{}, err
	} else if len(addresses) == 0 {
		return lacks("instance-ip")
	}
	subnets, err := api.SubnetsFor(ctx, network.UUID, vmi)
	if err != nil {
		return Interface{}, err
	}
	found := Interface{
		Port: vrouter.Port{
			ID: vmi.UUID, VMID: vm.UUID, NetworkID: network.UUID, ProjectID: vmi.ParentUUID, MAC: mac, Type: vrouter.VMPort,
		},
		VMKey:   keyOfVM(generation, vm.UUID, strings.Join(vm.To, ":")),
		Network: strings.Join(network.To, ":"),
	}
	for _, addr := range addresses {
		subnet, ok := subnetOf(subnets, addr)
		if !ok {
			return lacks("subnet in its network that holds " + addr.String())
		}
		found.addAddress(addr, subnet)
	}
	return found, nil
}

func subnetOf(subnets []configapi.Subnet, addr netip.Addr) (configapi.Subnet, bool) {
	if i := slices.IndexFunc(subnets, func(s configapi.Subnet) bool { return s.Prefix.Contains(addr) }); i >= 0 {
		return subnets[i], true
	}
	return configapi.Subnet{}, false
}

func (i *Interface) addAddress(addr netip.Addr, subnet configapi.Subnet) {
	address := link.Address{Prefix: netip.PrefixFrom(addr, subnet.Prefix.Bits()), Gateway: subnet.Gateway, DNS: subnet.DNS}
	for _, route := range subnet.Routes {
		address.HostRoutes = append(address.HostRoutes, link.Route{To: route.Prefix, Via: route.NextHop})
	}
	i.addresses = append(i.addresses, address)
	if addr.Is4() {
		i.Port.IPv4 = addr
	} else {
		i.Port.IPv6 = addr
	}
}

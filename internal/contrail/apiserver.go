package contrail

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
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

	rightsChecked bool
}

func (c *Contrail) apiSource(generation vrouter.Generation, pod Pod) (Source, error) {
	api, err := c.API()
	if err != nil {
		return nil, err
	}
	sourceIn := func(cluster string) Source {
		return &apiSource{api: api, generation: generation, domain: c.Config.APIServer.DefaultDomain, cluster: cluster, pod: pod}
	}
	if pod.hasUUID() || generation == vrouter.NoLookup {
		return sourceIn(""), nil // neither goes by the cluster's name
	}
	return c.inAnyCluster(pod, sourceIn), nil
}

func (s *apiSource) pace() poll.Pace { return poll.Shared }

func (s *apiSource) String() string {
	by := "the VM " + s.vmKey()
	if s.generation == vrouter.NoLookup {
		by = "the name " + strings.Join(s.vmiName(), ":")
	}
	return string(netconf.LookupAPIServer) + ", by " + by
}

// vmiName is what kube-network-manager calls a pod's VMI. kube-manager's names cannot be predicted.
func (s *apiSource) vmiName() []string { return []string{s.domain, s.pod.Namespace, s.pod.Name} }

// vmKey is the uuid of the pod's VM, or else the name that kube-manager gives it.
func (s *apiSource) vmKey() string {
	if s.pod.hasUUID() {
		return s.pod.UID
	}
	return s.pod.VMName(s.cluster)
}

func (s *apiSource) Look(ctx context.Context) ([]Interface, error) {
	if s.generation == vrouter.NoLookup {
		return s.lookByVMIName(ctx)
	}
	vmis, err := s.interfacesOfVM(ctx)
	if err != nil {
		return nil, err
	}
	var found roster
	for _, vmi := range vmis {
		described, err := describe(ctx, s.api, vmi)
		if err != nil {
			return nil, err
		}
		// kube-manager annotates a VMI after it creates it, and before it gives it
		// an address. The copy at hand may be from in between.
		if len(vmi.Annotations.Pairs) == 0 {
			if vmi, err = configapi.Get[configapi.Interface](ctx, s.api, vmi.UUID); err != nil {
				return nil, err
			}
		}
		annotations := map[string]string{}
		for _, pair := range vmi.Annotations.Pairs {
			annotations[pair.Key] = pair.Value
		}
		if err := s.pod.checkOwns(described.Port, annotations); err != nil {
			return nil, err
		}
		found.add(annotations, false, described)
	}
	return found.complete()
}

// lookByVMIName finds the one VMI that kube-network-manager makes for a pod. Anybody may
// give a port that name, but that manager also names the VM after the pod. Neutron
// names a VM after its uuid.
func (s *apiSource) lookByVMIName(ctx context.Context) ([]Interface, error) {
	name := strings.Join(s.vmiName(), ":")
	ref, err := s.api.Resolve(ctx, configapi.KindInterface, s.vmiName())
	if errors.Is(err, configapi.ErrNotFound) {
		return nil, fault.Advise(fault.New(fault.TryLater, "the %s is up but has no VMI named %s", s.api, name),
			`check that the Kubernetes manager (kube-network-manager on 3.x) runs, and that "apiserver.default-domain" matches its own`)
	} else if err != nil {
		return nil, err
	}
	vmi, err := configapi.Get[configapi.Interface](ctx, s.api, ref.UUID)
	if err != nil {
		return nil, err
	}
	described, err := describe(ctx, s.api, vmi)
	if err != nil {
		return nil, err
	}
	vm := vmi.VMs[0]
	if vm.UUID != s.pod.UID && (len(vm.To) == 0 || vm.To[len(vm.To)-1] != s.pod.Name) {
		return nil, fault.Advise(fault.New(fault.Unsatisfied, "VMI %s has the pod's name, but belongs to VM %s, which is not a pod's", name, vm.UUID),
			"rename the pod or that port")
	}
	if err := s.pod.checkVM(vm.UUID); err != nil {
		return nil, err
	}
	return []Interface{described}, nil
}

func (s *apiSource) interfacesOfVM(ctx context.Context) ([]configapi.Interface, error) {
	vmis, err := s.listInterfaces(ctx)
	switch {
	case errors.Is(err, configapi.ErrDenied):
		return nil, fault.Advise(err, `check "apiserver.credentials-file"; %s`, rightsAdvice)
	case len(vmis) > 0, err != nil && !errors.Is(err, configapi.ErrNotFound):
		return vmis, err
	}
	if !s.rightsChecked {
		s.rightsChecked = true
		if tenant, _ := s.api.IsTenant(ctx); tenant { // if that is unknown, the pod may yet appear
			return nil, errHidesPods(s.api)
		}
	}
	advice := "check that kube-manager runs"
	if !s.pod.hasUUID() {
		advice += "; before release 2008 it finds a pod only by the API server's UID"
	}
	missing := fault.New(fault.TryLater, "the %s is up but has no VMI of VM %s", s.api, s.vmKey())
	return nil, fault.Advise(missingPod{missing}, "%s", advice)
}

func (s *apiSource) listInterfaces(ctx context.Context) ([]configapi.Interface, error) {
	vm := s.vmKey()
	if !s.pod.hasUUID() {
		ref, err := s.api.Resolve(ctx, configapi.KindVM, []string{vm})
		if err != nil {
			return nil, err
		}
		vm = ref.UUID
	}
	return configapi.ReferringTo[configapi.Interface](ctx, s.api, vm)
}

// describe follows a VMI's refs to everything that the plug and the pod need.
func describe(ctx context.Context, api *configapi.Client, vmi configapi.Interface) (Interface, error) {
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
	seen, err := api.NetworkFor(ctx, network.UUID, vmi)
	if err != nil {
		return Interface{}, err
	}
	found := Interface{
		Port: vrouter.Port{
			ID: vmi.UUID, VMID: vm.UUID, NetworkID: network.UUID, ProjectID: vmi.ParentUUID, MAC: mac,
		},
		Network: strings.Join(network.To, ":"),
	}
	for _, addr := range addresses {
		subnet, ok := subnetOf(seen.Subnets, addr)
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
	i.Addresses = append(i.Addresses, address)
	if subnet.VirtualDNS != "" && !slices.Contains(i.VirtualDNS, subnet.VirtualDNS) {
		i.VirtualDNS = append(i.VirtualDNS, subnet.VirtualDNS)
	}
}

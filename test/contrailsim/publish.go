package contrailsim

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/google/uuid"
)

// How each release's manager names and annotates a pod's objects.

// write is one of the manager's requests to the config API.
type write struct {
	what string
	do   func()
}

// publish makes one interface's writes at once. The agent learns of a pod's
// objects in any order, so the link to its router does not wait for the others.
func (s *Sim) publish(state *podState, i int) {
	if s.pods[state.UID] != state || s.store.byID[state.Interfaces[i].VMI] != nil {
		return // removed while the manager was late, or published already
	}
	writes := s.interfaceWrites(state, i)
	if state.vm == nil {
		writes = append(s.vmWrites(state), writes...)
	}
	for n, w := range writes {
		if n == len(writes)-1 && w.what == kindInstanceIP {
			s.after(state.Interfaces[i].AddressDelay, w.do)
		} else {
			w.do()
		}
	}
	s.linkToRouter(state)
}

func (s *Sim) vmWrites(state *podState) []write {
	return []write{
		{kindVM, func() { s.publishVM(state) }},
		{propAnnotations, func() {
			s.annotate(state.vm, s.annotated(state, Annotation{"k8s_uuid", state.UID}, Annotation{"labels", "{}"}))
		}},
	}
}

func (s *Sim) interfaceWrites(state *podState, i int) []write {
	iface := state.Interfaces[i]
	network := s.store.byID[iface.NetworkID]
	writes := []write{
		{kindVMI, func() { s.publishVMI(state, i, network) }},
		{propAnnotations, func() { s.annotate(s.store.byID[iface.VMI], s.vmiAnnotations(state, i)) }},
	}
	for _, address := range iface.Addresses {
		writes = append(writes, write{kindInstanceIP, func() {
			if vmi := s.store.byID[iface.VMI]; slices.Contains(state.objects, vmi) {
				s.publishAddress(state, vmi, network, address.Prefix.Addr())
			}
		}})
	}
	return writes
}

func (s *Sim) annotate(o *object, annotations properties) {
	if o != nil {
		maps.Copy(o.props, annotations)
		s.store.changed(o)
	}
}

func (s *Sim) linkToRouter(state *podState) {
	// kube-network-manager leaves it to the agent to subscribe.
	if s.Release != R32 && !state.Unlinked {
		s.store.link(s.router, state.vm, nil)
	}
}

func (s *Sim) create(state *podState, o *object, refs ...*object) *object {
	o.creator = ByManager
	if s.Release == R2008 && o.parent == nil {
		o.owner = s.namespaceProject(state.Namespace).id
	}
	state.objects = append(state.objects, o)
	return s.store.add(o, refs...)
}

func (s *Sim) publishVM(state *podState) {
	if old := s.podsByName[state.key()]; old != nil {
		s.removePod(old)
	}
	s.podsByName[state.key()] = state
	vm := &object{kind: kindVM, id: state.UID, props: properties{}}
	switch {
	case s.Release == R32 && state.ShortVMName:
		vm.fqName = []string{state.Name}
	case s.Release == R32:
		vm.fqName = []string{defaultDomain, state.Namespace, state.Name}
	case s.Release == R2008:
		vm.fqName = []string{cmp.Or(state.Cluster, s.cluster) + "__" + state.Namespace + "__" + state.Name}
	default:
		vm.fqName = []string{state.Name + "__" + state.UID}
	}
	if s.Release == R41 || s.Release == R51 {
		vm.props["display_name"] = encode(state.Namespace + "__" + state.Name)
	}
	if s.Release.AtLeast(R51) {
		vm.props["server_type"] = encode("container")
	}
	state.vm = s.create(state, vm)
}

func (s *Sim) publishVMI(state *podState, i int, network *object) {
	iface := state.Interfaces[i]
	name := state.Name + "__" + iface.VMI
	if s.Release == R32 {
		name = state.Name
	}
	props := properties{propMACs: encode(macList{[]string{iface.MAC}})}
	if iface.VLAN != 0 {
		props[propVMIProperties] = encode(vmiProperties{iface.VLAN})
	}
	if iface.HostRoutes != nil {
		props["virtual_machine_interface_host_routes"] = encode(newRouteTable(iface.HostRoutes))
	}
	if iface.Options != nil {
		props["virtual_machine_interface_dhcp_option_list"] = encode(newOptionList(iface.Options))
	}
	if s.Release == R41 {
		props["display_name"] = encode(state.Namespace + "__" + state.Name)
	}
	if s.Release.AtLeast(R51) {
		props[propPortSecurity] = encode(true)
	}
	project := s.namespaceProject(state.Namespace)
	refs := append(sorted(network.children, kindRoutingInstance), network, state.vm)
	refs = append(refs, s.namespaceGroups(state.Namespace)...)
	vmi := &object{kind: kindVMI, id: iface.VMI, fqName: []string{defaultDomain, project.name(), name}, parent: project, props: props}
	s.create(state, vmi, refs...)
}

func (s *Sim) vmiAnnotations(state *podState, i int) properties {
	iface := state.Interfaces[i]
	if iface.Annotations != nil {
		return properties{propAnnotations: encode(annotationList{iface.Annotations})}
	}
	var extra []Annotation
	if s.Release.AtLeast(R51) {
		extra = []Annotation{{"index", fmt.Sprintf("%d/%d", i, state.total)}, {"network", iface.Attachment}}
	}
	if s.Release == R2008 && iface.Name != "" {
		extra = append(extra, Annotation{"interface", iface.Name})
	}
	return s.annotated(state, extra...)
}

func (s *Sim) publishAddress(state *podState, vmi, network *object, addr netip.Addr) {
	ip := &object{kind: kindInstanceIP, id: uuid.NewString(), props: s.annotated(state)}
	switch {
	case s.Release != R32:
		ip.fqName = []string{state.Name + "__" + ip.id}
	case addr.Is4():
		ip.fqName = []string{state.Namespace + "_" + state.Name}
		ip.props["instance_ip_mode"] = encode("active-active")
		// kube-network-manager first reserves the address in a helper network.
		project := s.store.ensureProject(defaultDomain, defaultProject)
		helper := &object{kind: kindInstanceIP, fqName: []string{state.UID}, address: addr, props: properties{"instance_ip_address": encode(addr)}}
		s.create(state, helper, s.store.ensure(kindNetwork, project, qualify("addr-alloc")...))
	default:
		ip.fqName = []string{state.Namespace + "_" + state.Name + "_v6"}
	}
	p := poolOf(network, addr)
	delete(state.reserved, lease{addr, p})
	s.setAddress(ip, addr, p)
	s.create(state, ip, network, vmi)
}

func (s *Sim) annotated(state *podState, extra ...Annotation) properties {
	return s.annotations("Pod", state.Namespace, state.Name, extra...)
}

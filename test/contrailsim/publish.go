package contrailsim

import (
	"fmt"
	"net/netip"

	"github.com/google/uuid"
)

// How each release's manager names and annotates a pod's objects.

func (s *Sim) publish(state *podState, i int) {
	iface := state.Interfaces[i]
	if s.pods[state.UID] != state {
		return // removed while the manager was late
	}
	if state.vm == nil {
		if old := s.podsByName[state.key()]; old != nil {
			s.removePod(old)
		}
		s.podsByName[state.key()] = state
		s.publishVM(state)
	}
	if s.store.byID[iface.VMI] != nil {
		return
	}
	network := s.store.byID[iface.NetworkID]
	vmi := s.publishVMI(state, i, network)
	for n, address := range iface.Addresses {
		create := func() {
			if s.store.byID[vmi.id] == vmi {
				s.publishAddress(state, vmi, network, address.Prefix.Addr())
			}
		}
		if n == len(iface.Addresses)-1 {
			s.after(iface.AddressDelay, create)
		} else {
			create()
		}
	}
}

func (s *Sim) create(state *podState, o *object, refs ...*object) *object {
	o.creator = ByManager
	state.objects = append(state.objects, o)
	return s.store.add(o, refs...)
}

func (s *Sim) publishVM(state *podState) {
	vm := &object{kind: kindVM, id: state.UID}
	switch s.Release {
	case R32:
		vm.fqName = []string{defaultDomain, state.Namespace, state.Name}
	case R2008:
		vm.fqName = []string{s.cluster + "__" + state.Namespace + "__" + state.Name}
	default:
		vm.fqName = []string{state.Name + "__" + state.UID}
	}
	vm.props = s.annotated(state, Annotation{"k8s_uuid", state.UID}, Annotation{"labels", "{}"})
	if s.Release == R41 || s.Release == R51 {
		vm.props["display_name"] = encode(state.Namespace + "__" + state.Name)
	}
	state.vm = s.create(state, vm)
	// kube-network-manager leaves it to the agent to subscribe.
	if s.Release != R32 && !state.Unlinked {
		s.store.link(s.router, vm, nil)
	}
}

func (s *Sim) publishVMI(state *podState, i int, network *object) *object {
	iface := state.Interfaces[i]
	name := state.Name + "__" + iface.VMI
	if s.Release == R32 {
		name = state.Name
	}
	var extra []Annotation
	if s.Release.AtLeast(R51) {
		extra = []Annotation{{"index", fmt.Sprintf("%d/%d", i, len(state.Interfaces))}, {"network", iface.Attachment}}
	}
	if s.Release == R2008 && iface.Name != "" {
		extra = append(extra, Annotation{"interface", iface.Name})
	}
	props := s.annotated(state, extra...)
	if iface.Annotations != nil {
		props[propAnnotations] = encode(annotationList{iface.Annotations})
	}
	props[propMACs] = encode(macList{[]string{iface.MAC}})
	if iface.VLAN != 0 {
		props[propVMIProperties] = encode(vmiProperties{iface.VLAN})
	}
	project := s.store.ensureProject(defaultDomain, s.projectOf(state))
	vmi := &object{kind: kindVMI, id: iface.VMI, fqName: []string{defaultDomain, project.name(), name}, parent: project, props: props}
	return s.create(state, vmi, append(sorted(network.children, kindRoutingInstance), network, state.vm)...)
}

func (s *Sim) publishAddress(state *podState, vmi, network *object, addr netip.Addr) {
	ip := &object{kind: kindInstanceIP, id: uuid.NewString(), props: s.annotated(state)}
	switch {
	case s.Release != R32:
		ip.fqName = []string{state.Name + "__" + ip.id}
	case addr.Is4():
		ip.fqName = []string{state.Namespace + "_" + state.Name}
		// kube-network-manager first reserves the address in a helper network.
		project := s.store.ensureProject(defaultDomain, "default-project")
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

func (s *Sim) projectOf(state *podState) string {
	if s.Release.AtLeast(R51) {
		return s.cluster + "-" + state.Namespace
	}
	return state.Namespace
}

// annotated returns properties that hold the manager's annotations, if it writes any.
func (s *Sim) annotated(state *podState, extra ...Annotation) properties {
	if s.Release == R32 {
		return properties{}
	}
	common := []Annotation{
		{"cluster", s.cluster}, {"kind", "Pod"}, {"name", state.Name},
		{"namespace", state.Namespace}, {"owner", "k8s"}, {"project", s.projectOf(state)},
	}
	return properties{propAnnotations: encode(annotationList{append(common, extra...)})}
}

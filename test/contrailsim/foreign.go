package contrailsim

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/google/uuid"
)

// ForeignVM is a virtual machine of OpenStack's, with one port.
type ForeignVM struct {
	VM, VMI string // uuids
	MAC     string
	Address netip.Addr
}

// AddForeignVM creates a VM as Nova and Neutron do: the VM and its instance-ip
// are named by their uuids, and nothing has annotations. Its port is
// default-domain:PROJECT:PORT, which is also the name that release 3.2's manager
// gives the VMI of the pod PROJECT/PORT. An empty network means the pods' default.
// The VM is not linked to this node's virtual-router.
func (s *Sim) AddForeignVM(project, port, network string) (ForeignVM, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	vn := s.store.find(kindNetwork, qualify(cmp.Or(network, s.defaultNetwork))...)
	if vn == nil {
		return ForeignVM{}, fmt.Errorf("no network %q", network)
	}
	portName := []string{defaultDomain, project, port}
	if s.store.find(kindVMI, portName...) != nil {
		return ForeignVM{}, fmt.Errorf("project %s has a port %s already", project, port)
	}
	addr, p := allocate(vn, "", "")
	if p == nil {
		return ForeignVM{}, fmt.Errorf("network %s has no address left", vn.fullName())
	}
	foreign := ForeignVM{VM: uuid.NewString(), VMI: uuid.NewString(), Address: addr}
	foreign.MAC = defaultMAC(foreign.VMI)
	parent := s.store.ensureProject(defaultDomain, project)

	vm := &object{kind: kindVM, id: foreign.VM, fqName: []string{foreign.VM}, creator: ByAdmin, owner: parent.owner}
	s.store.add(vm)

	vmi := &object{kind: kindVMI, id: foreign.VMI, fqName: portName, parent: parent, creator: ByAdmin}
	vmi.props = properties{propMACs: encode(macList{[]string{foreign.MAC}})}
	s.store.add(vmi, append(sorted(vn.children, kindRoutingInstance), vn, vm)...)

	id := uuid.NewString()
	ip := &object{kind: kindInstanceIP, id: id, fqName: []string{id}, creator: ByAdmin, owner: parent.owner, props: properties{}}
	s.setAddress(ip, addr, p)
	s.store.add(ip, vn, vmi)
	return foreign, nil
}

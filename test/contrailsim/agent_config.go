package contrailsim

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/test/contrailsim/internal/datapath"
)

// The agent's view of the config: only what hangs off a VM that is linked to
// this node's virtual-router, or to which a port has subscribed.

func (a *Agent) knows(vm *object) bool {
	if vm == nil {
		return false
	}
	if a.frozen != nil {
		return a.frozen[vm.id]
	}
	_, linked := a.sim.router.refs[vm]
	return linked || a.subscribers[vm.id] > 0
}

// SetControlNode connects or cuts the agent's control node. While it is away the
// agent learns of no further VM, and a restart makes it forget the others.
func (a *Agent) SetControlNode(connected bool) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	known := map[string]bool{}
	for id, o := range a.sim.store.byID {
		known[id] = o.kind == kindVM && a.knows(o)
	}
	a.frozen = known
	if connected {
		a.frozen = nil
	}
	for id := range a.interfaces {
		a.program(id)
	}
}

// RemoveRoutingInstance takes a VMI off its routing instance. Its port then
// carries nothing, although GET /port still answers 200.
func (s *Sim) RemoveRoutingInstance(vmi string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.store.get(kindVMI, vmi)
	s.store.unlink(o, o.ref(kindRoutingInstance))
}

// knowsNetwork reports whether a VM that the agent knows is on the network.
func (a *Agent) knowsNetwork(network *object) bool {
	for o := range network.backRefs {
		if o.kind == kindVMI && a.knows(o.ref(kindVM)) {
			return true
		}
	}
	return false
}

// vmisOf returns the VM's interfaces in uuid order, if the agent knows the VM.
func (a *Agent) vmisOf(vm *object) []*object {
	if !a.knows(vm) {
		return nil
	}
	return sorted(vm.backRefs, kindVMI)
}

func (a *Agent) subscribe(vm string, change int) {
	a.subscribers[vm] += change
	if a.subscribers[vm] == 0 {
		delete(a.subscribers, vm)
	}
	if o := a.sim.store.get(kindVM, vm); o != nil {
		a.configChanged(o)
	}
}

func (a *Agent) configChanged(o *object) {
	switch o.kind {
	case kindVM:
		for _, vmi := range sorted(o.backRefs, kindVMI) {
			a.program(vmi.id)
		}
		a.bindVMPort(o)
	case kindVMI:
		if v := a.interfaces[o.id]; v != nil {
			v.wedged = false // any change to its config cures it
		}
		a.program(o.id)
	}
}

// resolution is an interface together with its config.
type resolution struct {
	*vif
	vmi, vm, network *object
	vlan             int
	mac              string
	v4, v6           lease // with a nil pool if no subnet holds the address
}

// resolve reports whether the interface has all that it needs to carry traffic.
func (a *Agent) resolve(id string) (resolution, bool) {
	r := resolution{vif: a.interfaces[id], vmi: a.sim.store.get(kindVMI, id)}
	if r.vmi == nil {
		return r, false
	}
	r.vm, r.network = r.vmi.ref(kindVM), r.vmi.ref(kindNetwork)
	// A sub-interface comes from config alone.
	r.vlan = property[vmiProperties](r.vmi, propVMIProperties).VLAN
	if r.vlan != 0 && r.vif == nil {
		r.vif = &vif{}
	}
	if r.vif == nil || r.wedged || r.busy || r.network == nil || !a.knows(r.vm) {
		return r, false
	}
	var posted4, posted6 string
	r.mac = macOf(r.vmi)
	if r.post != nil { // what is posted overrides the config
		posted4, posted6, r.mac = r.post.IP, r.post.IP6, r.post.MAC
	}
	r.v4, r.v6 = r.primary("v4", posted4), r.primary("v6", posted6)
	return r, r.v4.pool != nil || r.v6.pool != nil && a.sim.Release != R41
}

// primary returns the posted address, or else the lowest ordinary instance-ip.
func (r resolution) primary(family, posted string) lease {
	addr, err := netip.ParseAddr(posted)
	if err != nil || addr.IsUnspecified() || familyOf(addr) != family {
		addr = netip.Addr{}
		for _, ip := range sorted(r.vmi.backRefs, kindInstanceIP) {
			special := property[bool](ip, "instance_ip_secondary") || property[bool](ip, "service_instance_ip") ||
				property[bool](ip, "service_health_check_ip")
			if !special && familyOf(ip.address) == family && (!addr.IsValid() || ip.address.Less(addr)) {
				addr = ip.address
			}
		}
	}
	return lease{addr, poolOf(r.network, addr)}
}

// addresses lists all that vRouter routes to the interface.
func (r resolution) addresses() []netip.Addr {
	all := []netip.Addr{r.v4.addr, r.v6.addr}
	for _, ip := range sorted(r.vmi.backRefs, kindInstanceIP) {
		all = append(all, ip.address)
	}
	all = slices.DeleteFunc(all, func(addr netip.Addr) bool { return poolOf(r.network, addr) == nil })
	slices.SortFunc(all, netip.Addr.Compare)
	return slices.Compact(all)
}

// program tells the datapath, which does its slow work later, about one VMI.
func (a *Agent) program(id string) {
	r, ok := a.resolve(id)
	if r.vif != nil && !a.knows(r.vm) {
		r.wedged = false // its config is still to come, which cures it
	}
	path := a.sim.datapath
	if path == nil {
		return
	}
	vhostUser := a.dpdk && r.vif != nil && r.post != nil && r.post.Type == typeVM // then the link is never attached
	if ok && r.vmi.ref(kindRoutingInstance) != nil && !vhostUser {
		port := datapath.Port{ID: id, Link: r.name, VLAN: r.vlan, Network: r.network.id, MAC: strings.ToLower(r.mac)}
		path.SetLinkLocal(id, r.linkLocal())
		path.Plug(port, r.addresses(), a.timing.Activate)
	} else {
		path.SetLinkLocal(id, datapath.LinkLocal{})
		path.Unplug(id)
	}
}

package contrailsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/uuid"
)

type podState struct {
	Pod
	vm      *object   // nil until the pod is published
	objects []*object // in order of creation
	total   int       // in the index annotation; more than the interfaces if the manager gives up
	stepped int       // the writes that StepPod has made
	// reserved holds the addresses that no instance-ip owns yet.
	reserved map[lease]bool
}

type lease struct {
	addr netip.Addr
	pool *pool
}

// AddPod has the manager create a pod's objects, after the pod's delays. It
// returns at once, with the uuids and addresses that the pod will have. When
// the pod appears, it replaces any older pod of the same name.
func (s *Sim) AddPod(pod Pod) (Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := s.plan(pod)
	if err != nil {
		return Pod{}, err
	}
	for i, iface := range state.Interfaces {
		s.after(state.Delay+iface.Delay, func() { s.publish(state, i) })
	}
	return state.Pod, nil
}

// PlanPod is AddPod with a manager that waits for PublishPod.
func (s *Sim) PlanPod(pod Pod) (Pod, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state, err := s.plan(pod)
	if err != nil {
		return Pod{}, err
	}
	return state.Pod, nil
}

// PublishPod creates a planned pod's objects now: those of the interfaces with
// the given indexes, or of all.
func (s *Sim) PublishPod(uid string, indexes ...int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.pods[uid]
	if state == nil {
		return fmt.Errorf("no pod has the UID %s", uid)
	}
	for _, i := range indexes {
		if i < 0 || i >= len(state.Interfaces) {
			return fmt.Errorf("pod %s has no interface %d", state.key(), i)
		}
	}
	for i := range state.Interfaces {
		if len(indexes) == 0 || slices.Contains(indexes, i) {
			s.publish(state, i)
		}
	}
	return nil
}

// StepPod makes only the next write for a planned pod, in kube-manager's order,
// and returns the type of the object or "annotations". After the last it returns "".
func (s *Sim) StepPod(uid string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.pods[uid]
	if state == nil {
		return ""
	}
	writes := s.vmWrites(state)
	for i := range state.Interfaces {
		writes = append(writes, s.interfaceWrites(state, i)...)
	}
	writes = append(writes, write{kindRouter, func() { s.linkToRouter(state) }})
	if state.stepped == len(writes) {
		return ""
	}
	next := writes[state.stepped]
	state.stepped++
	next.do()
	return next.what
}

// RemovePod deletes a pod's objects, if there are any. Its ports stay in the agent.
func (s *Sim) RemovePod(uid string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state := s.pods[uid]; state != nil {
		s.removePod(state)
	}
}

// Pods lists the manager's pods, planned or published, by name.
func (s *Sim) Pods() []Pod {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []Pod{}
	for _, state := range s.pods {
		list = append(list, state.Pod)
	}
	slices.SortFunc(list, func(a, b Pod) int { return cmp.Compare(a.key(), b.key()) })
	return list
}

func (s *Sim) plan(pod Pod) (*podState, error) {
	pod.Namespace = cmp.Or(pod.Namespace, "default")
	pod.UID = cmp.Or(pod.UID, uuid.NewString())
	pod.Interfaces = slices.Clone(pod.Interfaces)
	if len(pod.Interfaces) == 0 {
		pod.Interfaces = []Interface{{}}
	}
	requested, unserved := s.requestedInterfaces(pod)
	pod.Interfaces = append(pod.Interfaces, requested...)
	pod.Unlinked = pod.Unlinked || unserved > 0
	switch {
	case pod.Name == "":
		return nil, fmt.Errorf("a pod needs a name")
	case !isUUID(pod.UID):
		return nil, fmt.Errorf("pod %s: UID %q is not a uuid", pod.key(), pod.UID)
	case s.pods[pod.UID] != nil || s.store.byID[pod.UID] != nil:
		return nil, fmt.Errorf("pod %s: UID %s is taken", pod.key(), pod.UID)
	case len(pod.Interfaces) > 1 && !s.Release.AtLeast(R51):
		return nil, fmt.Errorf("pod %s: release %s gives a pod only one interface", pod.key(), s.Release)
	}
	state := &podState{Pod: pod, total: len(pod.Interfaces) + unserved, reserved: map[lease]bool{}}
	s.pods[pod.UID] = state
	for i := range pod.Interfaces {
		if err := s.planInterface(state, i); err != nil {
			s.removePod(state)
			return nil, fmt.Errorf("pod %s: %w", pod.key(), err)
		}
	}
	return state, nil
}

func (s *Sim) planInterface(state *podState, i int) error {
	iface := &state.Interfaces[i]
	iface.Network = cmp.Or(iface.Network, s.defaultNetwork)
	network := s.store.find(kindNetwork, qualify(iface.Network)...)
	if network == nil {
		return fmt.Errorf("no network %q", iface.Network)
	}
	if i == 0 {
		iface.Attachment = cmp.Or(iface.Attachment, "default")
	}
	iface.Attachment = cmp.Or(iface.Attachment, network.name())
	iface.VMI = cmp.Or(iface.VMI, uuid.NewString())
	if !isUUID(iface.VMI) {
		return fmt.Errorf("VMI %q is not a uuid", iface.VMI)
	}
	iface.NetworkID = network.id
	iface.MAC = defaultMAC(iface.VMI)
	iface.Addresses = nil
	for _, family := range podFamilies(network) {
		addr, p := allocate(network, family, "")
		if p == nil {
			return fmt.Errorf("network %q has no address left", iface.Network)
		}
		state.reserved[lease{addr, p}] = true
		iface.Addresses = append(iface.Addresses, Address{netip.PrefixFrom(addr, p.Prefix.Bits()), p.Gateway, p.DNS})
	}
	return nil
}

// podFamilies has an entry for each instance-ip of a manager's VMI. The real
// manager names no family, and so gets the first subnet's.
func podFamilies(network *object) []string {
	var families []string
	for _, p := range network.pools {
		if !network.dualStackPods {
			return []string{""}
		}
		families = append(families, familyOf(p.Prefix.Addr()))
	}
	slices.Sort(families)
	return slices.Compact(families)
}

func (s *Sim) removePod(state *podState) {
	for _, o := range slices.Backward(state.objects) {
		s.store.remove(o)
	}
	for l := range state.reserved {
		delete(l.pool.used, l.addr)
	}
	delete(s.pods, state.UID)
	if s.podsByName[state.key()] == state {
		delete(s.podsByName, state.key())
	}
}

package contrailsim

// AddRouter creates another node's virtual-router, and returns its uuid. To put
// a pod on that node, make it Unlinked, and SetRef from the router to its UID.
func (s *Sim) AddRouter(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.ensure(kindRouter, nil, "default-global-system-config", name).id
}

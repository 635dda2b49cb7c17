package contrailsim

// AddProject creates a project in the default domain, and returns its uuid.
// Every project but default-project starts with a security group "default".
func (s *Sim) AddProject(name string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.ensureProject(defaultDomain, name).id
}

// SetQuota limits the number of VMIs that clients can bring a project to.
func (s *Sim) SetQuota(domain, project string, vmis int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.ensureProject(domain, project).quota = &vmis
}

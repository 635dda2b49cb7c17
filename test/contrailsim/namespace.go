package contrailsim

import "github.com/google/uuid"

// What each release's manager makes for the cluster and for a namespace.

// managerOwner owns kube-manager's projects, and so the networks and VMIs in
// them. It is no project's uuid, so no member sees them.
const managerOwner = "None"

// PodNetwork returns the network that a release's manager makes for pods, under
// the short name "pod-network".
func PodNetwork(release Release) Network {
	network := Network{Name: "pod-network", Subnets: Subnets("10.32.0.0/12")}
	if release != R32 {
		network.Flat = true
		network.Forwarding = L3
		network.byKubeManager = true
	}
	return network
}

func (s *Sim) projectName(namespace string) string {
	if s.Release.AtLeast(R51) {
		return s.cluster + "-" + namespace
	}
	return namespace
}

// namespaceProject returns a namespace's project, which the manager makes if need be.
func (s *Sim) namespaceProject(namespace string) *object {
	name := s.projectName(namespace)
	if s.Release == R32 || s.store.find(kindProject, defaultDomain, name) != nil {
		return s.store.ensureProject(defaultDomain, name)
	}
	project := s.store.ensureOwnedProject(defaultDomain, name, managerOwner)
	extra := []Annotation{{"isolated", "False"}, {"k8s_uuid", uuid.NewString()}}
	s.annotate(project, s.annotations("Namespace", namespace, namespace, extra...))
	return project
}

// namespaceGroups returns the groups of a namespace's pods. They let everything through.
func (s *Sim) namespaceGroups(namespace string) []*object {
	prefix := s.cluster + "-" + namespace
	switch s.Release {
	case R32:
		return nil
	case R41:
		return []*object{
			s.namespaceGroup(namespace, prefix+"-default", allowFrom(anyIPv4, anyIPv6)),
			s.namespaceGroup(namespace, prefix+"-sg", nil),
		}
	}
	return []*object{s.namespaceGroup(namespace, prefix+"-default-sg", allowFrom(anyIPv4, anyIPv6))}
}

func (s *Sim) namespaceGroup(namespace, name string, rules *groupRules) *object {
	group := s.store.ensureGroup(s.namespaceProject(namespace), name, rules)
	if group.props[propAnnotations] == nil {
		s.annotate(group, s.annotations("Namespace", namespace, name))
	}
	return group
}

// annotations returns properties that hold the manager's annotations for a
// Kubernetes object, if it writes any.
func (s *Sim) annotations(kind, namespace, name string, extra ...Annotation) properties {
	if s.Release == R32 {
		return properties{}
	}
	common := []Annotation{
		{"cluster", s.cluster}, {"kind", kind}, {"name", name},
		{"namespace", namespace}, {"owner", "k8s"}, {"project", s.projectName(namespace)},
	}
	return properties{propAnnotations: encode(annotationList{append(common, extra...)})}
}

package contrailsim

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/uuid"
)

const (
	propGroupID    = "security_group_id"
	propGroupRules = "security_group_entries"

	firstGroupID = 8_000_001
	// localGroup stands in a rule for the port that the group is on.
	localGroup = "local"
)

type groupRules struct {
	Rules []groupRule `json:"policy_rule"`
}

type groupRule struct {
	UUID             string      `json:"rule_uuid"`
	Direction        string      `json:"direction"`
	Protocol         string      `json:"protocol"`
	Sources          []endpoint  `json:"src_addresses"`
	SourcePorts      []portRange `json:"src_ports"`
	Destinations     []endpoint  `json:"dst_addresses"`
	DestinationPorts []portRange `json:"dst_ports"`
	EtherType        string      `json:"ethertype"`
}

type endpoint struct {
	Subnet *prefixType `json:"subnet"`
	Group  string      `json:"security_group,omitempty"`
}

type portRange struct {
	Start int `json:"start_port"`
	End   int `json:"end_port"`
}

var (
	allPorts = []portRange{{0, 65535}}
	anyIPv4  = endpoint{Subnet: &prefixType{Addr: netip.IPv4Unspecified()}}
	anyIPv6  = endpoint{Subnet: &prefixType{Addr: netip.IPv6Unspecified()}}
)

// allowFrom returns rules that let everything out, and everything in from the two sources.
func allowFrom(source4, source6 endpoint) *groupRules {
	local := endpoint{Group: localGroup}
	return &groupRules{[]groupRule{
		allow("IPv4", source4, local),
		allow("IPv6", source6, local),
		allow("IPv4", local, anyIPv4),
		allow("IPv6", local, anyIPv6),
	}}
}

func allow(etherType string, from, to endpoint) groupRule {
	return groupRule{
		UUID: uuid.NewString(), Direction: ">", Protocol: "any", EtherType: etherType,
		Sources: []endpoint{from}, SourcePorts: allPorts,
		Destinations: []endpoint{to}, DestinationPorts: allPorts,
	}
}

// AddSecurityGroup creates a group with no rules, named as a network is, and
// returns its uuid. The datapath does not enforce it.
func (s *Sim) AddSecurityGroup(name string) (string, error) {
	fqName := qualify(name)
	if len(fqName) != 3 {
		return "", fmt.Errorf("security group %q: want a name or domain:project:name", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.ensureGroup(s.store.ensureProject(fqName[0], fqName[1]), fqName[2], nil).id, nil
}

// RemoveSecurityGroup deletes a group, such as "default-domain:demo:default",
// and takes it off its ports.
func (s *Sim) RemoveSecurityGroup(name string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	group := s.store.find(kindSecurityGroup, qualify(name)...)
	if group == nil {
		return fmt.Errorf("no security group is named %s", name)
	}
	s.store.remove(group)
	return nil
}

// addDefaultGroup makes the group that the config API gives each new project.
// It lets in only what its own members send.
func (s *store) addDefaultGroup(project *object) {
	members := endpoint{Group: project.fullName() + ":default"}
	s.ensureGroup(project, "default", allowFrom(members, members))
}

// ensureGroup returns a project's group, which gets the rules if it is new.
func (s *store) ensureGroup(project *object, name string, rules *groupRules) *object {
	fqName := append(slices.Clone(project.fqName), name)
	if group := s.find(kindSecurityGroup, fqName...); group != nil {
		return group
	}
	group := &object{kind: kindSecurityGroup, fqName: fqName, parent: project, creator: ByAdmin, owner: project.id, props: properties{}}
	if rules != nil {
		group.props[propGroupRules] = encode(rules)
	}
	return s.add(group)
}

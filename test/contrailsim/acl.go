package contrailsim

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// What the schema transformer derives from a group.

type aclEntries struct {
	Rules []aclRule `json:"acl_rule"`
}

type aclRule struct {
	Match  aclMatch  `json:"match_condition"`
	Action aclAction `json:"action_list"`
	UUID   string    `json:"rule_uuid"`
}

type aclMatch struct {
	Protocol        string    `json:"protocol"`
	Source          endpoint  `json:"src_address"`
	SourcePort      portRange `json:"src_port"`
	Destination     endpoint  `json:"dst_address"`
	DestinationPort portRange `json:"dst_port"`
	EtherType       string    `json:"ethertype"`
}

type aclAction struct {
	Action           string `json:"simple_action"`
	Log              bool   `json:"log"`
	Alert            bool   `json:"alert"`
	HostBasedService bool   `json:"host_based_service"`
}

// deriveACLs gives a group the two children by which the agent filters.
func (s *store) deriveACLs(group *object) {
	var ingress, egress aclEntries
	for _, rule := range property[groupRules](group, propGroupRules).Rules {
		for _, match := range rule.matches() {
			list := &egress
			if match.Destination.Group == localGroup {
				list = &ingress
			}
			source, sourceKnown := s.byGroupID(match.Source)
			destination, destinationKnown := s.byGroupID(match.Destination)
			if sourceKnown && destinationKnown {
				match.Source, match.Destination = source, destination
				list.Rules = append(list.Rules, aclRule{match, aclAction{Action: "pass"}, rule.UUID})
			}
		}
	}
	for name, entries := range map[string]aclEntries{"ingress-access-control-list": ingress, "egress-access-control-list": egress} {
		acl := s.ensure(kindACL, group, append(slices.Clone(group.fqName), name)...)
		acl.props["access_control_list_entries"] = encode(entries)
		s.changed(acl)
	}
}

// matches lists every combination of a rule's ends and ports.
func (r groupRule) matches() []aclMatch {
	var list []aclMatch
	for _, source := range r.Sources {
		for _, sourcePort := range orAllPorts(r.SourcePorts) {
			for _, destination := range r.Destinations {
				for _, destinationPort := range orAllPorts(r.DestinationPorts) {
					list = append(list, aclMatch{r.protocolNumber(), source, sourcePort, destination, destinationPort, r.EtherType})
				}
			}
		}
	}
	return list
}

func orAllPorts(ports []portRange) []portRange {
	if len(ports) == 0 {
		return allPorts
	}
	return ports
}

func (r groupRule) protocolNumber() string {
	numbers := map[string]string{"icmp": "1", "tcp": "6", "udp": "17", "icmp6": "58"}
	if r.EtherType == "IPv6" {
		numbers["icmp"] = "58"
	}
	return cmp.Or(numbers[strings.ToLower(r.Protocol)], r.Protocol)
}

// byGroupID spells an end of a rule as an ACL does, with a group's number for its name.
func (s *store) byGroupID(end endpoint) (spelled endpoint, known bool) {
	switch end.Group {
	case "", localGroup:
		end.Group = ""
	case "any":
		end.Group = "-1"
	default:
		group := s.find(kindSecurityGroup, end.Group)
		if group == nil {
			return endpoint{}, false
		}
		end.Group = strconv.Itoa(property[int](group, propGroupID))
	}
	return end, true
}

package hostport

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/opencontrail/cni/internal/store"
)

// MaxMappings bounds the time that an ADD spends on comparing them.
const MaxMappings = 4096

// ParseMappings reads a runtime's list, as the CNI conventions write it.
func ParseMappings(data json.RawMessage) ([]store.Mapping, error) {
	var asked []store.Mapping
	if err := json.Unmarshal(data, &asked); err != nil {
		return nil, fmt.Errorf("%.200w", err)
	}
	return CheckMappings(asked)
}

// CheckMappings returns them ready for portmap. Their values end up in the text of rules, and
// portmap checks hardly any. Mappings of one address come first, since the first rule wins.
func CheckMappings(asked []store.Mapping) ([]store.Mapping, error) {
	if len(asked) > MaxMappings {
		return nil, fmt.Errorf("there are more ports than the limit of %d", MaxMappings)
	}
	var narrow, wide []store.Mapping
	for i, m := range asked {
		m.Protocol, m.HostIP = strings.ToLower(cmp.Or(m.Protocol, "tcp")), m.HostIP.Unmap()
		if err := validate(m); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i, err)
		}
		group := &wide
		if m.HostIP.IsValid() && !m.HostIP.IsUnspecified() {
			group = &narrow
		}
		if slices.Contains(*group, m) {
			continue
		}
		if slices.ContainsFunc(*group, m.Overlaps) {
			return nil, fmt.Errorf("entry %d: host port %s is mapped twice", i, m)
		}
		*group = append(*group, m)
	}
	return append(narrow, wide...), nil
}

func validate(m store.Mapping) error {
	switch {
	case m.HostPort < 1 || m.HostPort > 65535:
		return fmt.Errorf("hostPort %d is not between 1 and 65535", m.HostPort)
	case m.ContainerPort < 1 || m.ContainerPort > 65535:
		return fmt.Errorf("containerPort %d is not between 1 and 65535", m.ContainerPort)
	case !slices.Contains([]string{"tcp", "udp", "sctp"}, m.Protocol):
		return fmt.Errorf("protocol %.40q is not tcp, udp or sctp", m.Protocol)
	case m.HostIP.Zone() != "" || m.HostIP.IsMulticast():
		return fmt.Errorf("hostIP %.80q is not a plain address of a node", m.HostIP)
	case m.HostIP == netip.IPv6Loopback():
		return errors.New("hostIP ::1 cannot work, since Linux forwards nothing from that address")
	}
	return nil
}

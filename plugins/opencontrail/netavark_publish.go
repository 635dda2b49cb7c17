package main

import (
	"errors"
	"net/netip"
	"strings"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/store"
)

// publishedRange is one --publish, as netavark passes it on.
type publishedRange struct {
	HostIP        string `json:"host_ip"`
	HostPort      uint16 `json:"host_port"`
	ContainerPort uint16 `json:"container_port"`
	Protocols     string `json:"protocol"` // with commas between them
	Count         uint16 `json:"range"`
}

// readPublished returns a mapping for each published port and protocol.
func (c netavarkCall) readPublished() ([]store.Mapping, error) {
	var input struct {
		Ranges []publishedRange `json:"port_mappings"`
	}
	if err := decodeNetavark(c.stdin, &input); err != nil {
		return nil, err
	}
	var asked []store.Mapping
	for _, r := range input.Ranges {
		var hostIP netip.Addr
		if hostIP.UnmarshalText([]byte(r.HostIP)) != nil {
			return nil, fault.New(fault.BadConfig, "--publish: %.80q is not an IP address", r.HostIP)
		}
		for protocol := range strings.SplitSeq(r.Protocols, ",") {
			// One mapping past the limit is enough to be refused.
			for i := 0; i < max(1, int(r.Count)) && len(asked) <= hostport.MaxMappings; i++ {
				asked = append(asked, store.Mapping{HostPort: int(r.HostPort) + i, ContainerPort: int(r.ContainerPort) + i, Protocol: protocol, HostIP: hostIP})
			}
		}
	}
	mappings, err := hostport.CheckMappings(asked)
	if err != nil {
		return nil, fault.New(fault.BadConfig, "--publish: %w", err)
	}
	return mappings, nil
}

// adviseOtherNetwork is needed since netavark does not tell a driver which networks are still to come.
func adviseOtherNetwork(err error) error {
	if !errors.Is(err, attach.ErrNoRelay) {
		return err
	}
	return fault.Advise(err, "%s; if another of the container's networks is to serve the port, write :interface_name=eth1 after this one in --network", fault.AdviceOf(err))
}

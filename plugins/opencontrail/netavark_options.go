package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
)

// containerOptions are what one container asks of one network.
type containerOptions struct {
	IPs   []string                   `json:"static_ips"`
	MAC   string                     `json:"static_mac"`
	Other map[string]json.RawMessage `json:"options"`
}

func (o containerOptions) addTo(request *contrail.Request) error {
	if names := slices.Sorted(maps.Keys(o.Other)); len(names) > 0 {
		return fault.New(fault.BadConfig, "--network has no option %.80q on a Contrail network, only ip, ip6, mac and interface_name", names[0])
	}
	if err := cmp.Or(addIPs(request, "static_ips", o.IPs), setMAC(request, "static_mac", o.MAC)); err != nil {
		return fault.New(fault.BadConfig, "%w", err)
	}
	return nil
}

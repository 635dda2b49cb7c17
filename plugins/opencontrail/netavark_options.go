package main

import (
	"cmp"
	"maps"
	"slices"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
)

// containerOptions are what one container asks of one network.
type containerOptions struct {
	IPs   []string          `json:"static_ips"`
	MAC   string            `json:"static_mac"`
	Other map[string]string `json:"options"`
}

func (o containerOptions) addTo(request *contrail.Request) error {
	for _, name := range slices.Sorted(maps.Keys(o.Other)) {
		// podman keeps one value for a name, so a second floating IP needs a name of its own, as with ip and ip6.
		if name != "floating-ip" && name != "floating-ip6" {
			return fault.New(fault.BadConfig, "--network has no option %.80q on a Contrail network, only ip, ip6, mac, floating-ip, floating-ip6 and interface_name", name)
		}
		if o.Other[name] == "" {
			return fault.New(fault.BadConfig, "--network has the option %s with no value", name)
		}
		if err := addFloatingIPs(request, name, o.Other[name]); err != nil {
			return fault.New(fault.BadConfig, "%w", err)
		}
	}
	if err := cmp.Or(addIPs(request, "static_ips", o.IPs), setMAC(request, "static_mac", o.MAC)); err != nil {
		return fault.New(fault.BadConfig, "%w", err)
	}
	return nil
}

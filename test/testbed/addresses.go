package testbed

import (
	"fmt"
	"net/netip"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
)

// AddressesIn returns the addresses that a result reports.
func AddressesIn(result *types100.Result) []netip.Addr {
	var addrs []netip.Addr
	for _, ip := range result.IPs {
		addrs = append(addrs, netip.MustParseAddr(ip.Address.IP.String()))
	}
	return addrs
}

// VMI returns the uuid of the first interface that the manager gave the sandbox's pod.
func (s *Sandbox) VMI() string { return s.Pod.Interfaces[0].VMI }

// IPs returns the addresses that the manager gave the sandbox's pod.
func (s *Sandbox) IPs() []netip.Addr {
	return s.each(func(a contrailsim.Address) netip.Addr { return a.Prefix.Addr() })
}

// Gateways returns the gateway of each of the pod's addresses.
func (s *Sandbox) Gateways() []netip.Addr {
	return s.each(func(a contrailsim.Address) netip.Addr { return a.Gateway })
}

func (s *Sandbox) each(pick func(contrailsim.Address) netip.Addr) []netip.Addr {
	var addrs []netip.Addr
	for _, iface := range s.Pod.Interfaces {
		for _, address := range iface.Addresses {
			addrs = append(addrs, pick(address))
		}
	}
	return addrs
}

// Addresses returns the global addresses of one link, or with "" of all, IPv4 first.
func (s *Sandbox) Addresses(ifName string) ([]netip.Prefix, error) {
	var link netlink.Link
	if ifName != "" {
		var err error
		if link, err = s.Netlink.LinkByName(ifName); err != nil {
			return nil, fmt.Errorf("%s in %s: %w", ifName, s, err)
		}
	}
	addrs, err := netlinksafe.Handle{Handle: s.Netlink}.AddrList(link, netlink.FAMILY_ALL)
	var prefixes []netip.Prefix
	for _, addr := range addrs {
		if addr.IP.IsGlobalUnicast() {
			prefixes = append(prefixes, netip.MustParsePrefix(addr.IPNet.String()))
		}
	}
	return prefixes, err
}

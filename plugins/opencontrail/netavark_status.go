package main

import (
	"net/netip"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
)

func (f networkFlags) nameServers() (servers []netip.Addr, err error) {
	for _, text := range f.DNSServers {
		server, err := netip.ParseAddr(text)
		if err != nil || server.Zone() != "" {
			return nil, fault.New(fault.BadConfig, "network_dns_servers: %.80q is not an IP address", text)
		}
		servers = append(servers, server)
	}
	return servers, nil
}

// statusBlock is setup's result, which podman inspect shows.
type statusBlock struct {
	DNSServers []netip.Addr               `json:"dns_server_ips,omitempty"`
	Domains    []string                   `json:"dns_search_domains,omitempty"`
	Interfaces map[string]statusInterface `json:"interfaces"`
}

type statusInterface struct {
	MAC     string         `json:"mac_address"`
	Subnets []statusSubnet `json:"subnets"`
}

type statusSubnet struct {
	Address netip.Prefix `json:"ipnet"`
	Gateway netip.Addr   `json:"gateway,omitzero"`
}

func newStatusBlock(ports []*port.Port) statusBlock {
	status := statusBlock{Interfaces: map[string]statusInterface{}}
	for _, p := range ports {
		entry := statusInterface{MAC: p.Stored.MAC}
		for _, address := range p.Stored.Addresses {
			entry.Subnets = append(entry.Subnets, statusSubnet{address.Prefix, address.Gateway})
			status.DNSServers = appendNew(status.DNSServers, address.DNS...)
		}
		status.Domains = appendNew(status.Domains, p.Domains...)
		status.Interfaces[p.Stored.IfName] = entry
	}
	return status
}

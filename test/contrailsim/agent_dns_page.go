package contrailsim

import (
	"fmt"
	"html"
	"strings"
)

type virtualDNSData struct {
	Domain string `json:"domain_name"`
}

// virtualDNSObjects describes each virtual DNS whose name holds the text, and
// whose config the agent has: the IPAM of a network that it knows refers to it.
func (a *Agent) virtualDNSObjects(part string) (objects []string) {
	a.sim.mu.Lock()
	defer a.sim.mu.Unlock()
	known := edges{}
	for _, network := range a.knownNetworks() {
		for _, ipam := range sorted(network.refs, kindIPAM) {
			for _, server := range sorted(ipam.refs, kindVirtualDNS) {
				known[server] = nil
			}
		}
	}
	for _, server := range sorted(known, kindVirtualDNS) {
		if strings.Contains(server.fullName(), part) {
			domain := property[virtualDNSData](server, "virtual_DNS_data").Domain
			objects = append(objects, html.EscapeString(fmt.Sprintf(virtualDNSObject, server.fullName(), domain)))
		}
	}
	return objects
}

const virtualDNSObject = `
		type:virtual-DNS
			name:%s

			virtual-DNS-data
				domain-name:%s

Adjacencies:
`

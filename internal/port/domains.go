package port

import "context"

// FindDomains sets the port's Domains. It cannot fail an ADD, since full names resolve without them.
func (p *Port) FindDomains(ctx context.Context) {
	for _, virtualDNS := range p.found.VirtualDNS {
		domain, err := p.node.Contrail.Domain(ctx, virtualDNS)
		if err != nil {
			p.node.Log.Warn("the container gets no search domain", "virtualDNS", virtualDNS, "reason", err,
				"advice", "mend introspect, or give the config API's user the right R on virtual-DNS")
			continue
		}
		p.Domains = append(p.Domains, domain)
	}
}

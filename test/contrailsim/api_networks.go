package contrailsim

import (
	"encoding/json"
	"net/http"
	"net/netip"
)

// A network, its IPAM and its virtual DNS, as a person makes them through the config API.

const (
	kindVirtualDNS = "virtual-DNS"
	defaultIPAM    = "default-network-ipam"
)

// isSharedWithAll is so for the default IPAM, which has global access, and for a virtual
// DNS, which the server shares with its whole domain. The simulator's users have one domain.
func (o *object) isSharedWithAll() bool {
	return o.kind == kindVirtualDNS || o.kind == kindIPAM && o.fullName() == defaultDomain+":"+defaultProject+":"+defaultIPAM
}

// ipamRef is a network's ref to an IPAM, as a request has it.
type ipamRef struct {
	To   []string `json:"to"`
	Attr ipamAttr `json:"attr"`
}

// createNetworkPart counts what it makes as an administrator's, since no plugin makes such objects.
func (s *Sim) createNetworkPart(who caller, o *object) reply {
	// A real server starts with this one. Here only a network that is made in this way needs it.
	s.store.ensure(kindIPAM, s.store.ensureProject(defaultDomain, defaultProject), defaultDomain, defaultProject, defaultIPAM)
	ipams := property[[]ipamRef](o, "network_ipam_refs")
	refs, refused := s.takeRefs(who, o)
	if refused != nil {
		return *refused
	}
	for _, ipam := range ipams {
		attr, err := o.addPools(ipam.Attr)
		if err != nil {
			return apiError(http.StatusBadRequest, "%v", err)
		}
		refs[s.store.find(kindIPAM, ipam.To...)] = attr
	}
	o.creator = ByAdmin
	s.store.add(o)
	for target, attr := range refs {
		s.store.link(o, target, attr)
	}
	if o.kind == kindNetwork {
		s.store.addDefaultInstance(o)
		if err := s.connectNetwork(o, forwardingOf(o)); err != nil {
			return apiError(http.StatusInternalServerError, "The simulator cannot connect the network: %v", err)
		}
	}
	return jsonReply(http.StatusOK, map[string]properties{o.kind: view{}.render(o)})
}

// addPools gives a network the subnets of one ref, and returns the attr as the server completes it.
func (o *object) addPools(attr ipamAttr) (json.RawMessage, error) {
	for i, asked := range attr.Subnets {
		subnet := Subnet{Gateway: asked.Gateway, DNS: asked.DNS, FromStart: asked.FromStart}
		if asked.Subnet != nil {
			subnet.Prefix = netip.PrefixFrom(asked.Subnet.Addr, asked.Subnet.Bits)
		}
		p, err := newPool(subnet)
		if err != nil {
			return nil, err
		}
		o.pools = append(o.pools, p)
		attr.Subnets[i].UUID = p.id
		attr.Subnets[i].Gateway = p.Gateway
		attr.Subnets[i].DNS = p.DNS
	}
	return encode(attr), nil
}

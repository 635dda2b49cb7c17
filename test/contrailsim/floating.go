package contrailsim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"

	"github.com/google/uuid"
)

const (
	propFloatingAddress = "floating_ip_address"
	propFixedAddress    = "floating_ip_fixed_ip_address"

	// adminProject has the public networks.
	adminProject = "admin"
)

// FloatingIP is one that an admin creates. Its name is default-domain:admin:NETWORK:pool:NAME.
type FloatingIP struct {
	Name    string
	Network string // by default "public"
	UUID    string // by default random
	Address netip.Addr
	Fixed   netip.Addr // the address that it leads to, which OpenStack sets when it links one
	Owner   string     // a project's name; by default the pool's owner, which is the admin's project
	// OfService makes it the child of an instance-ip, as kube-manager makes a Service's.
	OfService bool
}

// CreateFloatingIP creates a floating IP that no port has, and its network and pool
// if need be. It returns its uuid. The datapath does not translate it.
func (s *Sim) CreateFloatingIP(f FloatingIP) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	project := s.store.ensureProject(defaultDomain, adminProject)
	var parent *object
	if f.OfService {
		parent = s.store.ensure(kindInstanceIP, nil, "service-"+f.Name)
	} else {
		network := s.store.ensure(kindNetwork, project, defaultDomain, adminProject, cmp.Or(f.Network, "public"))
		parent = s.store.ensure(kindFloatingIPPool, network, append(slices.Clone(network.fqName), "pool")...)
	}
	o := &object{
		kind: kindFloatingIP, id: cmp.Or(f.UUID, uuid.NewString()), fqName: append(slices.Clone(parent.fqName), f.Name),
		parent: parent, creator: ByAdmin, address: f.Address, props: properties{propFloatingAddress: encode(f.Address)},
	}
	if f.Fixed.IsValid() {
		o.props[propFixedAddress] = encode(f.Fixed)
	}
	if f.Owner != "" {
		o.owner = s.store.ensureProject(defaultDomain, f.Owner).owner
	}
	return s.store.add(o).id
}

// FixedAddressOf returns the fixed address of the floating IP with this uuid, if it has one.
func (s *Sim) FixedAddressOf(id string) netip.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	return property[netip.Addr](s.store.byID[id], propFixedAddress)
}

// updateFloatingIP serves a PUT of the fixed address. The real server checks nothing of it against the ports.
func (s *Sim) updateFloatingIP(who caller, o *object, body []byte) reply {
	var wrapper map[string]properties
	if json.Unmarshal(body, &wrapper) != nil || wrapper[o.kind] == nil {
		return apiCrash()
	}
	fixed, given := wrapper[o.kind][propFixedAddress]
	if !given || len(wrapper[o.kind]) > 1 {
		return apiError(http.StatusMethodNotAllowed, "The simulator updates only %s", propFixedAddress)
	}
	if !who.mayWrite(o) {
		return who.denied("write", o)
	}
	o.props[propFixedAddress] = fixed
	return jsonReply(http.StatusOK, map[string]properties{o.kind: {"uuid": encode(o.id), "href": encode(href(o))}})
}

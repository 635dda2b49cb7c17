package contrailsim

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	kindDomain          = "domain"
	kindProject         = "project"
	kindNetwork         = "virtual-network"
	kindIPAM            = "network-ipam"
	kindRoutingInstance = "routing-instance"
	kindRouter          = "virtual-router"
	kindVM              = "virtual-machine"
	kindVMI             = "virtual-machine-interface"
	kindInstanceIP      = "instance-ip"
	kindFloatingIP      = "floating-ip"
	kindFloatingIPPool  = "floating-ip-pool"
	kindSecurityGroup   = "security-group"
	kindACL             = "access-control-list"

	defaultDomain  = "default-domain"
	defaultProject = "default-project"

	firstNetworkID = 5 // a real server's built-in networks have the lower ones
)

var kinds = []string{
	kindDomain, kindProject, kindNetwork, kindIPAM, kindRoutingInstance, kindRouter,
	kindVM, kindVMI, kindInstanceIP, kindFloatingIP, kindFloatingIPPool, kindSecurityGroup, kindACL, kindVirtualDNS,
	"alias-ip", "bgp-as-a-service", "bgp-router", "customer-attachment", "link-aggregation-group", "loadbalancer",
	"loadbalancer-pool", "logical-interface", "logical-router", "port-tuple", "service-instance", "virtual-ip", "virtual-port-group",
}

// Creator says who made an object.
type Creator string

// The makers of objects.
const (
	ByAdmin   Creator = "admin"   // networks, projects and the like
	ByManager Creator = "manager" // a pod's objects
	ByClient  Creator = "client"  // made through the config API
)

// Object summarises one config object.
type Object struct {
	Type    string     `json:"type"`
	UUID    string     `json:"uuid"`
	Name    string     `json:"name"` // the fq_name, joined with colons
	Creator Creator    `json:"creator"`
	Owner   string     `json:"owner"`            // a project's uuid without dashes, "cloud-admin" or "None"
	Refs    []string   `json:"refs,omitempty"`   // uuids
	Address netip.Addr `json:"address,omitzero"` // of an instance-ip or a floating-ip
}

// Objects lists every config object, by type and name.
func (s *Sim) Objects() []Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []Object{}
	for _, o := range s.store.byID {
		summary := Object{Type: o.kind, UUID: o.id, Name: o.fullName(), Creator: o.creator, Owner: ownerID(o.owner), Address: o.address}
		for _, target := range sorted(o.refs, "") {
			summary.Refs = append(summary.Refs, target.id)
		}
		list = append(list, summary)
	}
	slices.SortFunc(list, func(a, b Object) int { return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name)) })
	return list
}

// edges holds the far ends of an object's links, each with the link's attr.
type edges map[*object]json.RawMessage

// properties are kept as JSON, since the API returns whatever it was given.
type properties map[string]json.RawMessage

type object struct {
	kind, id string
	fqName   []string
	creator  Creator
	parent   *object
	props    properties

	owner      string   // as perms2 spells it, with or without dashes
	sharedWith []string // owners who may read it and refer to it

	refs, backRefs, children edges

	pools         []*pool // of a network
	dualStackPods bool
	address       netip.Addr // of an instance-ip, with the pool that gave it
	pool          *pool
	quota         *int // of a project: the most VMIs it may hold
}

func (o *object) fullName() string { return strings.Join(o.fqName, ":") }
func (o *object) name() string     { return o.fqName[len(o.fqName)-1] }

// ref returns the first object of this kind to which o refers, or nil.
func (o *object) ref(kind string) *object {
	if targets := sorted(o.refs, kind); len(targets) > 0 {
		return targets[0]
	}
	return nil
}

// property decodes one of o's properties. An absent or ill-typed one is zero.
func property[T any](o *object, name string) (value T) {
	_ = json.Unmarshal(o.props[name], &value)
	return value
}

// sorted returns the objects of one kind, or of any, in uuid order.
func sorted(e edges, kind string) []*object {
	var list []*object
	for o := range e {
		if kind == "" || o.kind == kind {
			list = append(list, o)
		}
	}
	slices.SortFunc(list, func(a, b *object) int { return cmp.Compare(a.id, b.id) })
	return list
}

// store is the config database, behind both the config API and the agent.
type store struct {
	byID    map[string]*object
	byName  map[nameKey]*object
	changed func(*object)

	networksMade, groupsMade int // from which each gets its number

	attachments map[string]string // the network of each attachment that the manager took, by namespace/name
}

type nameKey struct{ kind, name string }

func newStore(changed func(*object)) *store {
	return &store{byID: map[string]*object{}, byName: map[nameKey]*object{}, changed: changed, attachments: map[string]string{}}
}

func (s *store) get(kind, id string) *object {
	if o := s.byID[id]; o != nil && o.kind == kind {
		return o
	}
	return nil
}

func (s *store) find(kind string, fqName ...string) *object {
	return s.byName[nameKey{kind, strings.Join(fqName, ":")}]
}

func (s *store) add(o *object, refs ...*object) *object {
	o.id = cmp.Or(o.id, uuid.NewString())
	switch {
	case o.kind == kindProject:
		o.owner = cmp.Or(o.owner, ownerID(o.id))
	case o.parent != nil:
		o.owner = cmp.Or(o.owner, o.parent.owner)
	default:
		o.owner = cmp.Or(o.owner, cloudAdmin)
	}
	o.refs, o.backRefs, o.children = edges{}, edges{}, edges{}
	if o.props == nil {
		o.props = properties{}
	}
	s.fillIn(o)
	s.byID[o.id] = o
	s.byName[nameKey{o.kind, o.fullName()}] = o
	if o.parent != nil {
		o.parent.children[o] = nil
	}
	for _, target := range refs {
		var attr json.RawMessage
		if target.kind == kindRoutingInstance {
			attr = encode(interfaceDirection{"both"})
		}
		s.link(o, target, attr)
	}
	if o.kind == kindSecurityGroup {
		s.deriveACLs(o)
	}
	s.changed(o)
	return o
}

// fillIn sets the properties that the config API adds to a new object.
func (s *store) fillIn(o *object) {
	if o.props["display_name"] == nil {
		o.props["display_name"] = encode(o.name())
	}
	switch o.kind {
	case kindNetwork:
		o.props["virtual_network_network_id"] = encode(firstNetworkID + s.networksMade)
		s.networksMade++
		o.props["is_shared"] = encode(false)
	case kindSecurityGroup:
		o.props[propGroupID] = encode(firstGroupID + s.groupsMade)
		s.groupsMade++
	}
}

// ensure returns the named object, which an administrator makes if need be.
func (s *store) ensure(kind string, parent *object, fqName ...string) *object {
	if o := s.find(kind, fqName...); o != nil {
		return o
	}
	return s.add(&object{kind: kind, fqName: fqName, parent: parent, creator: ByAdmin})
}

func (s *store) ensureProject(domain, name string) *object {
	return s.ensureOwnedProject(domain, name, "")
}

// ensureOwnedProject gives a new project this owner. With none, it is its own.
func (s *store) ensureOwnedProject(domain, name, owner string) *object {
	if project := s.find(kindProject, domain, name); project != nil {
		return project
	}
	parent := s.ensure(kindDomain, nil, domain)
	project := s.add(&object{kind: kindProject, fqName: []string{domain, name}, parent: parent, creator: ByAdmin, owner: owner})
	if domain != defaultDomain || name != defaultProject {
		s.addDefaultGroup(project)
	}
	return project
}

func (s *store) link(from, to *object, attr json.RawMessage) {
	from.refs[to], to.backRefs[from] = attr, attr
	s.changed(from)
	s.changed(to)
}

func (s *store) unlink(from, to *object) {
	delete(from.refs, to)
	delete(to.backRefs, from)
	s.changed(from)
	s.changed(to)
}

// remove drops o with its ACLs and every link to and from it, and frees its address.
func (s *store) remove(o *object) {
	if s.byID[o.id] != o {
		return
	}
	for _, acl := range sorted(o.children, kindACL) {
		s.remove(acl)
	}
	delete(s.byID, o.id)
	delete(s.byName, nameKey{o.kind, o.fullName()})
	if o.parent != nil {
		delete(o.parent.children, o)
	}
	if o.pool != nil {
		delete(o.pool.used, o.address)
	}
	for target := range maps.Clone(o.refs) {
		s.unlink(o, target)
	}
	for source := range maps.Clone(o.backRefs) {
		s.unlink(source, o)
	}
	s.changed(o)
}

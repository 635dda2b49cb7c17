package contrailsim

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// refusal returns the error with which a step of a create gives up.
func refusal(status int, format string, args ...any) *reply {
	r := apiError(status, format, args...)
	return &r
}

func (s *Sim) createObject(who caller, kind string, body []byte) reply {
	if !slices.Contains([]string{kindVM, kindVMI, kindInstanceIP, kindSecurityGroup, kindNetwork, kindIPAM, kindVirtualDNS}, kind) {
		return apiError(http.StatusMethodNotAllowed, "The simulator does not create a %s for a client", kind)
	}
	var wrapper map[string]properties
	if json.Unmarshal(body, &wrapper) != nil || wrapper[kind] == nil {
		return apiCrash()
	}
	o := &object{kind: kind, creator: ByClient, props: wrapper[kind]}
	if refused := s.takeIdentity(o); refused != nil {
		return *refused
	}
	o.owner = ownerID(property[permissions](o, "perms2").Owner)
	delete(o.props, "perms2")
	if o.parent == nil {
		o.owner = cmp.Or(o.owner, who.owner)
	} else if !who.mayWrite(o.parent) {
		return who.denied("write", o.parent)
	}
	if kind == kindNetwork || kind == kindIPAM || kind == kindVirtualDNS {
		return s.createNetworkPart(who, o)
	}
	refs, refused := s.takeRefs(who, o)
	if refused != nil {
		return *refused
	}
	network := (&object{refs: refs}).ref(kindNetwork)
	switch {
	case network == nil && (kind == kindVMI || kind == kindInstanceIP):
		refused = refusal(http.StatusInternalServerError, "KeyError: 'virtual_network_refs'")
	case kind == kindVMI:
		refused = completeVMI(o, network, refs)
	case kind == kindInstanceIP:
		refused = s.completeInstanceIP(o, network)
	}
	if refused != nil {
		return *refused
	}
	s.store.add(o, sorted(refs, "")...)
	// The reply has no MAC and no address.
	return jsonReply(http.StatusOK, map[string]properties{kind: view{}.render(o)})
}

// takeIdentity moves the name, uuid and parent out of the posted properties.
func (s *Sim) takeIdentity(o *object) *reply {
	o.fqName = property[[]string](o, "fq_name")
	o.id = cmp.Or(property[string](o, "uuid"), uuid.NewString())
	parentKind := property[string](o, "parent_type")
	for _, key := range []string{"fq_name", "uuid", "name", "parent_type", "parent_uuid"} {
		delete(o.props, key)
	}
	switch {
	case len(o.fqName) == 0 || uuid.Validate(o.id) != nil:
		return refusal(http.StatusInternalServerError, "Internal Server Error")
	case !isUUID(o.id):
		return refusal(http.StatusBadRequest, "Invalid UUID format: %s", o.id)
	case strings.Contains(o.name(), ":"):
		return refusal(http.StatusBadRequest, "Bad Request, name has one of invalid chars {':'}")
	}
	if other := s.store.find(o.kind, o.fqName...); other != nil {
		return refusal(http.StatusConflict, "%s already exists with uuid: %s", pythonList(o.fqName), other.id)
	}
	if other := s.store.byID[o.id]; other != nil {
		return refusal(http.StatusConflict, "%s already exists with fq_name: %s", o.id, pythonList(other.fqName))
	}
	if o.kind == kindVM || o.kind == kindInstanceIP {
		return nil
	}
	parentName := o.fqName[:len(o.fqName)-1]
	o.parent = s.store.find(parentKind, parentName...)
	if o.parent == nil {
		return refusal(http.StatusNotFound, "Name%s not found", pythonList(parentName))
	}
	return nil
}

// takeRefs moves the refs out of the posted properties. They are resolved by
// name, but a VMI's network is first read by its uuid.
func (s *Sim) takeRefs(who caller, o *object) (edges, *reply) {
	refs := edges{}
	for _, kind := range kinds {
		field := fieldName(kind, "_refs")
		for _, ref := range property[[]reference](o, field) {
			target := s.store.find(kind, ref.To...)
			switch {
			case len(ref.To) == 0:
				return nil, refusal(http.StatusInternalServerError, "KeyError: 'to'")
			case target == nil && ref.UUID == "":
				return nil, refusal(http.StatusBadRequest, "Unknown reference in resource create %s: %s", o.kind, pythonList(ref.To))
			case o.kind == kindVMI && kind == kindNetwork && ref.UUID != "" && s.store.get(kind, ref.UUID) == nil:
				return nil, new(unknownID(ref.UUID))
			case target == nil:
				return nil, refusal(http.StatusInternalServerError, "vnc_api.exceptions.NoIdError: Unknown id: %s %s",
					fieldName(kind, ""), strings.Join(ref.To, ":"))
			case !who.mayLink(target):
				return nil, new(who.denied("link", target))
			}
			refs[target] = nil
		}
		delete(o.props, field)
	}
	return refs, nil
}

func completeVMI(vmi, network *object, refs edges) *reply {
	if limit := vmi.parent.quota; limit != nil && len(sorted(vmi.parent.children, kindVMI)) >= *limit {
		return refusal(http.StatusPreconditionFailed, "%s : quota limit (%d) exceeded for resource virtual_machine_interface",
			pythonList(vmi.fqName), *limit)
	}
	if macOf(vmi) == "" {
		vmi.props[propMACs] = encode(macList{[]string{defaultMAC(vmi.id)}})
	}
	for _, instance := range sorted(network.children, kindRoutingInstance) {
		refs[instance] = nil
	}
	return nil
}

func (s *Sim) completeInstanceIP(ip, network *object) *reply {
	requested := property[string](ip, "instance_ip_address")
	if requested == "" {
		subnet := property[string](ip, "subnet_uuid")
		addr, p := allocate(network, property[string](ip, "instance_ip_family"), subnet)
		switch {
		case p == nil && subnet != "" && s.Release == R32:
			return refusal(http.StatusBadRequest, "Virtual-Network(%s) has invalid subnet(%s)", pythonList(network.fqName), subnet)
		case p == nil:
			return refusal(http.StatusBadRequest, "Virtual-Network(%s) has exhausted subnet([])", pythonList(network.fqName))
		}
		s.setAddress(ip, addr, p)
		return nil
	}
	addr, _ := netip.ParseAddr(requested)
	p := poolOf(network, addr)
	switch {
	case p == nil:
		return refusal(http.StatusBadRequest, "Virtual-Network(%s) has exhausted subnet([])", pythonList(network.fqName))
	case addr == p.Gateway:
		return refusal(http.StatusBadRequest, "Gateway IP cannot be used by VM port")
	case p.used[addr] || addr.Less(p.first) || p.last.Less(addr):
		return refusal(http.StatusConflict, "IP address already in use")
	}
	p.used[addr] = true
	s.setAddress(ip, addr, p)
	return nil
}

package configapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
)

// Kind is a type of object, as URLs spell it.
type Kind string

// The kinds that a network plugin meets.
const (
	KindVM            Kind = "virtual-machine"
	KindInterface     Kind = "virtual-machine-interface"
	KindInstanceIP    Kind = "instance-ip"
	KindNetwork       Kind = "virtual-network"
	KindSecurityGroup Kind = "security-group"
	KindProject       Kind = "project"

	KindFloatingIP     Kind = "floating-ip"
	KindFloatingIPPool Kind = "floating-ip-pool"
)

// Ref points at an object. A write needs both fields.
type Ref struct {
	To   []string `json:"to"`
	UUID string   `json:"uuid"`
}

// Meta is what every object has.
type Meta struct {
	UUID   string   `json:"uuid"`
	FQName []string `json:"fq_name"`
}

// Ref points at the object.
func (m Meta) Ref() Ref { return Ref{m.FQName, m.UUID} }

// Object is an object that can be read and created.
type Object interface {
	Kind() Kind
}

// Ownership says whose an object is. Unless it is given, an object gets its
// parent's owner, or without a parent the project of the caller's token.
type Ownership struct {
	Owner string `json:"owner"` // a project's uuid, with or without dashes, or "cloud-admin"
}

// Project holds VMIs, networks and security groups.
type Project struct {
	Meta
	Ownership Ownership `json:"perms2,omitzero"`
}

// Kind is KindProject.
func (Project) Kind() Kind { return KindProject }

// VM is a virtual-machine: a pod or a container.
type VM struct {
	Meta
	Ownership Ownership `json:"perms2,omitzero"`
}

// Kind is KindVM.
func (VM) Kind() Kind { return KindVM }

// Interface is a virtual-machine-interface (VMI). In one that was read, a list
// of refs that is empty but not nil had only refs that the caller may not read.
type Interface struct {
	Meta
	ParentType     string          `json:"parent_type,omitempty"`
	ParentUUID     string          `json:"parent_uuid,omitempty"`
	MACs           MACs            `json:"virtual_machine_interface_mac_addresses,omitzero"`
	Networks       []Ref           `json:"virtual_network_refs,omitempty"`
	VMs            []Ref           `json:"virtual_machine_refs,omitempty"`
	SecurityGroups []Ref           `json:"security_group_refs,omitempty"`
	Annotations    KeyValuePairs   `json:"annotations,omitzero"`
	DHCPOptions    dhcpOptionsJSON `json:"virtual_machine_interface_dhcp_option_list,omitzero"`
	HostRoutes     hostRoutesJSON  `json:"virtual_machine_interface_host_routes,omitzero"`
}

// Kind is KindInterface.
func (Interface) Kind() Kind { return KindInterface }

// MACs are a VMI's MAC addresses. The server picks one if none is given.
type MACs struct {
	Addresses []string `json:"mac_address"`
}

// KeyValuePairs are an object's annotations.
type KeyValuePairs struct {
	Pairs []struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	} `json:"key_value_pair"`
}

// InstanceIP is one address of a VMI.
type InstanceIP struct {
	Meta
	Address     string `json:"instance_ip_address,omitempty"` // the server picks one if none is given
	Family      string `json:"instance_ip_family,omitempty"`  // "v4" or "v6"; not filled in by the server
	Secondary   bool   `json:"instance_ip_secondary,omitempty"`
	Service     bool   `json:"service_instance_ip,omitempty"`
	HealthCheck bool   `json:"service_health_check_ip,omitempty"`
	Networks    []Ref  `json:"virtual_network_refs,omitempty"`
	Interfaces  []Ref  `json:"virtual_machine_interface_refs,omitempty"`

	Ownership Ownership `json:"perms2,omitzero"`
}

// Kind is KindInstanceIP.
func (InstanceIP) Kind() Kind { return KindInstanceIP }

func objectPath(kind Kind, id string) string {
	return "/" + url.PathEscape(string(kind)) + "/" + url.PathEscape(id)
}

func collectionPath(kind Kind) string { return "/" + url.PathEscape(string(kind)) + "s" }

// Resolve finds an object by its name.
func (c *Client) Resolve(ctx context.Context, kind Kind, fqName []string) (Ref, error) {
	query := struct {
		Kind   Kind     `json:"type"`
		FQName []string `json:"fq_name"`
	}{kind, fqName}
	var found Meta
	err := c.call(ctx, http.MethodPost, "/fqname-to-id", query, &found)
	if err == nil && found.UUID == "" {
		err = c.badReply(http.MethodPost, "/fqname-to-id", errors.New("it has no uuid"))
	}
	return Ref{fqName, found.UUID}, err
}

// envelope is how the server sends an object: under the name of its kind.
type envelope map[Kind]json.RawMessage

// open decodes the object. Every one of Contrail's has a uuid.
func (e envelope) open(kind Kind, object any) error {
	var meta Meta
	if json.Unmarshal(e[kind], &meta) != nil || meta.UUID == "" {
		return fmt.Errorf("it has no %s with a uuid", kind)
	}
	return json.Unmarshal(e[kind], object)
}

// Get reads an object's properties and refs. It leaves out back-refs and
// children, which for a network would list every port.
func Get[T Object](ctx context.Context, c *Client, id string) (T, error) {
	var object T
	var answer envelope
	path := objectPath(object.Kind(), id)
	if err := c.call(ctx, http.MethodGet, path+"?exclude_back_refs=true&exclude_children=true", nil, &answer); err != nil {
		return object, err
	}
	if err := answer.open(object.Kind(), &object); err != nil {
		return object, c.badReply(http.MethodGet, path, err)
	}
	return object, nil
}

// ReferringTo reads the objects of type T that refer to the given uuid.
func ReferringTo[T Object](ctx context.Context, c *Client, id string) ([]T, error) {
	var zero T
	return list[T](ctx, c, zero.Kind(), "back_ref_id", id)
}

func list[T any](ctx context.Context, c *Client, kind Kind, selector, ids string) ([]T, error) {
	if ids == "" {
		return nil, nil // with an empty selector the server would send every object
	}
	var answer map[Kind][]envelope
	path, query := collectionPath(kind), url.Values{"detail": {"true"}, selector: {ids}}
	if err := c.call(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &answer); err != nil {
		return nil, err
	}
	items := answer[kind+"s"]
	if items == nil { // Contrail sends an empty list as []
		return nil, c.badReply(http.MethodGet, path, fmt.Errorf("it has no list of %ss", kind))
	}
	objects := make([]T, len(items))
	for i, item := range items {
		if err := item.open(kind, &objects[i]); err != nil {
			return nil, c.badReply(http.MethodGet, path, fmt.Errorf("item %d: %w", i, err))
		}
	}
	return objects, nil
}

// Create stores a new object. The server accepts a uuid of the caller's choice,
// which makes it safe to try again after ErrUnreachable or ErrBadReply.
func (c *Client) Create(ctx context.Context, object Object) error {
	var answer envelope
	path := collectionPath(object.Kind())
	if err := c.call(ctx, http.MethodPost, path, map[Kind]Object{object.Kind(): object}, &answer); err != nil {
		return markMissingReference(err)
	}
	if err := answer.open(object.Kind(), &Meta{}); err != nil {
		return c.badReply(http.MethodPost, path, err)
	}
	return nil
}

package contrailsim

import (
	"net/netip"
	"strings"
)

// The parts of Contrail's schema that the simulator itself reads or writes.

const (
	propMACs          = "virtual_machine_interface_mac_addresses"
	propVMIProperties = "virtual_machine_interface_properties"
	propAnnotations   = "annotations"

	propNetworkProperties = "virtual_network_properties"
	propPortSecurity      = "port_security_enabled"
)

type networkProperties struct {
	Forwarding        Forwarding `json:"forwarding_mode,omitempty"`
	MirrorDestination bool       `json:"mirror_destination"`
	MaxFlows          int        `json:"max_flows"`
}

type permissions struct {
	Owner        string `json:"owner"`
	OwnerAccess  int    `json:"owner_access"`
	GlobalAccess int    `json:"global_access"`
}

// fullAccess is the right to read, write and link.
const fullAccess = 7

// interfaceDirection is the attr of a VMI's ref to its routing instance.
type interfaceDirection struct {
	Direction string `json:"direction"`
}

type macList struct {
	MACs []string `json:"mac_address"`
}

type vmiProperties struct {
	VLAN int `json:"sub_interface_vlan_tag"`
}

// Annotation is one key and value on a config object.
type Annotation struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type annotationList struct {
	Pairs []Annotation `json:"key_value_pair"`
}

type prefixType struct {
	Addr netip.Addr `json:"ip_prefix"`
	Bits int        `json:"ip_prefix_len"`
}

// Route is a host route that a network offers to its ports.
type Route struct {
	Prefix  netip.Prefix `json:"prefix"`
	NextHop netip.Addr   `json:"next_hop"`
}

type routeTable struct {
	Routes []Route `json:"route"`
}

func newRouteTable(routes []Route) *routeTable {
	if len(routes) == 0 {
		return nil
	}
	return &routeTable{routes}
}

// DHCPOption is an option for the agent's DHCP server, by number or by name.
type DHCPOption struct {
	Name  string `json:"dhcp_option_name"`
	Value string `json:"dhcp_option_value"`
}

type dhcpOptionList struct {
	Options []DHCPOption `json:"dhcp_option"`
}

func newOptionList(options []DHCPOption) *dhcpOptionList {
	if len(options) == 0 {
		return nil
	}
	return &dhcpOptionList{options}
}

type subnetType struct {
	Subnet     *prefixType     `json:"subnet,omitempty"`
	UUID       string          `json:"subnet_uuid,omitempty"`
	Gateway    netip.Addr      `json:"default_gateway,omitzero"`
	DNS        netip.Addr      `json:"dns_server_address,omitzero"`
	EnableDHCP bool            `json:"enable_dhcp,omitempty"`
	AllocUnit  int             `json:"alloc_unit,omitempty"`
	FromStart  bool            `json:"addr_from_start,omitempty"`
	HostRoutes *routeTable     `json:"host_routes,omitempty"`
	DHCP       *dhcpOptionList `json:"dhcp_option_list,omitempty"`
}

type ipamAttr struct {
	Subnets    []subnetType `json:"ipam_subnets"`
	HostRoutes *routeTable  `json:"host_routes"`
}

type ipamSubnets struct {
	Subnets []subnetType `json:"subnets"`
}

type ipamManagement struct {
	DNSMethod  string          `json:"ipam_dns_method,omitempty"`
	DNSServer  ipamDNSServer   `json:"ipam_dns_server,omitzero"`
	HostRoutes *routeTable     `json:"host_routes"`
	DHCP       *dhcpOptionList `json:"dhcp_option_list,omitempty"`
}

type ipamDNSServer struct {
	Tenant struct {
		Addresses []netip.Addr `json:"ip_address"`
	} `json:"tenant_dns_server_address"`
}

type reference struct {
	To   []string `json:"to"`
	UUID string   `json:"uuid"`
	Href string   `json:"href,omitempty"`
	Attr any      `json:"attr,omitempty"` // null for a ref that has none, and absent for a child
}

// defaultMAC is "02" followed by the first five bytes of the VMI's uuid.
func defaultMAC(vmi string) string {
	return strings.Join([]string{"02", vmi[0:2], vmi[2:4], vmi[4:6], vmi[6:8], vmi[9:11]}, ":")
}

func macOf(vmi *object) string {
	if macs := property[macList](vmi, propMACs).MACs; len(macs) > 0 {
		return macs[0]
	}
	return ""
}

func familyOf(addr netip.Addr) string {
	if addr.Is4() {
		return "v4"
	}
	return "v6"
}

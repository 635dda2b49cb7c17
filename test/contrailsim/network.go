package contrailsim

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Network describes a virtual network.
type Network struct {
	// Name is "domain:project:name". A bare name lies in
	// default-domain:default-project.
	Name    string
	Subnets []Subnet
	// Forwarding is the forwarding mode.
	Forwarding Forwarding
	// NoPortSecurity sets port_security_enabled to false. Otherwise the network
	// lacks the property, as a real one does, and the schema's default is true.
	NoPortSecurity bool
	// Flat keeps the subnets on the IPAM and only a stub on the network.
	Flat bool
	// UserDefined are further subnets of a Flat network, which it keeps on its ref to another IPAM.
	UserDefined []Subnet
	// AllocationMode is the address_allocation_mode of a Flat network; by default flat-subnet-only.
	AllocationMode string
	// HostRoutes sit on the network's ref to its IPAM, and IPAMRoutes on the IPAM.
	HostRoutes, IPAMRoutes []Route
	// IPAM is the IPAM's name in the project; by default the network's, with "-ipam".
	IPAM        string
	IPAMOptions []DHCPOption
	TenantDNS   []netip.Addr // sets the IPAM's DNS method to tenant-dns-server
	// DualStackPods gives each of the manager's VMIs an address of every family,
	// as somebody would have to by hand. The real manager gives one in all.
	DualStackPods bool

	byKubeManager bool // adds the properties and the owner that kube-manager gives
}

// Subnet is one address range of a network. Only Prefix is required.
type Subnet struct {
	Prefix netip.Prefix
	// Gateway and DNS default to the last usable addresses, or with FromStart
	// to the first. The gateway may lie outside Prefix.
	Gateway, DNS netip.Addr
	FromStart    bool
	HostRoutes   []Route
	NameServers  []netip.Addr // offered as DHCP option 6
	Options      []DHCPOption
}

// Subnets makes plain subnets from literal prefixes. It panics on a bad one.
func Subnets(prefixes ...string) []Subnet {
	var subnets []Subnet
	for _, prefix := range prefixes {
		subnets = append(subnets, Subnet{Prefix: netip.MustParsePrefix(prefix)})
	}
	return subnets
}

func qualify(name string) []string {
	if !strings.Contains(name, ":") {
		return []string{defaultDomain, defaultProject, name}
	}
	return strings.Split(name, ":")
}

// AddNetwork creates a network, with its project and IPAM, and returns its uuid.
func (s *Sim) AddNetwork(n Network) (string, error) {
	network, err := s.storeNetwork(n)
	if err != nil {
		return "", fmt.Errorf("network %q: %w", n.Name, err)
	}
	if err := s.connectNetwork(network, n.Forwarding); err != nil {
		return "", fmt.Errorf("network %q: %w", n.Name, err)
	}
	return network.id, nil
}

// connectNetwork has the datapath carry a network's traffic.
func (s *Sim) connectNetwork(network *object, mode Forwarding) error {
	if s.datapath == nil {
		return nil
	}
	var prefixes []netip.Prefix
	var gateways []netip.Addr
	for _, p := range network.pools {
		prefixes = append(prefixes, p.Prefix)
		gateways = append(gateways, p.Gateway, p.DNS)
	}
	return s.datapath.AddNetwork(network.id, prefixes, gateways, mode.datapathMode())
}

func (s *Sim) storeNetwork(n Network) (*object, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := qualify(n.Name)
	if len(name) != 3 || slices.Contains(name, "") {
		return nil, fmt.Errorf("want a name or domain:project:name")
	}
	if s.store.find(kindNetwork, name...) != nil {
		return nil, fmt.Errorf("it exists already")
	}
	if err := n.Forwarding.validate(); err != nil {
		return nil, err
	}
	stub := uuid.NewString()
	var pools []*pool
	var entries []subnetType
	for _, subnet := range n.Subnets {
		p, err := newPool(subnet)
		if err != nil {
			return nil, err
		}
		entry := p.entry()
		if n.Flat {
			p.id = stub
			p.flat = true
			entry.UUID = ""
		}
		if n.byKubeManager {
			entry.EnableDHCP, entry.AllocUnit = true, 1
		}
		pools = append(pools, p)
		entries = append(entries, entry)
	}

	var owner string
	if n.byKubeManager && name[1] != defaultProject {
		owner = managerOwner
	}
	project := s.store.ensureOwnedProject(name[0], name[1], owner)
	network := s.store.ensure(kindNetwork, project, name...)
	network.pools, network.dualStackPods = pools, n.DualStackPods
	if n.Forwarding != "" {
		network.props[propNetworkProperties] = encode(networkProperties{Forwarding: n.Forwarding})
	}
	if n.NoPortSecurity {
		network.props[propPortSecurity] = encode(false)
	}
	if n.byKubeManager && s.Release.AtLeast(R51) {
		network.props["fabric_snat"] = encode(false)
	}
	s.store.addDefaultInstance(network)
	if len(pools) == 0 {
		return network, nil
	}
	ipam := s.store.ensure(kindIPAM, project, name[0], name[1], cmp.Or(n.IPAM, name[2]+"-ipam"))
	management := ipamManagement{HostRoutes: newRouteTable(n.IPAMRoutes), DHCP: newOptionList(n.IPAMOptions)}
	if n.TenantDNS != nil {
		management.DNSMethod, management.DNSServer.Tenant.Addresses = "tenant-dns-server", n.TenantDNS
	}
	if management.HostRoutes != nil || management.DHCP != nil || management.DNSMethod != "" {
		ipam.props["network_ipam_mgmt"] = encode(management)
	}
	if n.Flat {
		ipam.props["ipam_subnet_method"] = encode("flat-subnet")
		ipam.props["ipam_subnets"] = encode(ipamSubnets{entries})
		network.props["address_allocation_mode"] = encode(cmp.Or(n.AllocationMode, "flat-subnet-only"))
		entries = []subnetType{{UUID: stub}}
	}
	s.store.link(network, ipam, encode(ipamAttr{entries, newRouteTable(n.HostRoutes)}))
	return network, s.addUserDefined(network, n.UserDefined)
}

func (s *store) addDefaultInstance(network *object) {
	instance := s.ensure(kindRoutingInstance, network, append(slices.Clone(network.fqName), network.name())...)
	instance.props["routing_instance_is_default"] = encode(true)
}

func (s *Sim) addUserDefined(network *object, subnets []Subnet) error {
	if len(subnets) == 0 {
		return nil
	}
	var entries []subnetType
	for _, subnet := range subnets {
		p, err := newPool(subnet)
		if err != nil {
			return err
		}
		network.pools = append(network.pools, p)
		entries = append(entries, p.entry())
	}
	name := network.fqName
	ipam := s.store.ensure(kindIPAM, network.parent, name[0], name[1], name[2]+"-user-defined")
	s.store.link(network, ipam, encode(ipamAttr{entries, nil}))
	return nil
}

package contrailsim

import (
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
	// Flat keeps the subnets on the IPAM and only a stub on the network.
	Flat bool
	// HostRoutes sit on the network's ref to its IPAM, and IPAMRoutes on the IPAM.
	HostRoutes, IPAMRoutes []Route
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
		return []string{defaultDomain, "default-project", name}
	}
	return strings.Split(name, ":")
}

// AddNetwork creates a network, with its project and IPAM, and returns its uuid.
func (s *Sim) AddNetwork(n Network) (string, error) {
	network, err := s.storeNetwork(n)
	if err != nil {
		return "", fmt.Errorf("network %q: %w", n.Name, err)
	}
	if s.datapath == nil {
		return network.id, nil
	}
	var prefixes []netip.Prefix
	var gateways []netip.Addr
	for _, p := range network.pools {
		prefixes = append(prefixes, p.Prefix)
		gateways = append(gateways, p.Gateway, p.DNS)
	}
	if err := s.datapath.AddNetwork(network.id, prefixes, gateways); err != nil {
		return "", fmt.Errorf("network %q: %w", n.Name, err)
	}
	return network.id, nil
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
			p.id, entry.UUID = stub, ""
		}
		pools, entries = append(pools, p), append(entries, entry)
	}

	project := s.store.ensureProject(name[0], name[1])
	ipam := s.store.ensure(kindIPAM, project, name[0], name[1], name[2]+"-ipam")
	ipam.props["network_ipam_mgmt"] = encode(ipamManagement{"default-dns-server", newRouteTable(n.IPAMRoutes)})
	network := s.store.ensure(kindNetwork, project, name...)
	network.pools = pools
	if n.Flat {
		ipam.props["ipam_subnet_method"] = encode("flat-subnet")
		ipam.props["ipam_subnets"] = encode(ipamSubnets{entries})
		network.props["address_allocation_mode"] = encode("flat-subnet-only")
		entries = []subnetType{{UUID: stub}}
	}
	s.store.link(network, ipam, encode(ipamAttr{entries, newRouteTable(n.HostRoutes)}))
	s.store.ensure(kindRoutingInstance, network, append(slices.Clone(name), name[2])...)
	return network, nil
}

// AddSecurityGroup creates a group, named as a network is, and returns its
// uuid. The datapath does not enforce it.
func (s *Sim) AddSecurityGroup(name string) (string, error) {
	fqName := qualify(name)
	if len(fqName) != 3 {
		return "", fmt.Errorf("security group %q: want a name or domain:project:name", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store.ensure(kindSecurityGroup, s.store.ensureProject(fqName[0], fqName[1]), fqName...).id, nil
}

// AddFloatingIP points a new floating-ip at a VMI, as another controller
// might, and returns its uuid. The VMI cannot be deleted while that ref stands.
func (s *Sim) AddFloatingIP(vmi string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	target := s.store.get(kindVMI, vmi)
	if target == nil {
		return "", fmt.Errorf("no VMI %s", vmi)
	}
	id := uuid.NewString()
	name := append(qualify("public"), "pool", id)
	s.store.add(&object{kind: kindFloatingIP, id: id, fqName: name, creator: ByAdmin}, target)
	return id, nil
}

// SetQuota limits the number of VMIs that clients can bring a project to.
func (s *Sim) SetQuota(domain, project string, vmis int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store.ensureProject(domain, project).quota = &vmis
}

// Package find locates a container's interfaces in Contrail. This is the only
// step that differs between Contrail releases, so it is the only package that
// knows of them.
package find

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"

	"github.com/opencontrail/cni/pkg/configapi"
	"github.com/opencontrail/cni/pkg/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/poll"
)

// Contrail is the cluster that a config leads to.
type Contrail struct {
	Config *netconf.Config
	Log    *slog.Logger
	Agent  *vrouter.Client
	// API reads the CA and credentials files on first use, so that a call that
	// does not need the config API cannot fail on them.
	API func() (*configapi.Client, error)
	// TokenDir caches Keystone tokens. Empty it before the first use to force a login.
	TokenDir string
}

// NewContrail makes no request and reads no file.
func NewContrail(config *netconf.Config, log *slog.Logger) *Contrail {
	c := &Contrail{Config: config, Log: log, Agent: vrouter.NewClient(config.VRouter.Address()), TokenDir: config.StateDir}
	c.API = sync.OnceValues(c.newAPI)
	return c
}

func (c *Contrail) newAPI() (*configapi.Client, error) {
	server := c.Config.APIServer
	if len(server.Addresses) == 0 {
		return nil, fault.Advise(&netconf.KeyError{Key: "apiserver.address", Problem: "it is not set"},
			"set it, because a 3.x agent cannot look pods up")
	}
	options := configapi.Options{Addresses: server.Addresses, TLS: server.TLS, CAFile: server.CAFile, TokenDir: c.TokenDir}
	if server.CredentialsFile != "" {
		var err error
		if options.Credentials, err = configapi.LoadCredentials(server.CredentialsFile); err != nil {
			return nil, &netconf.KeyError{Key: "apiserver.credentials-file", Problem: err.Error()}
		}
	}
	client, err := configapi.NewClient(options)
	if err != nil {
		return nil, &netconf.KeyError{Key: "apiserver.ca-file", Problem: err.Error()}
	}
	return client, nil
}

// Interface is a VMI that a container should get.
type Interface struct {
	Port    vrouter.Port // what to plug, less the link's name and the owner
	VMKey   string       // the agent's key for the VM's config; empty if it has none
	Network string       // for people
	VLAN    int

	Index      int    // 0 is the pod's primary interface
	Attachment string // the name of the network that the pod asked for; empty if not known
	IfName     string // the name that the pod asked for, until Choose sets the final one

	addresses []ipconfig.Address // unset if the agent reports them after the plug
}

// Source is one way to find a container's interfaces.
type Source interface {
	// Look makes one attempt and changes nothing. It returns all of the
	// interfaces, by Index, or an error that says at which step it stopped.
	Look(ctx context.Context) ([]Interface, error)
	// Create makes the objects behind an interface, if no manager does.
	Create(ctx context.Context, vmi *Interface) error
	// String names the source, for people.
	String() string

	pace() poll.Pace
}

// managed is the part of a Source whose objects a Kubernetes manager creates.
type managed struct{}

func (managed) Create(context.Context, *Interface) error { return nil }

// Source picks the source that fits the config and the agent's release.
func (c *Contrail) Source(ctx context.Context, request Request) (Source, error) {
	if c.Config.Network == nil {
		if err := request.Pod.validate(); err != nil {
			return nil, err
		}
	}
	var early []vrouter.Interface
	generation, err := poll.For(ctx, poll.Local, func() (generation vrouter.Generation, err error) {
		if c.UsesAPI(vrouter.LookupByName) {
			return c.Agent.Generation(ctx)
		}
		generation, early, err = c.Agent.Detect(ctx, request.Pod.VMName(c.Config.ClusterName))
		return generation, err
	})
	if err != nil {
		return nil, err
	}
	if c.Config.Network != nil {
		return c.ownSource(generation, request)
	}
	pod, uidErr := c.withUID(ctx, request, generation)
	if c.UsesAPI(generation) {
		api, err := c.API()
		return &apiSource{api: api, generation: generation, domain: c.Config.APIServer.DefaultDomain, pod: pod}, err
	}
	return c.agentSource(generation, pod, uidErr, early)
}

// UsesAPI reports whether ADD needs the config API, given the agent's release.
func (c *Contrail) UsesAPI(generation vrouter.Generation) bool {
	auto := c.Config.Lookup == netconf.LookupAuto && c.Config.VIFType == netconf.Veth
	return c.Config.Network != nil || c.Config.Lookup == netconf.LookupAPIServer || auto && generation == vrouter.NoLookup
}

// Wait looks until the interfaces are there. The manager races the runtime, so
// "not yet" is the normal first answer.
func Wait(ctx context.Context, source Source) ([]Interface, error) {
	return poll.For(ctx, source.pace(), func() ([]Interface, error) { return source.Look(ctx) })
}

// routerLinkLocal is where vRouter's advertisements come from. It stands in for
// the IPv6 gateway, which agents 4.0 to 5.0 do not report.
var routerLinkLocal = netip.AddrFrom16([16]byte{0: 0xfe, 1: 0x80, 12: 0x5e, 14: 0x01})

// Addresses returns the interface's addresses, IPv4 first, given what the agent
// says of its port.
func (i Interface) Addresses(port vrouter.PortState) ([]ipconfig.Address, error) {
	if i.addresses != nil {
		return i.addresses, nil
	}
	return ReportedAddresses(port)
}

// ReportedAddresses is Addresses for a port of which only the agent's word is known.
func ReportedAddresses(port vrouter.PortState) ([]ipconfig.Address, error) {
	var addresses []ipconfig.Address
	add := func(addr netip.Addr, bits int, gateway, dns netip.Addr) {
		address := ipconfig.Address{Prefix: netip.PrefixFrom(addr, bits), Gateway: gateway}
		if dns.IsValid() {
			address.DNS = []netip.Addr{dns}
		}
		addresses = append(addresses, address)
	}
	if port.IPv4.IsValid() {
		if port.PrefixLen4 == 0 {
			return nil, fault.New(fault.TryLater, "the agent reports no plen for port %s", port.ID)
		}
		add(port.IPv4, port.PrefixLen4, port.Gateway4, port.DNS4)
	}
	if port.IPv6.IsValid() {
		if !port.Gateway6.IsValid() {
			port.Gateway6 = routerLinkLocal
		}
		// No agent reports the prefix length. Sending everything to the gateway is right for any.
		add(port.IPv6, 128, port.Gateway6, port.DNS6)
	}
	if addresses == nil {
		return nil, fault.New(fault.TryLater, "the agent reports no ip-address for port %s", port.ID)
	}
	return addresses, nil
}

// vmKey is how an agent's /vm-cfg knows a VM.
func vmKey(generation vrouter.Generation, uuid, name string) string {
	switch generation {
	case vrouter.LookupByUUID:
		return uuid
	case vrouter.LookupByName:
		return name
	}
	return ""
}

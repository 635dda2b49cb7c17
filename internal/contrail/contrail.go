// Package contrail finds a container's interfaces in Contrail, and takes them away
// again. It alone knows of Contrail's releases, and of what is special to standalone.
package contrail

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/pkg/vrouter"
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
	// IntrospectTimeout bounds each request to introspect. A command that has no answer without it raises this.
	IntrospectTimeout time.Duration

	introspectAnswers atomic.Bool // introspect has answered at least once
}

// New makes no request and reads no file.
func New(config *netconf.Config, log *slog.Logger) *Contrail {
	c := &Contrail{
		Config: config, Log: log, Agent: vrouter.NewClient(config.VRouter.Address()),
		TokenDir: config.StateDir, IntrospectTimeout: usualIntrospectTimeout,
	}
	c.API = sync.OnceValues(c.newAPI)
	return c
}

// At is Contrail as an earlier ADD saw it, whatever the config says now.
func (c *Contrail) At(site store.Site) *Contrail {
	if reflect.DeepEqual(site, store.SiteOf(c.Config)) {
		return c
	}
	earlier := New(site.Into(c.Config), c.Log)
	earlier.IntrospectTimeout = c.IntrospectTimeout
	return earlier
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

// Exposures lists the secrets that using the config API would send without TLS.
func (c *Contrail) Exposures() []configapi.Exposure {
	if c.Config.APIServer.CredentialsFile == "" {
		return nil
	}
	api, err := c.API()
	if err != nil {
		return nil
	}
	return api.Exposures()
}

// Interface is a VMI that a container should get.
type Interface struct {
	Port    vrouter.Port // what to plug, less the link's name, the addresses and the owner; Find sets its type
	Network string       // for people
	VLAN    int

	Index      int    // 0 is the pod's primary interface
	Attachment string // the name of the network that the pod asked for; empty if not known
	IfName     string // the name that the pod asked for, until choose sets the final one

	// Addresses are unset if the agent reports them after the plug. Before Create, they are those of a held port.
	Addresses  []link.Address
	VirtualDNS []string // the full names of those that serve its subnets, if the addresses are set
	NeedsIPv6  bool     // an IPv6 floating IP leads to it
	// Creating means that a request to create its objects is yet to be sent, or got no answer.
	Creating bool
}

// Stored is the interface as a record has it, before the pod has its addresses.
func (i Interface) Stored() store.Port {
	return store.Port{
		VMI: i.Port.ID, VM: i.Port.VMID, Network: i.Network, IfName: i.IfName, HostLink: link.HostName(i.Port.ID),
		VLAN: i.VLAN, MAC: i.Port.MAC.String(), Addresses: i.Addresses, Creating: i.Creating,
		Plug: store.Plug{NetworkID: i.Port.NetworkID, ProjectID: i.Port.ProjectID, Type: i.Port.Type, DisplayName: i.Port.DisplayName},
	}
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

// UsesAPI reports whether ADD needs the config API, given the agent's release.
func (c *Contrail) UsesAPI(generation vrouter.Generation) bool {
	auto := c.Config.Lookup == netconf.LookupAuto && c.Config.VIFType == netconf.Veth
	return c.Config.Network != nil || c.Config.Lookup == netconf.LookupAPIServer || auto && generation == vrouter.NoLookup
}

// NeedsUID reports whether a pod can be found only by its UID, given the agent's release.
func (c *Contrail) NeedsUID(generation vrouter.Generation) bool {
	return generation == vrouter.LookupByUUID && !c.UsesAPI(generation)
}

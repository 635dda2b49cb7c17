// Package contrail finds a container's interfaces in Contrail, and takes them away
// again. It alone knows of Contrail's releases, and of what is special to standalone.
package contrail

import (
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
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

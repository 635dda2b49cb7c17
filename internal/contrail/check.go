package contrail

import (
	"context"
	"errors"
	"time"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// apiCheckTimeout leaves STATUS the time to ask the agent afterwards.
const apiCheckTimeout = 3 * time.Second

// CheckAPI verifies that the config API answers and accepts the credentials, and
// that they show the pods' objects, or the configured network, project and security groups.
func (c *Contrail) CheckAPI(ctx context.Context) error {
	api, err := c.API()
	if err != nil {
		return err
	}
	if c.Config.Network != nil {
		_, err := (&standaloneSource{config: c.Config, log: c.Log, api: api}).Look(ctx)
		return err
	}
	// "Not found" comes only after the token is accepted, and needs no role.
	_, err = api.Resolve(ctx, configapi.KindVM, []string{"opencontrail-cni-probe"})
	if err != nil && !errors.Is(err, configapi.ErrNotFound) {
		return err
	}
	if c.Config.Lookup != netconf.LookupAPIServer {
		return nil
	}
	if tenant, err := api.IsTenant(ctx); !tenant {
		return err
	}
	// The manager of 3.x may be a member too, and then its objects are that project's.
	if hasLookup, err := c.Agent.HasLookup(ctx); err == nil && !hasLookup {
		return nil
	}
	return errHidesPods(api)
}

const rightsAdvice = `to see kube-manager's objects, that user needs to be an admin or to have the global_read_only_role; ` +
	`without "lookup", the agent is asked and no rights are needed`

// errHidesPods is the error for a user who is only a project's member. The server hides kube-manager's objects from such a user.
func errHidesPods(api *configapi.Client) error {
	return fault.Advise(fault.New(fault.BadConfig, `the %s hides the pods from the user in "apiserver.credentials-file"`, api), rightsAdvice)
}

// CheckAPIIfUsed is CheckAPI for a caller that polls. A probe of the release
// costs an old agent memory, so the agent is asked only if its release decides the answer.
func (c *Contrail) CheckAPIIfUsed(ctx context.Context) error {
	if !c.UsesAPI(vrouter.NoLookup) {
		return nil
	}
	apiCtx, cancel := context.WithTimeout(ctx, apiCheckTimeout)
	defer cancel()
	err := c.CheckAPI(apiCtx)
	if err == nil || c.UsesAPI(vrouter.LookupByName) {
		return err
	}
	if hasLookup, _ := c.Agent.HasLookup(ctx); hasLookup {
		return nil
	}
	return err
}

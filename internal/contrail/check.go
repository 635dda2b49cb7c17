package contrail

import (
	"context"
	"errors"
	"time"

	"github.com/opencontrail/cni/pkg/configapi"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// apiCheckTimeout leaves STATUS the time to ask the agent afterwards.
const apiCheckTimeout = 3 * time.Second

// CheckAPI verifies that the config API answers and accepts the credentials,
// and that the configured network, project and security groups exist.
func (c *Contrail) CheckAPI(ctx context.Context) error {
	api, err := c.API()
	if err != nil {
		return err
	}
	if c.Config.Network != nil {
		_, err := (&standaloneSource{Contrail: c, api: api}).Look(ctx)
		return err
	}
	// "Not found" comes only after the token is accepted, and needs no role.
	_, err = api.Resolve(ctx, configapi.KindVM, []string{"opencontrail-cni-probe"})
	if errors.Is(err, configapi.ErrNotFound) {
		return nil
	}
	return err
}

// CheckAPIIfUsed is CheckAPI for a caller that polls. A probe of the release
// costs an old agent memory, so there is one only when the verdict hangs on it.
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

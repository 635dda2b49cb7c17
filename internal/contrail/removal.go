package contrail

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/opencontrail/cni/internal/configapi"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
)

// A standalone port has objects in the config API, which are ours to delete. This file has
// all that follows from that for a port's life on the node.

// OutlivesNode reports whether a port leaves something that a reboot does not end.
func OutlivesNode(port store.Port) bool { return isStandalone(port.VMI) }

// IsPrimary reports whether a port may take over a default route. Each of a
// standalone container's networks may. A pod's primary interface is its manager's choice.
func IsPrimary(port store.Port) bool { return isStandalone(port.VMI) }

// IsOurs reports whether a VMI's uuid alone shows that this plugin made it.
func IsOurs(vmi string) bool { return isStandalone(vmi) }

// DerivedVMI returns the VMI of an attachment, if this config derives it from the key alone.
func (c *Contrail) DerivedVMI(key store.Key) (string, bool) {
	if c.Config.Network == nil {
		return "", false
	}
	vmi, err := standaloneVMI(key)
	return vmi, err == nil
}

// CanDelete reports whether a config names every server that a port's removal needs.
func CanDelete(config *netconf.Config, vmi string) bool {
	return !isStandalone(vmi) || len(config.APIServer.Addresses) > 0
}

// RemovalTime bounds a removal. What is not done by then stays pending, so there
// is no reason to keep a runtime waiting on a server that hangs.
func (c *Contrail) RemovalTime() time.Duration {
	if c.Config.Network != nil {
		return 5 * time.Second // a login and several requests to a remote server
	}
	return 2 * time.Second
}

// ServersOf names the servers that a port's removal goes to.
func ServersOf(site store.Site, vmi string) string {
	if isStandalone(vmi) {
		return fmt.Sprint(site.Agent, site.API.Addresses)
	}
	return fmt.Sprint(site.Agent)
}

// Shares reports whether a port's removal at a site would also take it from this config's servers.
func (c *Contrail) Shares(site store.Site, vmi string) bool {
	return site.Agent == store.Agent(c.Config.VRouter) && (!isStandalone(vmi) || c.sharesAPI(site))
}

// sharesAPI holds too for a site that names no config API, because it was guessed.
func (c *Contrail) sharesAPI(site store.Site) bool {
	theirs := site.API.Addresses
	return len(theirs) == 0 || slices.ContainsFunc(c.Config.APIServer.Addresses, func(ours string) bool { return slices.Contains(theirs, ours) })
}

// DeleteObjects deletes whatever objects ADD created for a port, in the config API of its site.
func (c *Contrail) DeleteObjects(ctx context.Context, site store.Site, vmi string) error {
	if !isStandalone(vmi) {
		return nil
	}
	at := c.At(site)
	err := at.deleteObjects(ctx, vmi)
	if err != nil && at != c && c.sharesAPI(site) { // the credentials or the TLS settings may have changed since ADD
		return c.deleteObjects(ctx, vmi)
	}
	return err
}

// deleteObjects deletes those that exist. Objects of others that refer to them only lose that ref.
// For one that cannot be made to, see HoldOf.
func (c *Contrail) deleteObjects(ctx context.Context, vmi string) error {
	api, err := c.API()
	if !CanDelete(c.Config, vmi) {
		return fault.Advise(err, `its objects are in the config API, so use the config that has "network", with --config`)
	} else if err != nil {
		return err
	}
	err = deleteObjectsIn(ctx, api, vmi)
	if hold := HoldOf(err); hold != nil {
		return fault.Advise(err, "%s", hold.Advice)
	}
	return err
}

// deleteObjectsIn starts with the VMI, whose refusal names the instance-ips.
// So each attempt deletes something, and short retries still finish.
func deleteObjectsIn(ctx context.Context, api *configapi.Client, vmi string) error {
	if err := api.DeleteWith(ctx, configapi.KindInterface, vmi, madeFor(vmi)); err != nil {
		return err
	}
	return api.DeleteWith(ctx, configapi.KindVM, derive(vmi, "vm"), madeFor(vmi))
}

// madeFor picks the referrers that an ADD has made for a VMI.
func madeFor(vmi string) func(configapi.Kind, string) bool {
	return func(kind configapi.Kind, id string) bool {
		return kind == configapi.KindInstanceIP && isInstanceIPOf(vmi, id)
	}
}

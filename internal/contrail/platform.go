package contrail

import (
	"context"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// portType is how the agent is to be given the ports of this config's source.
//
// A port from the config API is a VM's, so that the agent asks for its config. Outside the
// kernel, vRouter takes a VM's port for vhost-user, and never attaches the veth. There the
// port has to be a namespace's, whose config comes only if kube-manager has sent it.
func (c *Contrail) portType(ctx context.Context, generation vrouter.Generation) (vrouter.PortType, error) {
	if !c.UsesAPI(generation) {
		return vrouter.NamespacePort, nil
	}
	if inKernel, unknown := c.inKernel(ctx); inKernel || unknown != nil {
		return vrouter.VMPort, nil
	}
	return vrouter.NamespacePort, c.checkOutsideKernel(generation != vrouter.NoLookup)
}

func (c *Contrail) inKernel(ctx context.Context) (bool, error) {
	return introspect(ctx, c, func(ctx context.Context, pages *vrouter.Introspect) (bool, error) { return pages.InKernel(ctx) })
}

// checkOutsideKernel refuses the containers that a vRouter outside the kernel cannot attach.
func (c *Contrail) checkOutsideKernel(hasLookup bool) error {
	what := `a container of a config with "network"`
	if c.Config.Network == nil {
		if hasLookup {
			return nil
		}
		what = "a pod on release 3.x"
	}
	refusal := fault.New(fault.BadConfig, "the vRouter at %s runs in DPDK or on a network card, where it cannot attach %s", c.Agent.Address(), what)
	return fault.Advise(refusal, "use a node whose vRouter is the kernel module")
}

// CheckPlatform verifies that this node's kind of vRouter can attach this config's containers,
// as far as it can be seen. It may be polled, since it asks for the release only outside the kernel.
func (c *Contrail) CheckPlatform(ctx context.Context) error {
	// Only a port from the config API can be refused, so the usual config is spared the request.
	if !c.UsesAPI(vrouter.NoLookup) || len(c.Config.APIServer.Addresses) == 0 {
		return nil
	}
	if inKernel, unknown := c.inKernel(ctx); inKernel || unknown != nil {
		return nil
	}
	hasLookup, err := c.Agent.HasLookup(ctx)
	if err != nil {
		return err
	}
	return c.checkOutsideKernel(hasLookup)
}

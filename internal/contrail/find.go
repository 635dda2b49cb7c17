package contrail

import (
	"context"

	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// Find waits until Contrail has a container's interfaces, and picks the call's. The
// manager races the runtime, so "not yet" is the normal first answer.
func (c *Contrail) Find(ctx context.Context, request Request) (Source, []Interface, error) {
	if err := c.checkMayAskForFloatingIPs(request); err != nil {
		return nil, nil, err
	}
	for _, exposure := range c.Exposures() {
		c.Log.Warn(exposure.Problem, "advice", exposure.Advice)
	}
	source, generation, err := c.Source(ctx, request)
	if err != nil {
		return nil, nil, err
	}
	if search, ok := source.(*clusterSearch); ok {
		search.postpone()
	}
	portType := poll.Background(func() (vrouter.PortType, error) { return c.portType(ctx, generation) })
	found, err := poll.For(ctx, source.pace(), func() ([]Interface, error) { return source.Look(ctx) })
	if err != nil {
		return nil, nil, err
	}
	for i := range found {
		if found[i].Port.Type, err = portType(); err != nil {
			return nil, nil, err
		}
	}
	c.Log.Info("found", "source", source.String(), "interfaces", len(found))
	found, err = choose(found, request)
	return source, found, err
}

// Source detects the agent's release, and picks the source that fits that and the config.
func (c *Contrail) Source(ctx context.Context, request Request) (Source, vrouter.Generation, error) {
	if c.Config.Network == nil {
		if err := request.Pod.validate(); err != nil {
			return nil, 0, err
		}
	}
	cluster, _ := c.LikelyCluster()
	early := earlyAnswer{key: request.Pod.VMName(cluster)}
	generation, err := poll.For(ctx, poll.Local, func() (generation vrouter.Generation, err error) {
		if c.UsesAPI(vrouter.LookupByName) { // and so on every release, so the agent is not asked for the pod
			return c.Agent.Generation(ctx)
		}
		generation, early.interfaces, err = c.Agent.Detect(ctx, early.key)
		return generation, err
	})
	if err != nil {
		return nil, 0, err
	}
	source, err := c.sourceFor(ctx, request, generation, early)
	return source, generation, err
}

func (c *Contrail) sourceFor(ctx context.Context, request Request, generation vrouter.Generation, early earlyAnswer) (Source, error) {
	if c.Config.Network != nil {
		api, err := c.API()
		return &standaloneSource{config: c.Config, log: c.Log, api: api, request: request}, err
	}
	pod, uidErr := c.withUID(ctx, request, generation)
	if c.UsesAPI(generation) {
		return c.apiSource(generation, pod)
	}
	return c.agentSource(generation, pod, uidErr, early)
}

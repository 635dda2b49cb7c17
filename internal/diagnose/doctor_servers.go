package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// This file has doctor's checks of Contrail's servers: the agent, the control node and the config API.

func (c *checkup) checkAgent(ctx context.Context, nodes []*port.Node) (vrouter.Generation, bool) {
	n := nodes[0]
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	generation, err := n.Contrail.Agent.Generation(ctx)
	if err != nil {
		if count := countRunning(nodes); count > 0 {
			err = fmt.Errorf("%w. Running pods are hurt too, since vRouter sets up no new flow without it: %d on this node", err, count)
		}
		c.fail("agent", err, "check that the vRouter agent runs")
	} else {
		c.pass("agent", "%s is release %s", n.Contrail.Agent.Address(), generation)
	}
	return generation, err == nil
}

// countRunning counts the containers that have a link, the official plugin's too.
func countRunning(nodes []*port.Node) int {
	containers := map[string]bool{}
	for _, a := range listAttached(nodes) {
		if a.running {
			containers[a.record.ContainerID] = true
		}
	}
	return len(containers)
}

func (c *checkup) checkControlNode(ctx context.Context, n *port.Node, generation vrouter.Generation) {
	switch address, err := n.Contrail.ControlNode(ctx); {
	case errors.Is(err, contrail.ErrNoIntrospect):
		c.warn("control", "neither the control node nor whether ports are active was checked: "+err.Error(),
			cmp.Or(fault.AdviceOf(err), `if the pages are served elsewhere, set "vrouter.introspect"`))
		c.warnUnknown(n, generation)
	case err != nil:
		c.fail("control", fmt.Errorf("%w, so new pods get no network", err), "")
	default:
		c.pass("control", "the agent is connected to control node %.80q", address)
	}
}

// warnUnknown says what ADD has to do without, on a node whose introspect cannot be read.
func (c *checkup) warnUnknown(n *port.Node, generation vrouter.Generation) {
	if n.Config.ClusterName == "" && n.Config.Network == nil && generation == vrouter.LookupByName {
		name, _ := n.Contrail.LikelyCluster()
		c.warn("unknown", fmt.Sprintf("the cluster's name: ADD takes it to be %.80q", name), `set "cluster-name" if kube-manager has another`)
	}
	if len(n.Config.APIServer.Addresses) == 0 {
		c.warn("unknown", "which networks are layer 2: a pod starts even if its gateway is silent", `mend introspect, or set "apiserver.address"`)
	}
	if n.Contrail.UsesAPI(generation) {
		c.warn("unknown", "whether vRouter runs in DPDK, where this config's containers would get no network", "mend introspect")
	}
}

// checkAPI reports whether a lookup can go on.
func (c *checkup) checkAPI(ctx context.Context, n *port.Node, generation vrouter.Generation, agentUp bool) bool {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	server := n.Config.APIServer
	if agentUp && !n.Contrail.UsesAPI(generation) {
		c.pass("config API", "not needed: pods are looked up in the agent")
		return true
	} else if !agentUp && len(server.Addresses) == 0 {
		return true
	}
	err := n.Contrail.CheckAPI(ctx)
	switch {
	case err != nil:
		c.fail("config API", err, `correct the "apiserver" settings, or the file that they name`)
	case server.CredentialsFile != "":
		c.pass("config API", "%s accepts the credentials in %s", strings.Join(server.Addresses, " or "), server.CredentialsFile)
	default:
		c.pass("config API", "%s answers", strings.Join(server.Addresses, " or "))
	}
	return err == nil
}

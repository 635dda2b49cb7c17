package contrail

import (
	"cmp"
	"context"
	"errors"

	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/poll"
	"github.com/opencontrail/cni/pkg/vrouter"
)

// ErrNoConfig means that the agent is up, but lacks the config of a pod or a port.
var ErrNoConfig = errors.New("has no config")

// agentSource asks the node's agent, to which kube-manager has sent the pod.
type agentSource struct {
	managed
	agent *vrouter.Client
	pod   Pod
	key   string
	early earlyAnswer // for the first Look
}

// earlyAnswer holds a pod's interfaces, if the request that detected the agent's release has returned them too.
type earlyAnswer struct {
	key        string
	interfaces []vrouter.Interface
}

func (c *Contrail) agentSource(generation vrouter.Generation, pod Pod, uidErr error, early earlyAnswer) (Source, error) {
	switch {
	case generation == vrouter.NoLookup:
		return nil, fault.Advise(fault.New(fault.BadConfig, "the agent at %s is release 3.x, which cannot look pods up", c.Agent.Address()),
			`set "apiserver.address", and leave "lookup" and "vif-type" at their defaults`)
	case generation == vrouter.LookupByUUID && uidErr != nil:
		return nil, fault.Advise(fault.New(fault.BadEnvironment,
			"an agent of release %s needs the pod's UID, CNI_ARGS has no K8S_POD_UID, and Docker at %s did not give it: %w",
			generation, c.Config.DockerSocket, uidErr), `check "docker-socket"`)
	case generation == vrouter.LookupByUUID && pod.isStatic():
		return nil, fault.Advise(fault.New(fault.BadEnvironment,
			"K8S_POD_UID %.80q is a static pod's, and an agent of release %s finds pods only by the API server's UID", pod.UID, generation),
			"give the pod hostNetwork, or create it through the API server")
	}
	if generation == vrouter.LookupByUUID {
		return &agentSource{agent: c.Agent, pod: pod, key: pod.UID}, nil
	}
	return c.inAnyCluster(pod, func(cluster string) Source {
		return &agentSource{agent: c.Agent, pod: pod, early: early, key: pod.VMName(cluster)}
	}), nil
}

func (s *agentSource) String() string { return string(netconf.LookupAgent) + ", by the key " + s.key }

// pace spares agents 5.1 to 2005, which can crash when /vm-cfg races with the
// deletion of that VMI. Until one answers, it cannot be told from 4.0 to 5.0.
func (s *agentSource) pace() poll.Pace {
	if s.key == s.pod.UID {
		return poll.Gentle
	}
	return poll.Local
}

func (s *agentSource) Look(ctx context.Context) ([]Interface, error) {
	var err error
	early := s.early
	s.early = earlyAnswer{}
	configured := early.interfaces
	if configured == nil || early.key != s.key {
		configured, err = s.agent.VMConfig(ctx, s.key)
	}
	if errors.Is(err, vrouter.ErrNotFound) {
		missing := fault.New(fault.TryLater, "the agent at %s is up but %w for %s", s.agent.Address(), ErrNoConfig, s.key)
		return nil, fault.Advise(missingPod{missing}, "check that kube-manager runs, and that this node's name matches its vRouter's")
	} else if err != nil {
		return nil, err
	}
	var found roster
	for _, vmi := range configured {
		port := vrouter.Port{ID: vmi.ID, VMID: vmi.VMID, NetworkID: vmi.NetworkID, MAC: vmi.MAC}
		if err := s.pod.checkOwns(port, vmi.Annotations); err != nil {
			return nil, err
		}
		// An agent that names the network is 5.1 or later, and its manager numbers every VMI.
		found.add(vmi.Annotations, vmi.NetworkName != "", Interface{
			Port:    port,
			Network: cmp.Or(vmi.NetworkName, vmi.NetworkID),
			VLAN:    vmi.VLAN,
		})
	}
	return found.complete()
}

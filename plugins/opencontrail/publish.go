package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/store"
	"github.com/opencontrail/cni/internal/terminal"
)

// publishedPorts is hostPorts for a container of podman's or Nomad's. bad says why its mappings could not be read.
//
// podman hands a container's mappings to each of its networks. Each of ours maps them if it can, so that
// they outlast a disconnect from another. One that cannot refuses them only if no other network may serve them.
func (c *call) publishedPorts(ctx context.Context, pod *link.Namespace, mappings []store.Mapping, bad error) (*hostport.Request, error) {
	if len(mappings) == 0 && bad == nil {
		return nil, nil
	}
	optional := attach.HasOtherNetwork(c.node, c.request.Key.ContainerID, pod) || c.precedesFirstNetwork(pod)
	// A bridge's rules keep the client's address, so the replies need the bridge's default route. Ours need none.
	pod.YieldsDefault = true
	var request *hostport.Request
	err := bad
	if err == nil {
		request, err = c.relayRequest(ctx, mappings)
	}
	switch {
	case !optional:
		return request, err
	case err != nil:
		c.leavePorts(err)
		return nil, nil
	}
	request.Leave = c.leavePorts
	return request, nil
}

func (c *call) leavePorts(reason error) {
	c.warnUser(fmt.Sprintf("no port is published on network %s, so only another network of the container can serve them: %v", c.request.Key.Network, reason))
}

// warnUser also writes to stderr, which podman shows.
func (c *call) warnUser(warning string) {
	c.node.Log.Warn(warning)
	terminal.PrintLine(os.Stderr, "opencontrail: warning: %s", warning)
}

// precedesFirstNetwork goes by podman's names for interfaces. netavark sets a container's networks
// up in no fixed order, so one that has eth1 may come before the one that has eth0.
func (c *call) precedesFirstNetwork(pod *link.Namespace) bool {
	number, isEth := strings.CutPrefix(c.request.Key.IfName, "eth")
	index, _ := strconv.Atoi(number)
	hasFirst, _ := pod.Has(contrail.PrimaryInterface)
	return isEth && index > 0 && !hasFirst
}

func (c *call) relayRequest(ctx context.Context, mappings []store.Mapping) (*hostport.Request, error) {
	request, err := hostport.NewRequest(ctx, mappings, confdir.PortmapAfter(c.request.Key.Network))
	if err != nil {
		return nil, fmt.Errorf("host port %s: %w", mappings[0], err)
	}
	request.Relayed = true
	return request, nil
}

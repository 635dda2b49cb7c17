package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/confdir"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/hostport"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/internal/store"
)

// readMappings returns the host ports that the call asks for.
func (c *call) readMappings() ([]store.Mapping, error) {
	var asked struct{ PortMappings json.RawMessage }
	_ = c.decode("runtimeConfig", &asked) // readFixedAddress refuses what is no object
	if asked.PortMappings == nil {
		return nil, nil
	}
	mappings, err := hostport.ParseMappings(asked.PortMappings)
	if err != nil {
		return nil, fault.New(fault.BadConfig, "runtimeConfig.%s: %w", netconf.PortMappings, err)
	}
	return mappings, nil
}

// hostPorts returns nil if there are none to map. It refuses those that this call may
// not have, or that the node cannot map, before anything changes.
func (c *call) hostPorts(ctx context.Context, pod *link.Namespace) (*hostport.Request, error) {
	mappings, err := c.readMappings()
	if c.isStandaloneContainer() {
		return c.publishedPorts(ctx, pod, mappings, err)
	}
	if len(mappings) == 0 {
		return nil, err
	}
	key := c.request.Key
	if key.IfName != contrail.PrimaryInterface {
		// Multus gives a pod's host ports to each of its networks that declares the capability.
		if attach.HasHostPorts(c.node, key.ContainerID, mappings) {
			return nil, nil
		}
		return nil, fault.Advise(fault.New(fault.BadConfig, "host port %s is requested for %s, but only %s can have host ports", mappings[0], key.IfName, contrail.PrimaryInterface),
			"set hostPort in the pod's spec, and take %q out of the attachment's definition and of the pod's annotation", netconf.PortMappings)
	}
	chained, err := c.chainedPortmap()
	if err != nil {
		return nil, fmt.Errorf("host port %s: %w", mappings[0], err)
	}
	request, err := hostport.NewRequest(ctx, mappings, chained)
	if err != nil {
		return nil, fmt.Errorf("host port %s: %w", mappings[0], err)
	}
	return request, nil
}

// isStandaloneContainer is false for a Kubernetes pod, even on a network that its config names.
func (c *call) isStandaloneContainer() bool {
	return c.node.Config.Network != nil && !c.request.Pod.InKubernetes()
}

// chainedPortmap returns the portmap that follows this call, or nil. It goes by what root
// installed, and so refuses an attachment definition on a node whose config allows no host ports.
func (c *call) chainedPortmap() (*confdir.ChainedPortmap, error) {
	own := confdir.Installed(c.request.Key.Network)
	deciding := cmp.Or(own, c.inherited)
	if deciding == nil {
		return nil, nil
	}
	declared, chained := deciding.PortMappings()
	if !declared {
		return nil, fault.Advise(fault.New(fault.BadConfig, "the node's config %s does not declare the capability %q", deciding.Path, netconf.PortMappings),
			"add it to this plugin's entry there")
	}
	if own == nil {
		return nil, nil
	}
	return chained, nil
}

// unmapUnrecorded goes by the mappings that a runtime repeats in DEL, where the record has
// been lost. It fails no DEL, which may follow an ADD that was refused for want of portmap.
func (c *call) unmapUnrecorded(ctx context.Context, mappings []store.Mapping) {
	if len(mappings) == 0 {
		return
	}
	if _, err := c.node.Store.Read(c.request.Key); err == nil {
		return
	}
	if err := hostport.RemoveUnrecorded(ctx, c.request.Key, mappings); err != nil {
		c.node.Log.Warn("could not look for rules of host ports that have no record", "reason", err)
	}
}

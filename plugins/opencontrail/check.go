package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/plugins/opencontrail/internal/fault"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/ipconfig"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/link"
	"github.com/opencontrail/cni/plugins/opencontrail/internal/node"
)

// check compares the kernel, the port file and the agent with what ADD recorded
// and reported. It changes nothing.
func check(ctx context.Context, c *call) error {
	prev, err := c.prevResult()
	if err != nil {
		return err
	}
	netns := os.Getenv("CNI_NETNS")
	pod, err := link.OpenNamespace(netns)
	if err != nil {
		return fault.New(fault.BadEnvironment, "CNI_NETNS: %w", err)
	}
	pod.Close()

	ports, err := c.inspect(ctx, netns, func(want *link.Expected) { allowForChain(prev, want) })
	if err != nil {
		return err
	}
	var differences error
	for _, health := range ports {
		differences = fault.Join(differences, health.Err())
	}
	// An agent that does not answer keeps its "try again later".
	if differences != nil && fault.CodeOf(differences) != fault.TryLater {
		return fault.New(fault.Drifted, "%w", differences)
	}
	return differences
}

func (c *call) inspect(ctx context.Context, netns string, amend node.Amend) ([]node.Health, error) {
	key := c.request.Key
	record, err := c.node.Store.Read(key)
	if err == nil {
		record.Netns = netns
		return c.node.Inspect(ctx, record, amend), nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.IO, "%w", err)
	}
	var ports []node.Health
	for _, port := range c.node.OfficialPorts(c.request, c.oneInterface()) {
		port.Netns = netns
		ports = append(ports, c.node.InspectOfficial(ctx, port, amend))
	}
	if ports == nil {
		return nil, fault.New(fault.UnknownContainer,
			"there is no record %s: the container was never attached, or was released when its link was gone", c.node.Store.RecordPath(key))
	}
	return ports, nil
}

// allowForChain lets the chain's final result overrule the record, since later
// plugins may change a link's MAC, addresses and routes.
func allowForChain(prev *current.Result, want *link.Expected) {
	index := slices.IndexFunc(prev.Interfaces, func(i *current.Interface) bool { return i.Name == want.PodName && i.Sandbox != "" })
	if index < 0 {
		return
	}
	if mac := prev.Interfaces[index].Mac; mac != "" {
		want.MAC = mac
	}
	want.Addresses = nil
	for _, ip := range prev.IPs {
		if ip.Interface != nil && *ip.Interface == index {
			want.Addresses = append(want.Addresses, link.Prefix(ip.Address))
		}
	}
	want.Routes = slices.DeleteFunc(want.Routes, func(ours ipconfig.Route) bool {
		return ours.Via.IsValid() && !slices.ContainsFunc(prev.Routes, func(r *types.Route) bool {
			return link.Prefix(r.Dst) == ours.To && (r.GW == nil || link.Addr(r.GW) == ours.Via)
		})
	})
}

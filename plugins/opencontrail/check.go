package main

import (
	"context"
	"os"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
)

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

	return attach.Check(ctx, c.node, c.request, netns, func(want *link.Expected) { allowForChain(prev, want) })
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
	want.Routes = slices.DeleteFunc(want.Routes, func(ours link.Route) bool {
		return ours.Via.IsValid() && !slices.ContainsFunc(prev.Routes, func(r *types.Route) bool {
			return link.Prefix(r.Dst) == ours.To && (r.GW == nil || link.Addr(r.GW) == ours.Via)
		})
	})
}

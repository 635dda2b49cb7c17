package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	current "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/internal/attach"
	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/fault"
	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/official"
	"github.com/opencontrail/cni/internal/port"
	"github.com/opencontrail/cni/internal/store"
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

	n := c.node.In(string(c.node.FolderOf(ctx, c.request.Key, netns, c.namedStore)))
	records, err := recordsOf(n, c.request)
	if err != nil {
		return err
	}
	return attach.Check(ctx, n, records, netns, func(want *link.Expected) { allowForChain(prev, want) })
}

// recordsOf returns the attachment's record, or those of the official plugin's ports in the container.
func recordsOf(n *port.Node, request contrail.Request) ([]*store.Record, error) {
	record, err := n.Store.Read(request.Key)
	if err == nil {
		return []*store.Record{record}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.IO, "%w", err)
	}
	if records := official.RecordsOf(n, request); records != nil {
		return records, nil
	}
	return nil, fault.New(fault.UnknownContainer,
		"there is no record %s: the container was never attached, or a later sandbox or gc has removed it", n.Store.RecordPath(request.Key))
}

// allowForChain lets the chain's final result overrule the record, since later
// plugins may change a link's MAC, addresses and routes.
func allowForChain(prev *current.Result, want *link.Expected) {
	want.Final = true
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

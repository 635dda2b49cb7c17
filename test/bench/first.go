package main

import (
	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/testbed"
)

// firstPackets has each pod ping its gateway.
func (b *bench) firstPackets(r *results) error {
	if *noDatapath || *first < 1 {
		return nil
	}
	progress("%d rounds of first packets", *first)
	r.first = &firstpacket.Bench{
		Node: b.node, BurstSize: burstSize,
		Ready: func([]*testbed.Sandbox) error { return nil },
		Deleted: func(sandboxes []*testbed.Sandbox) error {
			var pods []*pod
			for _, s := range sandboxes {
				pods = append(pods, &pod{Sandbox: s})
			}
			return b.discard(pods...)
		},
		Plugins: []firstpacket.Plugin{
			{Name: b.plugins[ours].name, Binary: b.plugins[ours].binary, Config: func() testbed.Config { return b.config(ours) }},
			{Name: b.plugins[ptp].name, Binary: b.plugins[ptp].binary, Config: func() testbed.Config { return b.config(ptp) }, Target: ptpGateway, Unmanaged: true},
		},
	}
	if len(b.plugins) > peerPlugin {
		r.first.Plugins = append(r.first.Plugins, firstpacket.Official(b.plugins[peerPlugin].binary)...)
	}
	sample, err := b.newPod(ours)
	if err != nil {
		return err
	}
	for _, c := range firstpacket.Cases {
		for round := range *first {
			if err := r.first.Round(c, round, sample.Gateways()[0]); err != nil {
				return err
			}
		}
	}
	return b.discard(sample)
}

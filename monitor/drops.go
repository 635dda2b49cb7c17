package main

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/opencontrail/cni/internal/contrail"
	"github.com/opencontrail/cni/internal/netconf"
)

var dropsDesc = prometheus.NewDesc("opencontrail_vrouter_drops_total",
	"Packets that vRouter has dropped on this node. Absent if introspect cannot be read.", []string{"reason"}, nil)

// dropCollector asks introspect at each scrape, so a count is never stale. Introspect's
// own short deadline bounds the scrape.
type dropCollector struct {
	cluster  atomic.Pointer[contrail.Contrail] // as the last pass found the node's config
	complain func(subject string, problem error)
}

func (*dropCollector) Describe(descs chan<- *prometheus.Desc) { descs <- dropsDesc }

func (c *dropCollector) Collect(series chan<- prometheus.Metric) {
	cluster := c.cluster.Load()
	// In nested mode the counts would be the hypervisor's, with those of all its other guests.
	if cluster == nil || cluster.Config.Introspect == "" || cluster.Config.VIFType == netconf.Macvlan {
		return
	}
	drops, err := cluster.Drops(context.Background())
	c.complain("drop counters", err)
	for reason, count := range drops {
		series <- prometheus.MustNewConstMetric(dropsDesc, prometheus.CounterValue, float64(count), reason)
	}
}

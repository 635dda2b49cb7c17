package main

import (
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/opencontrail/cni/internal/link"
	"github.com/opencontrail/cni/internal/reconcile"
	"github.com/opencontrail/cni/internal/store"
)

var (
	podPacketsDesc = podDesc("packets", "Packets that a pod has sent or received.")
	podBytesDesc   = podDesc("bytes", "Bytes that a pod has sent or received.")
	podErrorsDesc  = podDesc("errors", "Packets that a pod's link has dropped or found faulty. What vRouter drops is not among them.")
)

// podDesc avoids the labels "namespace" and "pod", which a PodMonitor sets to those of the monitor.
func podDesc(what, help string) *prometheus.Desc {
	return prometheus.NewDesc("opencontrail_pod_"+what+"_total", help, []string{"pod_namespace", "pod_name", "interface", "direction"}, nil)
}

// podInterface is what the labels say of a port.
type podInterface struct {
	namespace, name, ifName string
}

func podInterfaceOf(o reconcile.Outcome) podInterface {
	if namespace, name, isPod := strings.Cut(o.Pod, "/"); isPod {
		return podInterface{namespace, name, o.IfName}
	}
	// Containers outside Kubernetes may share a name, and each is to have its own series.
	return podInterface{name: o.ContainerID, ifName: o.IfName}
}

// podCollector reads the host links' counters at each scrape. That is one request to the kernel
// for all pods, and works without the agent. Names come from the last pass, so no scrape waits for a disk.
type podCollector struct {
	byVMI    atomic.Pointer[map[string]podInterface]
	complain func(subject string, problem error)
}

// setPorts has to be called before the first scrape.
func (c *podCollector) setPorts(outcomes []reconcile.Outcome) {
	byVMI := map[string]podInterface{}
	for _, o := range outcomes {
		if o.IfName != "" {
			byVMI[o.VMI] = podInterfaceOf(o)
		}
	}
	c.byVMI.Store(&byVMI)
}

func (*podCollector) Describe(descs chan<- *prometheus.Desc) {
	descs <- podPacketsDesc
	descs <- podBytesDesc
	descs <- podErrorsDesc
}

func (c *podCollector) Collect(series chan<- prometheus.Metric) {
	for pod, traffic := range c.readTraffic() {
		pod.send(series, "sent", traffic.Sent)
		pod.send(series, "received", traffic.Received)
	}
}

func (c *podCollector) readTraffic() map[podInterface]link.Traffic {
	byVMI := *c.byVMI.Load()
	ends, err := link.Labelled()
	c.complain("pod counters", err)
	traffic := map[podInterface]link.Traffic{}
	started := map[podInterface]store.Stamp{}
	for _, end := range ends {
		label := store.ParseLabel(end.Label)
		pod, named := byVMI[label.VMI]
		// A pod may start while an earlier one of its name still has a link. Two equal series would fail the scrape.
		if named && !started[pod].After(label.Started) {
			traffic[pod], started[pod] = end.Traffic, label.Started
		}
	}
	return traffic
}

func (p podInterface) send(series chan<- prometheus.Metric, direction string, counts link.Counts) {
	counter := func(desc *prometheus.Desc, count uint64) prometheus.Metric {
		// It panics only on text that is not UTF-8, and these names have been read from JSON.
		return prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), p.namespace, p.name, p.ifName, direction)
	}
	series <- counter(podPacketsDesc, counts.Packets)
	series <- counter(podBytesDesc, counts.Bytes)
	series <- counter(podErrorsDesc, counts.Errors)
}

package main

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

// traceCase is a trace from demo/client on node 1, in the cluster of putTraceObjects.
type traceCase struct {
	to      string
	forbids string                 // a verb and a resource, outside kube-system
	near    trace.Cause            // what node 1 finds
	tunnel  string                 // where it sends the packet
	far     map[string]trace.Cause // what a far end finds, by its node or its backend; else it cannot run

	ran   []string // without "trace" and "--json"
	cause trace.Cause
	says  []string
}

const (
	toNode2    = "198.18.0.2"
	nearToWeb  = "node-1: demo/client 10.0.0.2:80"
	farAtWeb   = "node-2: 10.0.0.1:4000 demo/web:80"
	nearToShop = "node-1: demo/client 10.96.0.1:80 --service"
	farAtShop  = ": 10.0.0.1:4000 10.96.0.1:80 --backend demo/"
)

var traceCases = map[string]traceCase{
	"a pod on the same node": {
		to: "neighbour:80", near: trace.Clear,
		ran: []string{"node-1: demo/client demo/neighbour:80"}, cause: trace.Clear,
	},
	"a pod on another node": {
		to: "web:80", near: trace.Clear, tunnel: toNode2, far: map[string]trace.Cause{"node-2": trace.Clear},
		ran: []string{nearToWeb, farAtWeb}, cause: trace.Clear, says: []string{"On node-1:", "On node-2:"},
	},
	"denied at the far end": {
		to: "web:80 --udp", near: trace.Clear, tunnel: toNode2, far: map[string]trace.Cause{"node-2": trace.Denied},
		ran: []string{nearToWeb + " --udp", farAtWeb + " --udp"}, cause: trace.Denied, says: []string{"denied, says node-2"},
	},
	"no route, since the far port is inactive": {
		to: "web:80", near: trace.NoRoute, far: map[string]trace.Cause{"node-2": trace.InactivePort},
		ran: []string{nearToWeb, farAtWeb}, cause: trace.InactivePort,
	},
	"the far end cannot run": {
		to: "web:80", near: trace.Clear, tunnel: toNode2,
		ran: []string{nearToWeb, farAtWeb}, cause: trace.Unknown, says: []string{"on node-2 is unknown: no config"},
	},
	"the source's port is inactive": {
		to: "web:80", near: trace.InactivePort,
		ran: []string{nearToWeb}, cause: trace.InactivePort,
	},
	"the family that both have, and no port": {
		to: "dual", near: trace.Unknown, tunnel: toNode2, far: map[string]trace.Cause{"node-2": trace.Unknown},
		ran: []string{"node-1: demo/client 10.0.0.6", "node-2: 10.0.0.1:4000 demo/dual"}, cause: trace.Unknown,
	},
	"a pod's address": {
		to: "10.0.0.2:80", near: trace.NoRoute, far: map[string]trace.Cause{"node-2": trace.NoControlNode},
		ran: []string{nearToWeb, farAtWeb}, cause: trace.NoControlNode,
	},
	"an address whose pod the user may not list": {
		to: "10.0.0.2:80", forbids: "list pods", near: trace.Clear, tunnel: toNode2, far: map[string]trace.Cause{"node-2": trace.Clear},
		ran: []string{nearToWeb, "node-2: 10.0.0.1:4000 10.0.0.2:80"}, cause: trace.Clear,
	},
	"an address behind a gateway": {
		to: "[2001:db8::1]:443", near: trace.Clear, tunnel: "203.0.113.1",
		ran: []string{"node-1: demo/client [2001:db8::1]:443"}, cause: trace.Unknown, says: []string{"on 203.0.113.1 is unknown"},
	},
	"an IPv6 address with no port": {
		to: "2001:db8::1", near: trace.NoRoute,
		ran: []string{"node-1: demo/client 2001:db8::1"}, cause: trace.NoRoute,
	},
	"a Service's second backend on that node has the flow": {
		to: "shop", near: trace.Clear, tunnel: toNode2, far: map[string]trace.Cause{"demo/web": trace.Unknown, "demo/web-2": trace.Denied},
		ran: []string{nearToShop, "node-2" + farAtShop + "web", "node-2" + farAtShop + "web-2"}, cause: trace.Denied,
		says: []string{"demo/shop has ready backends: demo/web-3, demo/web, demo/web-2"},
	},
	"a Service's address, and a vRouter with another address than its node": {
		to: "10.96.0.1:80", near: trace.Clear, tunnel: "203.0.113.1", far: map[string]trace.Cause{"demo/web-3": trace.Unknown, "demo/web": trace.Clear},
		ran: []string{nearToShop, "node-3" + farAtShop + "web-3", "node-2" + farAtShop + "web"}, cause: trace.Clear,
	},
	"a Service's first node did not get the probe, and its second did": {
		to: "shop", near: trace.Clear, tunnel: "203.0.113.1", far: map[string]trace.Cause{"node-3": trace.Dropped, "node-2": trace.Clear},
		ran: []string{nearToShop, "node-3" + farAtShop + "web-3", "node-2" + farAtShop + "web"}, cause: trace.Clear,
	},
	"no node of a Service got the probe": {
		to: "shop", near: trace.Clear, tunnel: "203.0.113.1", far: map[string]trace.Cause{"node-3": trace.Dropped, "node-2": trace.Dropped},
		ran: []string{nearToShop, "node-3" + farAtShop + "web-3", "node-2" + farAtShop + "web"}, cause: trace.Dropped,
	},
	"one node of a Service did not get the probe, and the other cannot tell": {
		to: "shop", near: trace.Clear, tunnel: "203.0.113.1", far: map[string]trace.Cause{"node-2": trace.Dropped},
		ran: []string{nearToShop, "node-3" + farAtShop + "web-3", "node-2" + farAtShop + "web"}, cause: trace.Unknown,
	},
	"a Service with more backends than are asked": {
		to: "wide", near: trace.Clear, tunnel: "203.0.113.1", far: map[string]trace.Cause{"node-2": trace.Dropped, "node-3": trace.Unknown},
		ran: append(slices.Repeat([]string{"node-3: 10.0.0.1:4000 10.96.0.7:80 --backend demo/web-3"}, 7),
			"node-1: demo/client 10.96.0.7:80 --service", "node-2: 10.0.0.1:4000 10.96.0.7:80 --backend demo/web"),
		cause: trace.Unknown,
	},
	"a Service whose backend on the same node Contrail lacks": {
		to: "local", near: trace.NoBackends,
		ran: []string{"node-1: demo/client 10.96.0.5:80 --service"}, cause: trace.NoBackends, says: []string{"but none in Contrail"},
	},
	"a Service whose backends are on the host network": {
		to: "exporter", near: trace.NoBackends,
		ran: []string{"node-1: demo/client 10.96.0.6:80 --service"}, cause: trace.NoBackends, says: []string{"host_network_service"},
	},
	"such a Service, which Contrail serves in another way": {
		to: "exporter", near: trace.Clear,
		ran: []string{"node-1: demo/client 10.96.0.6:80 --service"}, cause: trace.Clear, says: []string{"clear, says node-1"},
	},
	"a Service's short name in DNS": {
		to: "shop.demo.svc", near: trace.Clear,
		ran: []string{nearToShop}, cause: trace.Clear,
	},
	"a Service's full name in DNS": {
		to: "shop.demo.svc.cluster.local.:80", near: trace.Clear,
		ran: []string{nearToShop}, cause: trace.Clear,
	},
	"a Service whose backend is on the same node": {
		to: "svc/shop:80", near: trace.Clear,
		ran: []string{nearToShop}, cause: trace.Clear,
	},
	"a Service whose backends Contrail lacks": {
		to: "shop", near: trace.NoBackends, far: map[string]trace.Cause{"node-2": trace.Unknown, "node-3": trace.Unknown},
		ran:   []string{nearToShop, "node-3" + farAtShop + "web-3", "node-2" + farAtShop + "web", "node-2" + farAtShop + "web-2"},
		cause: trace.NoBackends, says: []string{"ready backends in Kubernetes, but none in Contrail", "kube-manager"},
	},
	"a Service whose backend has no route back": {
		to: "shop", near: trace.Clear, tunnel: "198.18.0.3", far: map[string]trace.Cause{"node-3": trace.NoRoute},
		ran: []string{nearToShop, "node-3" + farAtShop + "web-3"}, cause: trace.NoRoute, says: []string{"no-route, says node-3"},
	},
	"a Service whose backends the user may not see": {
		to: "shop", forbids: "get endpoints", near: trace.Clear, tunnel: toNode2,
		ran: []string{nearToShop}, cause: trace.Unknown, says: []string{"you lack the right to get endpoints"},
	},
	"a Service with no pods": {
		to: "empty", near: trace.NoBackends,
		ran: []string{"node-1: demo/client 10.96.0.2:80 --service"}, cause: trace.NoBackends, says: []string{"no pod is behind demo/empty", "selector"},
	},
	"a Service with no ready pod": {
		to: "unready", near: trace.NoBackends,
		ran: []string{"node-1: demo/client 10.96.0.3:80 --service"}, cause: trace.NoBackends, says: []string{"1 that are not ready"},
	},
	"a Service's port that no pod has": {
		to: "dns:53 --udp", near: trace.Clear,
		ran: []string{"node-1: demo/client 10.96.0.4:53 --service --udp"}, cause: trace.NoBackends, says: []string{"target port"},
	},
}

func putTraceObjects(f *fixture) {
	backends := []*corev1.Pod{pod("demo/web-3", 3, "10.0.0.4"), pod("demo/web", 2, "10.0.0.2"), pod("demo/web-2", 2, "10.0.0.3")}
	dns := service("demo/dns", "10.96.0.4")
	dns.Spec.Ports = append(dns.Spec.Ports, corev1.ServicePort{Name: "dns", Port: 53, Protocol: corev1.ProtocolUDP})
	external := service("demo/external", "")
	external.Spec.Type = corev1.ServiceTypeExternalName
	f.Put(pod("demo/client", 1, "10.0.0.1"), pod("demo/neighbour", 1, "10.0.0.5"), pod("demo/dual", 2, "fd00::6", "10.0.0.6"), pod("demo/starting", 2),
		backends[0], backends[1], backends[2], service("demo/shop", "10.96.0.1"), endpoints("demo/shop", backends, nil),
		service("demo/empty", "10.96.0.2"), service("demo/unready", "10.96.0.3"), endpoints("demo/unready", nil, backends[:1]),
		dns, endpoints("demo/dns", backends, nil), service("demo/headless", corev1.ClusterIPNone), external)

	onHost := pod("demo/on-host", 2, toNode2)
	onHost.Spec.HostNetwork = true
	many := []*corev1.Pod{backends[1]}
	for i := range 8 {
		many = append(many, pod("demo/web-3", 3, fmt.Sprint("10.0.1.", i)))
	}
	f.Put(service("demo/local", "10.96.0.5"), endpoints("demo/local", []*corev1.Pod{pod("demo/neighbour", 1, "10.0.0.5")}, nil),
		onHost, service("demo/exporter", "10.96.0.6"), endpoints("demo/exporter", []*corev1.Pod{onHost}, nil),
		service("demo/wide", "10.96.0.7"), endpoints("demo/wide", many, nil))
}

func (c traceCase) run(_ context.Context, p standin.Process) int {
	report := trace.Report{Cause: c.far[p.Node]}
	if i := slices.Index(p.Args, "--backend"); i >= 0 {
		report.Cause = cmp.Or(c.far[p.Args[i+1]], report.Cause)
	}
	if p.Args[2] == "demo/client" {
		report.Cause = c.near
		report.Tunnel, _ = netip.ParseAddr(c.tunnel) // or none
		if c.near != trace.InactivePort {
			report.Source, report.Destination = "10.0.0.1:4000", p.Args[3]
		}
	}
	if report.Cause == "" {
		fmt.Fprintln(p.Stdout, `{"error": "no config"}`)
		return 1
	}
	report.SawFlow = report.Cause == trace.Clear || report.Cause == trace.Denied // Dropped stands for a probe that did not arrive
	report.Steps = []trace.Step{{Step: "port", Status: trace.OK, Detail: "active\x1b[2J"}}
	report.Summary = fmt.Sprintf("%s, says %s", report.Cause, p.Node)
	return answer(p, report)
}

func TestTraceAsksBothEndsAndAddsWhatKubernetesKnows(t *testing.T) {
	t.Parallel()
	for name, c := range traceCases {
		t.Run(name, func(t *testing.T) {
			isolated(t, func() {
				f := newCluster(t, 3, standin.Options{Run: c.run, Forbids: func(r standin.Request) bool {
					return r.Verb+" "+r.Resource == c.forbids && r.Namespace != "kube-system"
				}})
				putTraceObjects(f)
				status := 1
				if c.cause == trace.Clear {
					status = 0
				}
				testbed.AssertSame(t, "the cause", c.cause, decode[trace.Report](t, f.run(status, "trace --json client "+c.to).Stdout).Cause)
				var ran []string
				for _, line := range c.ran {
					ran = append(ran, strings.Replace(line, ": ", ": trace ", 1)+" --json")
				}
				f.assertRan(ran...)
				f.says(status, "trace client "+c.to, c.says...)
			})
		})
	}
}

func TestTraceRefusesADestinationThatNoPacketCouldHave(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 3, standin.Options{})
		putTraceObjects(f)
		for to, reason := range map[string]string{
			"shop:81":       "has no port 81/TCP, only 80/TCP",
			"shop:80 --udp": "has no port 80/UDP",
			"dns":           "has the ports 80/TCP, 53/UDP; add :PORT",
			"nobody:80":     "demo/nobody does not exist; name a pod, svc/NAME or an address",
			"headless:80":   "is headless",
			"external:80":   "ExternalName",
			"starting:80":   "pod demo/starting has no address yet",
		} {
			f.says(1, "trace client "+to, reason)
		}
		f.assertRan()
	})
}

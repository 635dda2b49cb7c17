// Package selftest is kubectl opencontrail test. It starts pods from the DaemonSet's image, has
// them probe each other, and removes them.
package selftest

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
	"github.com/opencontrail/cni/kubectl/internal/tracer"
)

// Options are a run's settings, and where it tells of its progress.
type Options struct {
	Namespace string        // by default the DaemonSet's
	Nodes     []string      // by default, two are chosen
	HostPort  uint16        // by default a random one
	Wait      time.Duration // how long a path may take to work

	Note  func(format string, args ...any)
	Ended func(Check)
}

// run is one test of the cluster. With one node, near and far are the same.
type run struct {
	Options
	cluster   *cluster.Cluster
	objects   *objects
	prober    prober
	near, far node

	client, secondClient *corev1.Pod // on near
	server, guarded      *corev1.Pod // on far
	service              *corev1.Service
	noService            error
}

// Run makes the checks. An error means that it did not get as far as making anything in the cluster.
// Whatever it has made it removes, also when ctx ends.
func Run(ctx context.Context, c *cluster.Cluster, options Options) (Report, error) {
	options.Namespace = cmp.Or(options.Namespace, c.DaemonSet.Namespace)
	if err := checkRights(ctx, c, options.Namespace); err != nil {
		return Report{}, err
	}
	nodes, err := chooseNodes(ctx, c, options.Nodes, options.Note)
	if err != nil {
		return Report{}, err
	}
	r := &run{Options: options, cluster: c, near: nodes[0], far: nodes[len(nodes)-1]}
	r.prober = prober{run: execProbe(c), wait: options.Wait, note: options.Note}
	r.objects, err = newObjects(ctx, c, options.Namespace)
	if err != nil {
		return Report{}, err
	}

	report := Report{Namespace: options.Namespace}
	for _, n := range nodes {
		report.Nodes = append(report.Nodes, n.Name)
	}
	record := func(check Check) {
		report.Checks = append(report.Checks, check)
		options.Ended(check)
	}
	leased, stopRenewing := r.objects.keepLease(ctx)
	r.makeChecks(leased, record)
	stopRenewing()
	options.Note("removing what the test has made")
	record(r.cleanUp(context.WithoutCancel(ctx)).named("clean up"))
	return report, nil
}

func (r *run) makeChecks(ctx context.Context, record func(Check)) {
	checks := []struct {
		name string
		make func(context.Context) finding
	}{
		{"pods start", r.startPods},
		{"gateway", r.checkGateways},
		{"pod to pod", r.checkPodToPod},
		{"full-size datagram", r.checkDatagram},
		{"node to pod", r.checkNodeToPod},
		{"Service", r.checkService},
		{"DNS", r.checkDNS},
		{"host port", r.checkHostPort},
		{"reused address", r.checkReuse},
		{"NetworkPolicy", r.checkPolicy},
	}
	for i, check := range checks {
		if i > 0 && r.client == nil {
			record(unseen("not checked, since the pods did not start").named(check.name))
			continue
		}
		found := check.make(ctx)
		result := found.named(check.name)
		if found.toTrace != nil && ctx.Err() == nil {
			result.Trace = r.trace(ctx, *found.toTrace)
		}
		if ctx.Err() != nil {
			record(unseen("cut short: %v", context.Cause(ctx)).named(check.name))
			return
		}
		record(result)
	}
}

// trace runs at once, while the flows of the failure are still there.
func (r *run) trace(ctx context.Context, w tracePath) *Trace {
	result := &Trace{From: cluster.NameOf(w.from), To: w.to.Address.String()}
	if w.to.Port != 0 {
		result.To = fmt.Sprintf("%s port %d", w.to.Address, w.to.Port)
	}
	report, err := tracer.Trace(ctx, r.cluster, w.from, w.to)
	if err != nil {
		result.Error = err.Error()
	} else {
		result.Report = &report
	}
	return result
}

// startPods makes the Service before its pods. kube-manager ignores the Endpoints of a Service that it has not
// seen yet, and in this order they change once more after it has seen the Service.
func (r *run) startPods(ctx context.Context) finding {
	r.service, r.noService = r.objects.createService(ctx, "server")
	r.Note("starting 4 pods, named %s-*, in namespace %s", r.objects.name, r.Namespace)
	pods, err := r.start(ctx,
		r.objects.pod("client", r.near), r.objects.pod("second-client", r.near),
		r.objects.pod("server", r.far), r.objects.pod("guarded", r.far))
	if err != nil {
		return notStarted(err)
	}
	r.client, r.secondClient, r.server, r.guarded = pods[0], pods[1], pods[2], pods[3]
	return ok("4 pods run %s", r.onNodes())
}

func (r *run) cleanUp(ctx context.Context) finding {
	if err := r.objects.removeAll(ctx); err != nil {
		return failed("%v; the cluster goes on removing what has the label %s", err, r.objects.selector())
	}
	return ok("nothing of this run is left")
}

func (r *run) hasTwoNodes() bool { return r.near.Name != r.far.Name }

func (r *run) onNodes() string {
	if r.hasTwoNodes() {
		return fmt.Sprintf("on %s and %s", r.near.Name, r.far.Name)
	}
	return "on " + r.near.Name
}

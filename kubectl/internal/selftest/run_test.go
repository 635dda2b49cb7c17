package selftest

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
	"github.com/opencontrail/cni/internal/trace"
	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// instantPods run as soon as they are made, with the next of the addresses.
type instantPods struct {
	coreclient.PodInterface
	addresses []string
	pods      map[string]*corev1.Pod
	nodes     []string // of each that was made
	refusal   string   // the kubelet's reason, if it takes no pod
}

func (p *instantPods) Create(_ context.Context, pod *corev1.Pod, _ metav1.CreateOptions) (*corev1.Pod, error) {
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: p.addresses[len(p.nodes)]}
	if p.refusal != "" {
		pod.Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: p.refusal}
	}
	p.pods[pod.Name] = pod
	p.nodes = append(p.nodes, pod.Spec.NodeName)
	return pod, nil
}

func (p *instantPods) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.Pod, error) {
	if pod := p.pods[name]; pod != nil {
		return pod, nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource("pods"), name)
}

func (p *instantPods) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	delete(p.pods, name)
	return nil
}

// newRun is a run on two nodes whose client and server have started.
func newRun(p prober, addresses ...string) (*run, *instantPods) {
	pods := &instantPods{addresses: addresses, pods: map[string]*corev1.Pod{}}
	r := &run{prober: p, near: node{Name: "near"}, far: node{Name: "far", address: netip.MustParseAddr("192.0.2.2")}}
	r.objects = &objects{cluster: &cluster.Cluster{DaemonSet: &appsv1.DaemonSet{}}, name: "test", pods: pods}
	r.client = r.objects.pod("client", r.near)
	r.server = r.objects.pod("server", r.far)
	return r, pods
}

func TestReuseIsOKOnlyForAnAddressThatCameBack(t *testing.T) {
	for name, c := range map[string]struct {
		addresses, nodes []string
		status           trace.Status
		says             string
	}{
		"at once": {[]string{"10.0.0.1", "10.0.0.1"}, []string{"far", "near"}, trace.OK, "10.0.0.1"},
		"late":    {[]string{"10.0.0.1", "10.0.0.2", "10.0.0.2"}, []string{"far", "near", "far"}, trace.OK, "10.0.0.2"},
		"never":   {[]string{"10.0.0.1", "10.0.0.2", "10.0.0.3", "10.0.0.4"}, []string{"far", "near", "far", "near"}, trace.Unseen, "none of 3"},
	} {
		t.Run(name, func(t *testing.T) {
			r, pods := newRun(network(func(probe) protocol.Outcome { return protocol.Passed }), c.addresses...)
			assertFinding(t, r.checkReuse(t.Context()), c.status, c.says)
			if diff := cmp.Diff(c.nodes, pods.nodes); diff != "" {
				t.Errorf("the pods' nodes: %s", diff)
			}
		})
	}
}

func TestReuseFailsThoughTheSecondConnectionWouldWork(t *testing.T) {
	lost := false
	r, _ := newRun(network(func(p probe) protocol.Outcome {
		if !lost && p.from.pod == "test-server" && slices.Contains(p.args, "test-reuse-1") {
			lost = true
			return protocol.Blocked
		}
		return protocol.Passed
	}), "10.0.0.1", "10.0.0.1")
	assertFinding(t, r.checkReuse(t.Context()), trace.Failed, "the first connection to the next pod with 10.0.0.1 is lost: from the server on far")
}

func TestHostPortIsNotTakenFromAProgramThatListens(t *testing.T) {
	r, pods := newRun(network(func(probe) protocol.Outcome { return protocol.Failed }), "10.0.0.1")
	r.HostPort = 22
	assertFinding(t, r.checkHostPort(t.Context()), trace.Unseen, "192.0.2.2:22 is in use")
	if len(pods.nodes) > 0 {
		t.Error("a pod was made")
	}
}

// closedHostPort is a network in which only a pod's own loopback answers.
func closedHostPort() prober {
	closed := network(func(p probe) protocol.Outcome {
		if p.from.pod == "test-host-port" {
			return protocol.Passed
		}
		return protocol.Blocked
	})
	closed.wait = 0
	return closed
}

func TestHostPortTakesOnlyTheAddressThatWasChecked(t *testing.T) {
	r, pods := newRun(closedHostPort(), "10.0.0.1")
	assertFinding(t, r.checkHostPort(t.Context()), trace.Failed, "firewalls")
	if got := pods.pods["test-host-port"].Spec.Containers[0].Ports[0].HostIP; got != "192.0.2.2" {
		t.Errorf("the hostIP is %q", got)
	}
}

func TestAFullNodeSaysNothingOfTheNetwork(t *testing.T) {
	r, pods := newRun(closedHostPort(), "10.0.0.1", "10.0.0.2")
	pods.refusal = "OutOfpods"
	assertFinding(t, r.checkHostPort(t.Context()), trace.Unseen, "--node")
	pods.refusal = "Evicted"
	assertFinding(t, r.checkHostPort(t.Context()), trace.Failed, "Evicted")
}

func TestHostPortNamesTheLimitOfCRIO(t *testing.T) {
	r, _ := newRun(closedHostPort(), "10.0.0.1")
	r.far.runtime = "cri-o://1.34.0"
	assertFinding(t, r.checkHostPort(t.Context()), trace.Failed, "serve only the node")
}

// recordedJobs keeps what is done to Jobs.
type recordedJobs struct {
	batchclient.JobInterface
	listed  []batchv1.Job
	patches chan string
	deleted []string
}

func (j *recordedJobs) List(context.Context, metav1.ListOptions) (*batchv1.JobList, error) {
	return &batchv1.JobList{Items: j.listed}, nil
}

func (j *recordedJobs) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	j.deleted = append(j.deleted, name+" "+string(*options.PropagationPolicy))
	return nil
}

// Patch finds the Job gone once the channel is full.
func (j *recordedJobs) Patch(_ context.Context, name string, _ types.PatchType, data []byte, _ metav1.PatchOptions, _ ...string) (*batchv1.Job, error) {
	select {
	case j.patches <- string(data):
		return &batchv1.Job{}, nil
	default:
		return nil, apierrors.NewNotFound(batchv1.Resource("jobs"), name)
	}
}

func TestLeaseStaysAMinuteAheadAndItsLossEndsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		jobs := &recordedJobs{patches: make(chan string, 3)}
		leased, stop := (&objects{jobs: jobs, began: time.Now()}).keepLease(t.Context())
		defer stop()
		time.Sleep(time.Hour)
		for _, seconds := range []string{"60", "70", "80"} {
			if got := <-jobs.patches; got != `{"spec": {"activeDeadlineSeconds": `+seconds+`}}` {
				t.Errorf("got the patch %s, want %s seconds", got, seconds)
			}
		}
		assertFinding(t, unseen("%v", context.Cause(leased)), trace.Unseen, "the test's Job is gone")
	})
}

func TestNextRunRemovesOnlyWhatHasExpired(t *testing.T) {
	killed := batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "killed"}}
	killed.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue}}
	jobs := &recordedJobs{listed: []batchv1.Job{{ObjectMeta: metav1.ObjectMeta{Name: "running"}}, killed}}
	if err := (&objects{jobs: jobs}).removeExpired(t.Context()); err != nil || !slices.Equal(jobs.deleted, []string{"killed Background"}) {
		t.Errorf("deleted %q, with the error %v", jobs.deleted, err)
	}
}

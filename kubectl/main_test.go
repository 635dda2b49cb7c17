package main

// These tests run the real binary against a stand-in API, each in namespaces of its own.
// In realnode_test.go the node's program is real too. Elsewhere a function answers for it,
// in the types that the program prints.

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/opencontrail/cni/internal/terminal"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/confine"
	"github.com/opencontrail/cni/test/testbed"
)

// binary is built by TestMain. It is under the race detector if the tests are.
var binary string

func TestMain(m *testing.M) {
	checkout, err := confine.Checkout()
	if err != nil {
		confine.Exit(err)
	}
	binary = filepath.Join(checkout, ".cache", "kubectl", "kubectl-opencontrail")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w -X main.version=v7.8.9")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		binary += "-race"
		build.Args = append(build.Args, "-race")
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	build.Args = append(build.Args, "-o", binary)
	if !testbed.InNode() {
		if out, err := build.CombinedOutput(); err != nil {
			confine.Exit(fmt.Errorf("go build: %w\n%s", err, out))
		}
	}
	m.Run()
}

// isolated runs a parallel test in namespaces of its own.
func isolated(t *testing.T, body func()) {
	t.Helper()
	t.Parallel()
	testbed.Isolate(t, body)
}

// onBothProtocols is isolated, once for a WebSocket and once for SPDY.
func onBothProtocols(t *testing.T, body func(t *testing.T, onlySPDY bool)) {
	t.Helper()
	eachProtocol(t, func(t *testing.T, onlySPDY bool) { testbed.Isolate(t, func() { body(t, onlySPDY) }) })
}

// eachProtocol runs a parallel subtest for each, which has to enter its namespaces itself.
func eachProtocol(t *testing.T, body func(t *testing.T, onlySPDY bool)) {
	t.Helper()
	t.Parallel()
	for name, onlySPDY := range map[string]bool{"WebSocket": false, "SPDY": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			body(t, onlySPDY)
		})
	}
}

// fixture is a cluster with the DaemonSet in kube-system, and a user whose context has the namespace demo.
type fixture struct {
	*standin.API
	t          *testing.T
	set        *appsv1.DaemonSet
	kubeconfig string

	mutex sync.Mutex
	ran   []string
}

func newCluster(t *testing.T, nodes int, options standin.Options) *fixture {
	t.Helper()
	f := newEmptyCluster(t, options)
	var err error
	f.set, err = f.Install("kube-system", nodes)
	testbed.Must(t, err)
	return f
}

func newEmptyCluster(t *testing.T, options standin.Options) *fixture {
	t.Helper()
	f := &fixture{t: t, kubeconfig: filepath.Join(t.TempDir(), "config")}
	run := options.Run
	options.Run = func(ctx context.Context, p standin.Process) int {
		if p.Container != "monitor" || p.Args[0] != "opencontrail" {
			t.Errorf("%q is run in the container %s", p.Args, p.Container)
		}
		f.mutex.Lock()
		f.ran = append(f.ran, p.Node+": "+strings.Join(p.Args[1:], " "))
		f.mutex.Unlock()
		return run(ctx, p)
	}
	f.API = standin.Start(options)
	t.Cleanup(f.Close)
	testbed.Must(t, f.WriteKubeconfig(f.kubeconfig, "demo", "shop"))
	return f
}

func (f *fixture) command(args string) *exec.Cmd {
	cmd := testbed.Command(binary, strings.Fields(args)...)
	cmd.Env = []string{"KUBECONFIG=" + f.kubeconfig, "GORACE=halt_on_error=1 atexit_sleep_ms=0"}
	return cmd
}

// run ends the test unless the command has this exit status, and fails it if a terminal would act on the output.
func (f *fixture) run(status int, args string) testbed.Outcome {
	f.t.Helper()
	out := testbed.MustExecute(f.t, f.command(args))
	out.AssertStatus(f.t, status)
	if text := strings.ReplaceAll(out.Output(), "\n", ""); terminal.Escape(text) != text {
		f.t.Errorf("%s prints a control character: %q", args, text)
	}
	return out
}

// says is run, and demands each of the texts on stdout or stderr.
func (f *fixture) says(status int, args string, texts ...string) {
	f.t.Helper()
	testbed.AssertSays(f.t, f.run(status, args).Output(), texts...)
}

// assertRan compares what the nodes have run since the last call, in any order.
func (f *fixture) assertRan(want ...string) {
	f.t.Helper()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	testbed.AssertSame(f.t, "what the nodes ran", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(f.ran)))
	f.ran = nil
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in: %s", err, text)
	}
	return value
}

// answer prints a report as the node's program does with --json, and returns its exit status.
func answer(p standin.Process, report interface{ Sound() bool }) int {
	terminal.PrintJSON(p.Stdout, report)
	if report.Sound() {
		return 0
	}
	return 1
}

// cells lists the words of each line.
func cells(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func meta(name string) metav1.ObjectMeta {
	namespace, name, _ := strings.Cut(name, "/")
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-of-" + name)}
}

// pod is a running pod, with namespace/name.
func pod(name string, node int, addresses ...string) *corev1.Pod {
	p := &corev1.Pod{ObjectMeta: meta(name), Spec: corev1.PodSpec{NodeName: standin.NodeName(node)}}
	p.Status.Phase = corev1.PodRunning
	for _, address := range addresses {
		p.Status.PodIP = addresses[0]
		p.Status.PodIPs = append(p.Status.PodIPs, corev1.PodIP{IP: address})
	}
	return p
}

// service has the one port 80/TCP.
func service(name, address string) *corev1.Service {
	ports := []corev1.ServicePort{{Name: "http", Port: 80, Protocol: corev1.ProtocolTCP}}
	return &corev1.Service{ObjectMeta: meta(name), Spec: corev1.ServiceSpec{ClusterIP: address, Ports: ports}}
}

// endpoints puts pods behind a Service's port "http".
//
//nolint:staticcheck // kube-manager reads these
func endpoints(name string, ready, unready []*corev1.Pod) *corev1.Endpoints {
	addressesOf := func(pods []*corev1.Pod) (addresses []corev1.EndpointAddress) {
		for _, p := range pods {
			target := &corev1.ObjectReference{Kind: "Pod", Namespace: p.Namespace, Name: p.Name}
			addresses = append(addresses, corev1.EndpointAddress{IP: p.Status.PodIP, NodeName: &p.Spec.NodeName, TargetRef: target})
		}
		return addresses
	}
	subset := corev1.EndpointSubset{Addresses: addressesOf(ready), NotReadyAddresses: addressesOf(unready), Ports: []corev1.EndpointPort{{Name: "http", Port: 8080}}}
	return &corev1.Endpoints{ObjectMeta: meta(name), Subsets: []corev1.EndpointSubset{subset}}
}

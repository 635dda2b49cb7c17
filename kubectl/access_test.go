package main

import (
	"context"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

// everyCommand has a line for each command that asks a node about demo/web, or about nothing.
var everyCommand = []string{"status", "doctor", "doctor web", "flows", "flows web", "trace web 192.0.2.1", "bundle /tmp/bundle.tar.gz"}

func TestUsageErrorsExitWith2AndAskNoNode(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{})
		for args, mistake := range map[string]string{
			"heal":                   `"heal"`,
			"status web":             `"web"`,
			"status --jsno":          "--jsno",
			"status --timeout 0":     "--timeout",
			"doctor a b":             "at most 1",
			"doctor a/b/c":           `"a/b/c" names no pod`,
			"doctor demo/../x":       "names no pod",
			"doctor svc/":            "names no pod",
			"doctor -- --uid":        "names no pod",
			"doctor web --node n":    "not both",
			"flows --limit -1":       "--limit",
			"trace web":              "2 arg",
			"trace svc/web db":       "one of its pods",
			"trace web db:http":      "1 to 65535",
			"trace web db:0":         "1 to 65535",
			"trace web db:65536":     "1 to 65535",
			"trace web 127.0.0.1:80": "no address that vRouter routes",
			"trace web A/b:80":       "names no pod",
			"bundle -":               "name a file",
		} {
			out := f.run(2, args)
			testbed.AssertSays(t, out.Stderr, mistake, "--help")
			testbed.AssertSame(t, "the stdout of "+args, "", out.Stdout)
		}
		f.assertRan()
		f.says(0, "--help", "kubectl opencontrail [command]", "status", "doctor", "flows", "trace", "bundle", "--context", "Exit status")
		f.says(0, "--version", "kubectl-opencontrail v7.8.9")
	})
}

func TestTheUsualKubeconfigFlagsWork(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 2, standin.Options{Run: soundDoctor})
		f.Put(pod("demo/web", 1), pod("shop/web", 2))
		f.run(0, "doctor web")
		f.assertRan("node-1: doctor demo/web --uid uid-of-web --json")
		for _, args := range []string{"doctor web -n shop", "--namespace shop doctor web", "doctor web --context shop"} {
			f.run(0, args)
			f.assertRan("node-2: doctor shop/web --uid uid-of-web --json")
		}
		out := f.run(1, "status --token wrong-secret").Output()
		testbed.AssertSays(t, out, "does not accept your credentials")
		if strings.Contains(out, "wrong-secret") {
			t.Errorf("the token is printed: %s", out)
		}
		f.says(1, "status --context other", "kubeconfig", "context: other")
		f.says(1, "status --kubeconfig /tmp/absent", "/tmp/absent")

		moved := f.kubeconfig + "-moved"
		testbed.Must(t, os.Rename(f.kubeconfig, moved))
		f.says(1, "status", "no cluster is chosen", "--kubeconfig")
		f.run(0, "doctor web --kubeconfig "+moved)
	})
}

func TestTheDaemonSetIsFoundInAnyNamespace(t *testing.T) {
	isolated(t, func() {
		f := newEmptyCluster(t, standin.Options{Run: soundStatus})
		for _, args := range everyCommand {
			f.says(1, args, "the cluster has no DaemonSet opencontrail-cni")
		}
		testbed.AssertSays(t, decode[struct{ Error string }](t, f.run(1, "status --json").Stdout).Error, "no DaemonSet")

		_, err := f.Install("network", 0)
		testbed.Must(t, err)
		f.says(1, "status", "network/opencontrail-cni has a pod on no node", "workersOnly")
		_, err = f.Install("network", 1)
		testbed.Must(t, err)
		f.says(0, "status", "1 ok")

		_, err = f.Install("other", 2)
		testbed.Must(t, err)
		f.says(1, "status", "in each of network, other", "--daemonset-namespace")
		f.says(0, "status --daemonset-namespace other", "2 ok")
		f.says(1, "status --daemonset-namespace third", "namespace third has no DaemonSet")
	})
}

func TestAUserWithNoRightAcrossTheClusterGetsBy(t *testing.T) {
	isolated(t, func() {
		f := newEmptyCluster(t, standin.Options{Run: soundStatus, Forbids: func(r standin.Request) bool { return r.Namespace == "" }})
		_, err := f.Install("network", 3)
		testbed.Must(t, err)
		f.says(1, "status", "may not list daemonsets in all namespaces", "not in namespace kube-system", "--daemonset-namespace")
		f.says(0, "status --daemonset-namespace network", "3 ok")
		f.says(0, "status -n network", "3 ok")

		set, err := f.Install("kube-system", 2)
		testbed.Must(t, err)
		f.says(0, "status", "2 ok")

		set = set.DeepCopy()
		set.Status.DesiredNumberScheduled = 3
		f.Put(set)
		f.says(1, "status", "lack their pod of the DaemonSet: 1", "list nodes", "2 ok, 1 failed")
	})
}

func TestAMissingRightIsNamedOnce(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		var missing atomic.Value
		f := newCluster(t, 3, standin.Options{OnlySPDY: onlySPDY, Run: soundDoctor, Forbids: func(r standin.Request) bool {
			return r.Verb+" "+r.Resource == missing.Load()
		}})
		f.Put(pod("demo/web", 1), service("demo/shop", "10.96.0.1"))
		for right, commands := range map[string][]string{
			"create pods/exec in namespace kube-system": everyCommand,
			"list pods in namespace kube-system":        everyCommand,
			"get pods in namespace demo":                {"doctor web", "flows web", "trace web 192.0.2.1"},
			"get services in namespace demo":            {"doctor shop", "flows svc/shop", "trace web shop"},
			"get endpoints in namespace demo":           {"doctor shop", "flows shop"},
		} {
			request, _, _ := strings.Cut(right, " in ")
			missing.Store(request)
			for _, args := range commands {
				if out := f.run(1, args).Output(); strings.Count(out, "you lack the right to "+right) != 1 {
					t.Errorf("%s without the right to %s says: %s", args, right, out)
				}
			}
		}
		f.assertRan()
	})
}

func TestANodeThatCannotRunCommandsIsCalledThat(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{})
		f.Put(pod("demo/web", 1))
		for reason, change := range map[string]func(*corev1.Pod){
			"monitor.enabled": func(p *corev1.Pod) { p.Spec.Containers = p.Spec.Containers[:1] },
			"the monitor does not run there (ImagePullBackOff)": func(p *corev1.Pod) {
				p.Status.ContainerStatuses[1].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
			},
			"it has no pod of the DaemonSet": func(p *corev1.Pod) { p.OwnerReferences = nil }, // it only has the label
		} {
			changed := standin.PodOn(f.set, 1)
			change(changed)
			f.Put(changed)
			for _, args := range everyCommand {
				f.says(1, args, "node-1", reason)
			}
		}
		f.says(1, "status --node node-9", "there is no such node")
		f.assertRan()
	})
}

func TestAPodWithoutAPortIsCalledWhatItIs(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{})
		waiting, ended, host := pod("demo/waiting", 1), pod("demo/ended", 1, "10.0.0.9"), pod("demo/host", 1, "198.18.0.1")
		waiting.Spec.NodeName = ""
		ended.Status.Phase = corev1.PodSucceeded
		host.Spec.HostNetwork = true
		f.Put(pod("demo/web", 1, "10.0.0.1"), waiting, ended, host)
		for name, what := range map[string]string{
			"absent":  "demo/absent does not exist",
			"waiting": "pod demo/waiting is not scheduled",
			"ended":   "pod demo/ended has ended (Succeeded)",
			"host":    "pod demo/host is on the host network of node-1",
		} {
			for _, args := range []string{"doctor " + name, "flows " + name, "trace " + name + " web", "trace web " + name + ":80"} {
				f.says(1, args, what)
			}
		}
		creating := pod("demo/creating", 1)
		creating.Status.Phase = corev1.PodPending
		f.Put(creating)
		for _, args := range []string{"flows creating", "trace creating web", "trace web creating:80"} {
			f.says(1, args, "pod demo/creating has no network yet", "kubectl opencontrail doctor demo/creating")
		}
		f.assertRan()
	})
}

func TestANameMeansThePodUnlessItSaysOtherwise(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{Run: soundDoctor})
		backend := []*corev1.Pod{pod("demo/backend", 1, "10.0.0.2")}
		f.Put(pod("demo/web", 1), pod("svc/web", 1), pod("shop/web", 1), backend[0],
			service("demo/web", "10.96.0.1"), endpoints("demo/web", backend, nil),
			service("demo/api", "10.96.0.2"), endpoints("demo/api", backend, nil))
		for name, meant := range map[string]string{
			"web": "demo/web", "pod/web": "demo/web", "shop/web": "shop/web", "po/shop/web": "shop/web", "pod/svc/web": "svc/web",
			"svc/web": "demo/backend", "service/demo/web -n shop": "demo/backend", "api": "demo/backend", "demo/api -n shop": "demo/backend",
		} {
			f.says(0, "doctor "+name, "for pod "+meant+":")
		}
		f.says(1, "doctor pod/api", "pod demo/api does not exist")
		f.says(1, "doctor svc/backend", "Service demo/backend does not exist")
	})
}

func TestANodesOddAnswerIsAnErrorAndIsEscaped(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		type odd struct {
			stdout, stderr string
			status         int
		}
		var now atomic.Pointer[odd]
		f := newCluster(t, 1, standin.Options{OnlySPDY: onlySPDY, Run: func(_ context.Context, p standin.Process) int {
			_, _ = io.WriteString(p.Stderr, now.Load().stderr)
			_, _ = io.WriteString(p.Stdout, now.Load().stdout)
			return now.Load().status
		}})
		f.Put(pod("demo/web", 1))
		for said, answer := range map[string]odd{
			`no config\u001b[2J`:             {`{"error": "no config\u001b[2J"}`, "", 1},
			`status 2: panic: \u001b]0;`:     {"", "panic: \x1b]0;\n\ngoroutine 1\n", 2},
			"status 137":                     {"", "", 137},
			"its answer is empty":            {"", "", 0},
			"cannot be read":                 {`{"version": "v1`, "", 0},
			"its answer is no":               {"{}", "", 0},
			"longer than the limit of 1 MiB": {strings.Repeat(" ", 1<<20+1), "", 0},
		} {
			now.Store(&answer)
			for _, args := range []string{"status", "doctor", "trace web 192.0.2.1"} {
				f.says(1, args, "node-1", said)
			}
		}
	})
}

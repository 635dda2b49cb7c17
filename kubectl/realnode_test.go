package main

import (
	"context"
	"fmt"
	"io"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// realNode runs a real program of the node's, on the test bed.
type realNode struct {
	program string
	alive   atomic.Int32
}

func (n *realNode) run(ctx context.Context, p standin.Process) int {
	n.alive.Add(1)
	defer n.alive.Add(-1)
	cmd := exec.CommandContext(ctx, n.program, p.Args[1:]...)
	cmd.Stdout, cmd.Stderr = p.Stdout, p.Stderr
	// Unlike cmd.Stdin, a runtime does not wait for the end of stdin once the process has ended.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return -1
	}
	if p.Stdin != nil {
		go func() {
			defer stdin.Close()
			_, _ = io.Copy(stdin, p.Stdin) // an error is an end too
		}()
	}
	_ = cmd.Run() // the status tells
	return cmd.ProcessState.ExitCode()
}

// podOf is a pod of node 1 as the API server has it.
func podOf(s *testbed.Sandbox) *corev1.Pod {
	p := pod(s.Pod.Namespace+"/"+s.Pod.Name, 1, s.IPs()[0].String())
	p.UID = types.UID(s.Pod.UID)
	return p
}

func TestEveryCommandUnderstandsTheNodesRealProgram(t *testing.T) {
	eachProtocol(t, func(t *testing.T, onlySPDY bool) {
		testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
			program := &realNode{program: node.Plugin()}
			f := newCluster(t, 1, standin.Options{OnlySPDY: onlySPDY, Run: program.run})
			client, web := node.MustPod(t, "client"), node.MustPod(t, "web")
			node.MustAdd(t, client)
			node.MustAdd(t, web)
			f.Put(podOf(client), podOf(web), pod("shop/db", 2, "10.9.9.9"), service("demo/empty", "10.96.0.2"))

			testbed.AssertSays(t, cells(f.run(0, "status").Stdout)[1], "node-1", "2008 or later", " 2 0 ok")
			f.says(0, "doctor web", "On node-1, for pod demo/web", web.IPs()[0].String())
			f.says(0, "flows web --dropped", "no such flow")
			node.Sim.Agent.AddFlows(client.VMI(), contrailsim.Flow{
				Protocol: 6, Packets: 3, Source: netip.AddrPortFrom(client.IPs()[0], 40000), Destination: netip.MustParseAddrPort("10.9.9.9:5432"),
			})
			testbed.AssertSame(t, "the flow", "demo/client:40000 shop/db:5432 tcp 3 pass", cells(f.run(0, "flows client").Stdout)[1])
			f.says(0, "trace client web:80", "is clear")
			f.says(1, "trace client empty", "no backend announces it", "no ready backends in Kubernetes")
			f.says(1, "trace client shop/db:5432", "On node-1:", "On node-2:", "no route to 10.9.9.9")
			f.says(0, "flows --limit 1", "more than the 1 flows shown")

			following := f.start("flows client --follow")
			testbed.AssertSays(t, following.nextLine(), "SOURCE")
			following.interrupt()
			following.assertEnds(0)
			testbed.Eventually(t, "the node's process ends", func() bool { return program.alive.Load() == 0 })

			node.Sim.Agent.Stop()
			f.says(1, "status", "check that the vRouter agent runs")
			f.says(1, "flows", "node node-1:", "agent")
			path := filepath.Join(t.TempDir(), "b.tar.gz")
			f.says(0, "bundle "+path, "1 of 1 nodes")
			testbed.AssertSays(t, unpack(t, path)["opencontrail/nodes/node-1/findings.json"], `"status": "fail"`)
		})
	})
}

func TestDoctorGivesAnOldAgentTheUIDOfAStaticPodsMirror(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{Release: contrailsim.R41}, func(node *testbed.Node) {
		f := newCluster(t, 1, standin.Options{Run: (&realNode{program: node.Plugin()}).run})
		static, err := node.Sim.AddPod(contrailsim.Pod{Namespace: "demo", Name: "web-node-1", Static: true})
		testbed.Must(t, err)
		mirror := pod("demo/web-node-1", 1)
		mirror.UID = types.UID(static.UID)
		mirror.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: static.RuntimeUID()}
		f.Put(mirror)
		testbed.Eventually(t, "doctor finds the pod's VMI", func() bool {
			return strings.Contains(f.run(1, "doctor web-node-1").Stdout, "is VMI "+static.Interfaces[0].VMI)
		})
	})
}

func TestANodeWithAnOlderReleaseIsCalledThat(t *testing.T) {
	t.Parallel()
	released := filepath.Join(filepath.Dir(binary), "released-opencontrail")
	if !testbed.InNode() {
		source := testbed.MustExecute(t, exec.Command("../scripts/released.sh", "0de29f4")).Succeeds(t)
		build := exec.Command("go", "build", "-C", strings.TrimSpace(source), "-buildvcs=false", "-trimpath", "-o", released, "./plugins/opencontrail")
		build.Env = append(build.Environ(), "CGO_ENABLED=0")
		testbed.MustExecute(t, build).Succeeds(t)
	}
	testbed.Run(t, testbed.Options{}, func(*testbed.Node) {
		f := newCluster(t, 1, standin.Options{Run: (&realNode{program: released}).run})
		f.Put(pod("demo/web", 1))
		for _, args := range []string{"status", "flows", "trace web 192.0.2.1"} {
			out := f.run(1, args).Output()
			testbed.AssertSays(t, out, "node-1", fmt.Sprintf("an older release, which has no command %q", strings.Fields(args)[0]))
			if strings.Contains(out, "Usage") {
				t.Errorf("%s prints the node's usage: %s", args, out)
			}
		}
		testbed.AssertSays(t, testbed.MustExecute(t, f.command("doctor")).Stdout, "On node-1:", "is release 2008 or later")
		f.says(0, "bundle "+filepath.Join(t.TempDir(), "b.tar.gz"), "1 of 1 nodes")
	})
}

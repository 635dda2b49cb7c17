package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/opencontrail/cni/internal/nodestatus"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

var sound = nodestatus.Status{Version: "v1.2.3", Agent: "2008 or later", ControlNode: "192.0.2.10", Ports: 12, PendingDeletes: 1}

func soundStatus(_ context.Context, p standin.Process) int { return answer(p, sound) }

type statusRow struct {
	Node, Error string
	nodestatus.Status
}

func TestStatusHasARowForEachNode(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		states := map[string]nodestatus.Status{
			"node-1": sound,
			"node-2": {Version: "v1.2.2\x1b[2J", Ports: 3, Problems: []string{"the agent is away"}},
			"node-3": {Version: "v1.2.3", Agent: "3.x", Unseen: []string{"introspect is away"}},
			"node-4": sound,
		}
		f := newCluster(t, 4, standin.Options{OnlySPDY: onlySPDY, Run: func(_ context.Context, p standin.Process) int { return answer(p, states[p.Node]) }})
		unready := standin.PodOn(f.set, 4)
		unready.Status.Conditions[0].Status = corev1.ConditionFalse
		f.Put(unready)

		lines := cells(f.run(1, "status").Stdout)
		slices.Sort(lines[1:5]) // on a slow machine, rows come late
		testbed.AssertSame(t, "the table", []string{
			"NODE VERSION AGENT CONTROL NODE PORTS PENDING DELETES STATE",
			"node-1 v1.2.3 2008 or later 192.0.2.10 12 1 ok",
			`node-2 v1.2.2\u001b[2J - - 3 0 FAIL: the agent is away`,
			"node-3 v1.2.3 3.x - 0 0 unknown: introspect is away",
			"node-4 v1.2.3 2008 or later 192.0.2.10 12 1 FAIL: its pod opencontrail-cni-4 is not ready; run doctor",
			"",
			"Nodes: 1 ok, 2 failed, 1 not fully checked.",
		}, lines)
		rows := decode[struct{ Nodes []statusRow }](t, f.run(1, "status --json").Stdout).Nodes
		testbed.AssertSame(t, "the first rows", []statusRow{{Node: "node-1", Status: sound}, {Node: "node-2", Status: states["node-2"]}}, rows[:2])
		f.says(0, "status --node node-1", "Nodes: 1 ok, 0 failed.")
	})
}

func TestStatusSaysWhatTheDaemonSetsPodIsDoing(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 3, standin.Options{Run: func(_ context.Context, p standin.Process) int {
			if p.Node == "node-3" {
				return 1 // it has no config any more
			}
			return answer(p, sound)
		}})
		starting, removing, removed := standin.PodOn(f.set, 1), standin.PodOn(f.set, 2), standin.PodOn(f.set, 3)
		starting.CreationTimestamp = metav1.Now()
		starting.Status.Conditions[0].Status = corev1.ConditionFalse
		removing.Status.Conditions[0].Status = corev1.ConditionFalse
		removing.Spec.Containers[0].Args = []string{"uninstall", "--watch"}
		removed.Spec.Containers[0].Args = []string{"uninstall", "--watch"}
		f.Put(starting, removing, removed)

		f.says(1, "status --node node-1", "its pod opencontrail-cni-1 is still starting")
		f.says(1, "status --node node-2", "set to remove the plugin", "not done yet")
		f.says(1, "status --node node-3", "FAIL: the DaemonSet is set to remove the plugin", "is done on this node\n")
	})
}

func TestStatusTellsANodeThatIsLeftOutFromOneThatLacksItsPod(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{Run: soundStatus})
		windows := standin.Node(2)
		windows.Labels[corev1.LabelOSStable] = "windows"
		f.Put(windows, standin.Node(3)) // a taint keeps the pod off that one
		testbed.AssertSays(t, f.run(0, "status").Stderr, "leaves these nodes out", "node-2, node-3")

		set := f.set.DeepCopy()
		set.Status.DesiredNumberScheduled = 3
		unscheduled := standin.PodOn(set, 4)
		unscheduled.Spec.NodeName = ""
		unscheduled.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{{Key: "metadata.name", Operator: "In", Values: []string{"node-4"}}}}},
		}}}
		unscheduled.Status = corev1.PodStatus{Phase: corev1.PodPending}
		f.Put(set, standin.Node(4), unscheduled)
		out := f.run(1, "status")
		testbed.AssertSays(t, strings.Join(cells(out.Stdout), "\n"),
			"node-3 - - - - - FAIL: it has no pod", "node-4 - - - - - FAIL: the monitor does not run there (Pending)", "1 ok, 2 failed")
		testbed.AssertSays(t, out.Stderr, "not asked: node-2\n")
	})
}

func TestStatusPrintsTheOtherRowsWhileAHundredNodesAreSilent(t *testing.T) {
	isolated(t, func() {
		const nodes, silent = 300, 100 // more than a page of the list, and than are asked at a time
		f := newCluster(t, nodes, standin.Options{Run: soundStatus})
		for number := 100; number < 100+silent; number++ { // by name, they come first
			f.Silence(standin.NodeName(number))
		}
		running := f.start("status --timeout 1h")
		testbed.AssertSays(t, running.nextLine(), "NODE")
		for range nodes - silent {
			testbed.AssertSays(t, running.nextLine(), " ok")
		}
		running.interrupt()
		running.assertEnds(130)
	})
}

func TestStatusReportsANodeThatDoesNotAnswer(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		f := newCluster(t, 2, standin.Options{OnlySPDY: onlySPDY, Run: func(ctx context.Context, _ standin.Process) int {
			<-ctx.Done() // node 2's kubelet answers, and its program hangs
			return 0
		}})
		f.Silence("node-1")
		rows := decode[struct{ Nodes []statusRow }](t, f.run(1, "status --json --timeout 1s").Stdout).Nodes
		const silence = "no answer in 1s; check that the node and its kubelet run"
		testbed.AssertSame(t, "the rows", []statusRow{{Node: "node-1", Error: silence}, {Node: "node-2", Error: silence}}, rows)
	})
}

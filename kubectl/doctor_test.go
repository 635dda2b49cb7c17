package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/finding"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

var agentIsUp = finding.Finding{Check: "agent", Status: finding.OK, Detail: "it answers"}

func soundDoctor(_ context.Context, p standin.Process) int {
	return answer(p, finding.List{Findings: []finding.Finding{agentIsUp}})
}

func TestDoctorOnEveryNodePrintsWhatIsNotOK(t *testing.T) {
	isolated(t, func() {
		noControl := finding.Finding{Check: "control", Status: finding.Fail, Detail: "none\x1b[2J", Advice: "start one"}
		f := newCluster(t, 2, standin.Options{Run: func(ctx context.Context, p standin.Process) int {
			if p.Node == "node-2" {
				return answer(p, finding.List{Findings: []finding.Finding{agentIsUp, noControl}})
			}
			return soundDoctor(ctx, p)
		}})
		testbed.AssertSame(t, "the report", []string{"On node-1: all 1 checks are ok", "On node-2:", `FAIL control none\u001b[2J`, "-> start one"},
			cells(f.run(1, "doctor").Stdout))
		f.assertRan("node-1: doctor --json", "node-2: doctor --json")
		testbed.AssertSame(t, "one node's report", []string{"On node-1:", "ok agent it answers"}, cells(f.run(0, "doctor --node node-1").Stdout))

		type checkup struct {
			Node     string
			Findings []finding.Finding
		}
		testbed.AssertSame(t, "the JSON", []checkup{{"node-1", []finding.Finding{agentIsUp}}, {"node-2", []finding.Finding{agentIsUp, noControl}}},
			decode[struct{ Checkups []checkup }](t, f.run(1, "doctor --json").Stdout).Checkups)
	})
}

func TestDoctorOfAServiceChecksEachOfItsPods(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 3, standin.Options{Run: soundDoctor})
		ready, unready, gone := pod("demo/a", 1, "10.0.0.1"), pod("demo/b", 3, "10.0.0.2"), pod("demo/gone", 2, "10.0.0.3")
		external := service("demo/external", "")
		external.Spec.Type = corev1.ServiceTypeExternalName
		external.Spec.ExternalName = "db.example"
		f.Put(ready, unready, external, service("demo/empty", "10.96.0.2"),
			service("demo/web", "10.96.0.1"), endpoints("demo/web", []*corev1.Pod{ready, gone}, []*corev1.Pod{unready}))

		f.says(1, "doctor web", "On node-1, for pod demo/a", "On node-3, for pod demo/b", "pod demo/b is not ready", "pod demo/gone does not exist")
		f.assertRan("node-1: doctor demo/a --uid uid-of-a --json", "node-3: doctor demo/b --uid uid-of-b --json")
		f.says(1, "flows web", "node node-2: the backend demo/gone cannot be looked up")
		gone.Spec.HostNetwork = true
		f.Put(gone)
		f.says(0, "doctor web", "a backend is left out: pod demo/gone is on the host network")
		f.says(1, "doctor node-1", "demo/node-1 does not exist", "--node")
		f.says(1, "doctor empty", "demo/empty has no backend")
		f.says(1, "doctor external", "db.example (ExternalName)")
	})
}

func TestAReportThatCannotBeWrittenIsAFailure(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{Run: soundDoctor})
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		testbed.Must(t, err)
		defer full.Close()
		for _, args := range []string{"doctor", "doctor --json", "status --json"} {
			var stderr strings.Builder
			cmd := f.command(args)
			cmd.Stdout, cmd.Stderr = full, &stderr
			testbed.AssertSays(t, fmt.Sprint(cmd.Run(), &stderr), "exit status 1", "no space left")
		}
	})
}

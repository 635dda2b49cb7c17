package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

// printFlows prints a flow from the node's own pod to each of the addresses.
func printFlows(p standin.Process, addresses ...string) {
	printer := flows.Printer{Out: p.Stdout, JSON: true}
	for _, address := range addresses {
		_ = printer.Print(flows.Flow{ // the client may have gone
			Protocol: "tcp", Verdict: flows.Drop, Reason: "policy\x1b[2J", Packets: 2,
			Source:      flows.End{Address: netip.MustParseAddr("10.0.0.1"), Port: 4000, Name: "demo/local"},
			Destination: flows.End{Address: netip.MustParseAddr(address), Port: 80},
		})
	}
}

// endPass ends the list as the node's program does, which then waits for the end of its stdin.
// It returns the exit status.
func endPass(p standin.Process) int {
	fmt.Fprintln(p.Stdout)
	_, _ = io.Copy(io.Discard, p.Stdin) // an error is an end too
	return 0
}

// untilEOF ends with the process's stdin, as the node's program does with --until-eof.
func untilEOF(ctx context.Context, p standin.Process) context.Context {
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		_, _ = io.Copy(io.Discard, p.Stdin) // an error is an end too
	}()
	return ctx
}

func TestFlowsNameWhatTheUserMayList(t *testing.T) {
	isolated(t, func() {
		var sees atomic.Value
		f := newCluster(t, 2, standin.Options{
			Run: func(_ context.Context, p standin.Process) int {
				printFlows(p, "10.0.0.2", "fd00::3", "10.96.0.1", "10.0.0.4", "10.0.0.5", "198.18.0.2")
				return endPass(p)
			},
			Forbids: func(r standin.Request) bool {
				return r.Verb == "list" && r.Namespace != "kube-system" && sees.Load() != "all" && sees.Load() != r.Namespace
			},
		})
		ended := pod("demo/ended", 2, "10.0.0.4")
		ended.Status.Phase = corev1.PodFailed
		f.Put(pod("demo/client", 1, "10.0.0.1"), pod("demo/web", 2, "10.0.0.2"), pod("shop/db", 2, "10.0.0.3", "fd00::3"), service("demo/web", "10.96.0.1"),
			ended, pod("demo/twin-a", 2, "10.0.0.5"), pod("demo/twin-b", 2, "10.0.0.5"))
		nameless := []string{"10.0.0.4", "10.0.0.5", "198.18.0.2"}
		for scope, names := range map[string][]string{
			"all":     {"demo/web", "shop/db", "svc/demo/web"},
			"demo":    {"demo/web", "[fd00::3]", "svc/demo/web"},
			"nothing": {"10.0.0.2", "[fd00::3]", "10.96.0.1"},
		} {
			sees.Store(scope)
			want := []string{"SOURCE DESTINATION PROTO PACKETS VERDICT"}
			for _, name := range append(names, nameless...) {
				want = append(want, "demo/local:4000 "+name+`:80 tcp 2 drop: policy\u001b[2J`)
			}
			testbed.AssertSame(t, "the flows for one who sees "+scope, want, cells(f.run(0, "flows client --dropped --limit 0").Output()))
			f.assertRan("node-1: flows demo/client --dropped --limit 0 --until-eof --json")
		}
	})
}

func TestFlowsOfEveryNodeGoOnPastOneThatFails(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		const many = 3000 // so that lines are split between frames
		f := newCluster(t, 7, standin.Options{OnlySPDY: onlySPDY, Run: func(_ context.Context, p standin.Process) int {
			switch p.Node {
			case "node-1", "node-2":
				var all bytes.Buffer
				printFlows(standin.Process{Stdout: &all}, slices.Repeat([]string{"10.0.0.2"}, many)...)
				_, _ = all.WriteTo(p.Stdout)
				return endPass(p)
			case "node-3":
				fmt.Fprintln(p.Stderr, "No such flow now.")
				return endPass(p)
			case "node-4":
				fmt.Fprintln(p.Stderr, "opencontrail: the agent is away")
				return 1
			case "node-5":
				fmt.Fprintln(p.Stdout, "{}")
			case "node-6":
				fmt.Fprint(p.Stdout, `{"protocol":`)
			case "node-7":
				fmt.Fprint(p.Stdout, strings.Repeat("x", 1<<17))
			}
			return 0
		}})
		out := f.run(1, "flows --json")
		counts := map[string]int{}
		for line := range strings.Lines(out.Stdout) {
			counts[decode[flows.Flow](t, line).Node]++
		}
		testbed.AssertSame(t, "the flows of each node", map[string]int{"node-1": many, "node-2": many}, counts)
		testbed.AssertSame(t, "the complaints", []string{
			"kubectl opencontrail: node node-4: the agent is away",
			"kubectl opencontrail: node node-5: its answer has a line that is no flow: {}",
			"kubectl opencontrail: node node-6: the connection was cut",
			"kubectl opencontrail: node node-7: a line of the answer is longer than 64 KiB",
		}, slices.Sorted(slices.Values(cells(out.Stderr))))
		f.says(1, "flows", "NODE ", "\nnode-2 ")
		f.says(0, "flows --node node-3", "there is no such flow")
		f.Silence("node-1")
		f.says(1, "flows --node node-1 --timeout 100ms", "no answer in 100ms")
	})
}

func TestFlowsPassOnANodesNoteAboutItsLimit(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		f := newCluster(t, 1, standin.Options{OnlySPDY: onlySPDY, Run: func(_ context.Context, p standin.Process) int {
			fmt.Fprintln(p.Stderr, "There are more.") // it may overtake the flows, which are another stream
			printFlows(p, "10.0.0.2")
			return endPass(p)
		}})
		testbed.AssertSame(t, "stderr", "kubectl opencontrail: node node-1: There are more.\n", f.run(0, "flows").Stderr)
	})
}

func TestFollowEndsCleanlyAndSoDoTheNodesProcesses(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		var alive atomic.Int32
		f := newCluster(t, 2, standin.Options{OnlySPDY: onlySPDY, Run: func(ctx context.Context, p standin.Process) int {
			alive.Add(1)
			defer alive.Add(-1)
			printFlows(p, "10.0.0.2")
			for ctx = untilEOF(ctx, p); ctx.Err() == nil; {
				fmt.Fprintln(p.Stdout) // under containerd this does not fail when the client has gone
				time.Sleep(10 * time.Millisecond)
			}
			return 1
		}})
		for how, end := range map[string]func(*running){
			"Ctrl-C": (*running).interrupt,
			"a closed pipe, while there is no new flow": func(r *running) { testbed.Must(t, r.pipe.Close()) },
		} {
			following := f.start("flows --follow --json")
			testbed.AssertSays(t, following.nextLine()+following.nextLine(), "node-1", "node-2")
			end(following)
			following.assertEnds(0)
			testbed.Eventually(t, "the nodes' processes end after "+how, func() bool { return alive.Load() == 0 })
			f.assertRan("node-1: flows --follow --until-eof --json", "node-2: flows --follow --until-eof --json")
		}
	})
}

func TestALongListEndsWithItsReaderAndSoDoesTheNodesProcess(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		var ended atomic.Bool
		f := newCluster(t, 1, standin.Options{OnlySPDY: onlySPDY, Run: func(ctx context.Context, p standin.Process) int {
			defer ended.Store(true)
			for ctx = untilEOF(ctx, p); ctx.Err() == nil; {
				printFlows(p, "10.0.0.2")
				time.Sleep(time.Millisecond)
			}
			return 0
		}})
		listing := f.start("flows --limit 0")
		testbed.AssertSays(t, listing.nextLine(), "SOURCE")
		testbed.Must(t, listing.pipe.Close())
		listing.assertEnds(0)
		testbed.Eventually(t, "the node's process ends", ended.Load)
	})
}

func TestFollowReportsAStreamThatEnds(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{Run: func(_ context.Context, p standin.Process) int {
			printFlows(p, "10.0.0.2")
			p.Hangup()
			return 0
		}})
		f.says(1, "flows --follow", "10.0.0.2", "node node-1: the connection was cut")
	})
}

func TestAListThatIsCutBetweenLinesIsAFailure(t *testing.T) {
	onBothProtocols(t, func(t *testing.T, onlySPDY bool) {
		f := newCluster(t, 2, standin.Options{OnlySPDY: onlySPDY, Run: func(_ context.Context, p standin.Process) int {
			if p.Node == "node-1" {
				printFlows(p, "10.0.0.2")
			}
			p.Hangup()
			return 0
		}})
		f.says(1, "flows --node node-1", "node node-1: ")
		f.says(1, "flows --node node-2", "node node-2: ")
	})
}

func TestFlowsFailOnAFullDisk(t *testing.T) {
	isolated(t, func() {
		f := newCluster(t, 1, standin.Options{Run: func(_ context.Context, p standin.Process) int {
			printFlows(p, "10.0.0.2")
			return endPass(p)
		}})
		full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
		testbed.Must(t, err)
		defer full.Close()
		var stderr strings.Builder
		cmd := f.command("flows")
		cmd.Stdout, cmd.Stderr = full, &stderr
		testbed.AssertSays(t, fmt.Sprint(cmd.Run(), &stderr), "exit status 1", "no space left")
	})
}

package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

type leakList struct {
	DryRun bool
	Leaks  []struct{ Kind, Name, Reason, Error string }
}

func (l leakList) assertNames(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, leak := range l.Leaks {
		got = append(got, leak.Kind+" "+leak.Name)
		if leak.Reason == "" || leak.Error != "" {
			t.Errorf("want a reason and no error in %+v", leak)
		}
	}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		t.Errorf("with dryRun %v (-want +got):\n%s", l.DryRun, diff)
	}
}

// litter leaves something stale of each kind, and damaged pods that still run. leaks names what gc should
// list.
func litter(t *testing.T, node *testbed.Node) (alive []*testbed.Sandbox, leaks []string) {
	t.Helper()
	var pods []*testbed.Sandbox
	for i := range 8 {
		pods = append(pods, attach(t, node, fmt.Sprint("web-", i)))
	}
	for i, damages := range [][]damage{
		{leavePendingDelete}, // first, since its DEL would tidy up the others
		{loseNamespace}, {loseNamespace, corruptRecord}, {loseNamespace, loseRecord},
		{}, {removePortFile}, {corruptRecord}, {loseRecord},
	} {
		for _, damage := range damages {
			damage(t, node, pods[i])
		}
	}
	return pods[4:], []string{"owed delete " + pods[0].VMI(), "attachment " + attachmentKey(pods[1]), "attachment " + attachmentKey(pods[2]), "port " + pods[3].VMI()}
}

func TestGCRemovesOnlyWhatIsStale(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		alive, leaks := litter(t, node)
		assertUnchanged(t, node, func() {
			text := byHand(t, 0, "gc", "--dry-run").Stdout
			for _, leak := range leaks {
				testbed.AssertSays(t, text, "would remove "+strings.Replace(leak, "owed", "pending", 1))
			}
			plan := byHandJSON[leakList](t, 0, "gc", "--dry-run")
			plan.assertNames(t, leaks...)
			if !plan.DryRun {
				t.Error("the report does not say that it is a dry run")
			}
		})

		byHandJSON[leakList](t, 0, "gc").assertNames(t, leaks...)
		for _, s := range alive {
			s.AssertReaches(t, s.Gateways()...)
		}
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "Nothing to remove")

		for _, s := range alive {
			testbed.Must(t, s.Destroy())
		}
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "removed attachment "+attachmentKey(alive[0]))
		testbed.AssertSays(t, node.Log(), attachmentKey(alive[0]))
		node.AssertClean(t)
	})
}

// From a container's shell, every host link looks gone.
func TestGCRemovesNothingFromAnotherNetworkNamespace(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]damage{
		"sound pod": func(*testing.T, *testbed.Node, *testbed.Sandbox) {}, "corrupt record": corruptRecord, "lost record": loseRecord,
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				web, shell := attach(t, node, "web"), newContainer(t, node)
				damage(t, node, web)
				var out testbed.Outcome
				assertUnchanged(t, node, func() {
					testbed.Must(t, shell.Do(func() (err error) { out, err = tryByHand("gc"); return err }))
				})
				// "Nothing to remove" would be a guess.
				testbed.AssertSays(t, out.Stdout+out.Stderr, "network namespace")
				if out.Status != 1 {
					t.Errorf("want exit status 1, got %+v", out)
				}
			})
		})
	}
}

func TestGCFailsWhileTheAgentIsDownAndFinishesLater(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web := attach(t, node, "web")
		loseNamespace(t, node, web)
		node.Sim.Agent.Stop()
		testbed.AssertSays(t, byHand(t, 1, "gc").Stdout, "could not remove", node.Sim.Agent.Addr(), "check that the vRouter agent runs")
		if leaks := byHandJSON[leakList](t, 1, "gc").Leaks; len(leaks) != 1 || leaks[0].Name != web.VMI() || leaks[0].Error == "" {
			t.Errorf("want the failed delete of %s, got %+v", web.VMI(), leaks)
		}
		testbed.Must(t, node.Sim.Agent.Start())
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "finished the pending delete of port "+web.VMI())
		node.AssertClean(t)
	})
}

func TestGCClearsWhatARebootLeft(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", podNetwork))
		container := newContainer(t, node)
		node.MustAdd(t, container)
		testbed.Must(t, node.Reboot())
		assertUnchanged(t, node, func() {
			testbed.AssertSays(t, byHand(t, 0, "gc", "--dry-run").Stdout, attachmentKey(container), "reboot")
		})
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, attachmentKey(container), "reboot")
		node.AssertClean(t)
	})
}

// Until Contrail has made its VMI, an attachment has a record and no link, just as a stale one has.
func TestAnADDInProgressIsNeitherALeakNorAFault(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", podNetwork))
		byHand(t, 0, "gc") // the first of a boot notes its pass
		resume := make(chan struct{})
		node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", "/virtual-machines") {
				fault.Until = resume
			}
			return fault
		})
		container := newContainer(t, node)
		add, err := node.Call("ADD", container).Start()
		testbed.Must(t, err)
		testbed.Eventually(t, "ADD creates the VM", func() bool { return node.Sim.API.Count("POST", "/virtual-machines") > 0 })

		assertUnchanged(t, node, func() { testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "Nothing to remove") })
		byHand(t, 0, "doctor")
		close(resume)
		_, err = add.Wait()
		testbed.Must(t, err)
		byHand(t, 0, "ports")
	})
}

package diagnose_test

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

// litter leaves a leak of each kind, and damaged pods that are still alive.
func litter(t *testing.T, node *testbed.Node) (alive []*testbed.Sandbox, leaks []string) {
	t.Helper()
	var pods []*testbed.Sandbox
	for i := range 8 {
		pods = append(pods, attach(t, node, fmt.Sprint("web-", i)))
	}
	for i, damages := range [][]damage{
		{oweDelete}, // first, since its DEL would tidy up the others
		{loseNamespace}, {loseNamespace, corruptRecord}, {loseNamespace, loseRecord},
		{}, {removePortFile}, {corruptRecord}, {loseRecord},
	} {
		for _, damage := range damages {
			damage(t, node, pods[i])
		}
	}
	return pods[4:], []string{"owed delete " + vmi(pods[0]), "attachment " + key(pods[1]), "attachment " + key(pods[2]), "port " + vmi(pods[3])}
}

func TestGCRemovesOnlyWhatIsStale(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		alive, leaks := litter(t, node)
		assertUnchanged(t, node, func() {
			text := run(t, 0, "gc", "--dry-run").stdout
			for _, leak := range leaks {
				assertSays(t, text, "would reclaim "+leak)
			}
			plan := runJSON[leakList](t, 0, "gc", "--dry-run")
			if plan.assertNames(t, leaks...); !plan.DryRun {
				t.Error("the report does not say that it is a dry run")
			}
		})

		runJSON[leakList](t, 0, "gc").assertNames(t, leaks...)
		for _, s := range alive {
			s.AssertReaches(t, s.Gateways()...)
		}
		assertSays(t, run(t, 0, "gc").stdout, "Nothing to reclaim")

		for _, s := range alive {
			testbed.Must(t, s.Destroy())
		}
		assertSays(t, run(t, 0, "gc").stdout, "reclaimed attachment "+key(alive[0]))
		assertSays(t, node.Log(), key(alive[0]))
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
			t.Parallel()
			testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
				web, shell := attach(t, node, "web"), node.MustSandbox(t, contrailsim.Pod{})
				damage(t, node, web)
				var out output
				assertUnchanged(t, node, func() {
					testbed.Must(t, shell.Do(func() (err error) { out, err = execute("gc"); return err }))
				})
				// "Nothing to reclaim" would be a guess.
				if assertSays(t, out.stdout+out.stderr, "network namespace"); out.status != 1 {
					t.Errorf("want exit status 1, got %+v", out)
				}
			})
		})
	}
}

func TestGCFailsWhileTheAgentIsDownAndFinishesLater(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		web := attach(t, node, "web")
		loseNamespace(t, node, web)
		node.Sim.Agent.Stop()
		assertSays(t, run(t, 1, "gc").stdout, "could not reclaim", node.Sim.Agent.Addr(), "check that the vRouter agent runs")
		if leaks := runJSON[leakList](t, 1, "gc").Leaks; len(leaks) != 1 || leaks[0].Name != vmi(web) || leaks[0].Error == "" {
			t.Errorf("want the failed delete of %s, got %+v", vmi(web), leaks)
		}
		testbed.Must(t, node.Sim.Agent.Start())
		assertSays(t, run(t, 0, "gc").stdout, "reclaimed owed delete "+vmi(web))
		node.AssertClean(t)
	})
}

func TestGCClearsWhatARebootLeft(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", podNetwork))
		container := node.MustSandbox(t, contrailsim.Pod{})
		node.MustAdd(t, container)
		testbed.Must(t, node.Reboot())
		assertUnchanged(t, node, func() { assertSays(t, run(t, 0, "gc", "--dry-run").stdout, key(container), "reboot") })
		assertSays(t, run(t, 0, "gc").stdout, key(container), "reboot")
		node.AssertClean(t)
	})
}

// Until Contrail has made its VMI, an attachment has a record and no link, just as a stale one has.
func TestAnADDInProgressIsNeitherALeakNorAFault(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", podNetwork))
		run(t, 0, "gc") // the first of a boot notes its pass
		resume := make(chan struct{})
		node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", "/virtual-machines") {
				fault.Until = resume
			}
			return fault
		})
		container := node.MustSandbox(t, contrailsim.Pod{})
		add, err := node.Call("ADD", container).Start()
		testbed.Must(t, err)
		testbed.Eventually(t, "ADD creates the VM", func() bool { return node.Sim.API.Count("POST", "/virtual-machines") > 0 })

		assertUnchanged(t, node, func() { assertSays(t, run(t, 0, "gc").stdout, "Nothing to reclaim") })
		run(t, 0, "doctor")
		close(resume)
		_, err = add.Wait()
		testbed.Must(t, err)
		run(t, 0, "ports")
	})
}

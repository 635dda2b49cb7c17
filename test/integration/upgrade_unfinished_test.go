package integration

import (
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// unfinished is something that the released plugin leaves for a later call.
type unfinished struct {
	standalone bool
	leave      func(*testing.T, *upgradedPod)
	reboots    bool // so no other pod runs through it
}

func TestWhatTheReleaseLeftUnfinishedIsFinished(t *testing.T) {
	t.Parallel()
	for name, u := range map[string]unfinished{
		"pending delete":                       {leave: deleteDuringOutage},
		"standalone pending delete":            {leave: deleteDuringOutage, standalone: true},
		"ADD killed after the plug":            {leave: killAddAt("/port")},
		"standalone ADD killed after the plug": {leave: killAddAt("/port"), standalone: true},
		"standalone ADD killed after a create": {leave: killAddAt("/instance-ips"), standalone: true},
		"reboot":                               {leave: rebootUnderPod, reboots: true},
		"standalone reboot":                    {leave: rebootUnderPod, reboots: true, standalone: true},
	} {
		for how, finish := range map[string]func(*testing.T, *upgradedPod){
			"DEL": func(t *testing.T, p *upgradedPod) { p.del(t) },
			"ADD": func(t *testing.T, p *upgradedPod) { p.replace(t).del(t) },
			"gc": func(t *testing.T, p *upgradedPod) {
				testbed.Must(t, p.Destroy())
				byHandWithConfig(t, p.node, "gc")
			},
		} {
			t.Run(name+", then "+how, func(t *testing.T) {
				k := upgradeKind{standalone: u.standalone, releases: oldestAndNewest}
				k.onNodes(t, func(t *testing.T, node *testbed.Node) {
					if !u.reboots {
						bystander := k.attachReleased(t, node, "bystander")
						stop := bystander.KeepPinging(t, bystander.gateways()...)
						defer stop()
					}
					before := inventory(t, node)
					p := k.newPod(t, node, "web")
					u.leave(t, p)
					if !slices.ContainsFunc(afterMigration(inventory(t, node)), func(item string) bool { return isState(item) && !slices.Contains(before, item) }) {
						t.Fatal("the released plugin left nothing in its state folder")
					}

					upgrade(t, node)
					finish(t, p)
					testbed.AssertSame(t, "the node", afterMigration(before), inventory(t, node))
				})
			})
		}
	}
}

func isState(leftover string) bool { return strings.HasPrefix(leftover, "file "+testbed.StateDir+"/") }

func deleteDuringOutage(t *testing.T, p *upgradedPod) {
	p.add(t)
	hookBoth(p.node, always(contrailsim.Fault{Drop: true}))
	defer hookBoth(p.node, nil)
	p.del(t)
	if pending, err := os.ReadDir(pendingDir); len(pending) != 1 {
		t.Fatalf("want one pending delete, got %v (error %v)", pending, err)
	}
}

// killAddAt kills ADD at the request that follows its first POST to the path.
func killAddAt(path string) func(*testing.T, *upgradedPod) {
	return func(t *testing.T, p *upgradedPod) {
		posted := make(chan struct{})
		notify := sync.OnceFunc(func() { close(posted) })
		var took atomic.Bool
		hookBoth(p.node, func(r contrailsim.Request) contrailsim.Fault {
			if took.Load() {
				notify()
				return contrailsim.Fault{Hang: true}
			}
			took.Store(r.Is("POST", path))
			return contrailsim.Fault{}
		})
		defer hookBoth(p.node, nil)
		add, err := p.calls("ADD")[0].Start()
		testbed.Must(t, err)
		select {
		case <-posted:
		case <-add.Done():
		}
		if !add.Kill() {
			_, err := add.Wait()
			t.Fatalf("ADD ended before it could be killed, with the error %v", err)
		}
	}
}

func rebootUnderPod(t *testing.T, p *upgradedPod) {
	p.add(t)
	testbed.Must(t, p.node.Reboot())
}

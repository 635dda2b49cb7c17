package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var newestContrail = []contrailsim.Release{contrailsim.R2008}

// The first release kept a replaced sandbox's record, and only a symlink said whose the port was.
func TestLateDelOfAReleasedSandboxSparesItsSuccessor(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]func(*testing.T, *testbed.Node){
		"a DEL migrates": func(*testing.T, *testbed.Node) {},
		"the monitor, which may not label a link, begins": func(t *testing.T, node *testbed.Node) {
			m := startMonitor(t)
			m.await(portsMetric("ok"), 1)
			awaitPasses(t, node, 3)
			m.await(repairsMetric, 0)
			m.Kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := upgradeKind{releases: newestContrail}
			k.onNodes(t, func(t *testing.T, node *testbed.Node) {
				old := k.attachReleased(t, node, "web")
				next := &upgradedPod{Sandbox: node.MustSandbox(t, old.Pod), upgradeKind: k, node: node}
				next.add(t)
				next.AssertRecovers(t, next.gateways()...)
				stop := next.KeepPinging(t, next.gateways()...)

				upgrade(t, node)
				first(t, node)
				old.del(t)
				next.check(t)
				link, err := next.HostLink("eth0")
				testbed.Must(t, err)
				testbed.AssertSays(t, link.Attrs().Alias, "opencontrail-cni "+next.VMI(), attachmentKey(next.Sandbox)+" "+testbed.StateDir)
				stop()
				next.del(t)
				node.AssertClean(t)
			})
		})
	}
}

func TestReleasedPodCanBeDeletedOnAFullDisk(t *testing.T) {
	k := upgradeKind{releases: newestContrail}
	k.onNodes(t, func(t *testing.T, node *testbed.Node) {
		mountDisk(t)
		web, db := k.attachReleased(t, node, "web"), k.attachReleased(t, node, "db")
		upgrade(t, node)
		fillDisk(t, blocks, 0)
		web.del(t)
		testbed.AssertSame(t, "the agent's ports", 1, len(node.Sim.Agent.Ports()))
		db.AssertReaches(t, db.gateways()...)

		fillers, err := filepath.Glob(diskDir + "/filler*")
		testbed.Must(t, err)
		for _, path := range fillers {
			testbed.Must(t, os.Remove(path))
		}
		db.check(t)
		db.del(t)
		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

func TestFirstReleasesContainerIsDeletedWithTheConfigThatMadeIt(t *testing.T) {
	k := upgradeKind{standalone: true, releases: newestContrail}
	k.onNodesOf(t, releasedCommits[0], func(t *testing.T, node *testbed.Node) {
		kubernetes := node.Config.With("network", nil).With("apiserver", nil)
		node.Config = node.Config.Set("name", "blue")
		testbed.Must(t, k.attachReleased(t, node, "web").Destroy())
		upgrade(t, node)
		testbed.Must(t, node.WriteConfig("20-blue.conf", node.Config))
		node.Configure(t, kubernetes)

		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

// As helm rollback does, this runs the second release's installer over today's.
func TestRollbackKeepsThePodsAndCanDeleteThem(t *testing.T) {
	t.Parallel()
	for name, k := range map[string]upgradeKind{
		"agent":              {},
		"apiserver":          {lookup: "apiserver"},
		"standalone":         {standalone: true},
		"several interfaces": {networks: []string{upgradePods, blue}},
	} {
		t.Run(name, func(t *testing.T) {
			k.releases = newestContrail
			k.onNodesOf(t, releasedCommits[1], func(t *testing.T, node *testbed.Node) { rollBack(t, node, k) })
		})
	}
}

func rollBack(t *testing.T, node *testbed.Node, k upgradeKind) {
	upgrade(t, node)
	pods := map[string]*upgradedPod{}
	for _, name := range []string{"web", "deleted", "replaced", "lost", "pending"} {
		pods[name] = k.newPod(t, node, name)
		pods[name].add(t)
	}
	web := pods["web"]
	hookBoth(node, always(contrailsim.Fault{Drop: true}))
	pods["pending"].del(t)
	hookBoth(node, nil)
	stop := web.KeepPinging(t, web.gateways()...)

	config := node.Config
	installRelease(t, node, releasedCommits[1])
	node.Config = config
	web.check(t)
	testbed.AssertSays(t, byHandWithConfig(t, node, "repair"), "Nothing to repair")
	pods["deleted"].del(t)
	next := pods["replaced"].replace(t)
	testbed.Must(t, pods["lost"].Destroy())
	byHandWithConfig(t, node, "gc")
	testbed.AssertSame(t, "the agent's ports", 2*max(1, len(k.networks)), len(node.Sim.Agent.Ports()))
	stop()
	web.del(t)

	upgrade(t, node)
	next.check(t)
	next.del(t)
	node.AssertClean(t)
}

func TestARecordFromAnotherNamespaceHoldsUpNoGC(t *testing.T) {
	k := upgradeKind{releases: newestContrail}
	k.onNodes(t, func(t *testing.T, node *testbed.Node) {
		earlier, stale := k.attachReleased(t, node, "web"), k.attachReleased(t, node, "db")
		restartNodeContainer(t, earlier.Sandbox)
		testbed.Must(t, stale.Destroy())
		upgrade(t, node)
		testbed.Must(t, gcWithoutList(node))
		testbed.AssertSame(t, "the records", []string{recordFile(earlier.Sandbox)}, entries(t, recordsDir))
	})
}

func TestMigrationThatSeesNoLinksDoomsNoPod(t *testing.T) {
	k := upgradeKind{releases: newestContrail}
	k.onNodes(t, func(t *testing.T, node *testbed.Node) {
		web, shell := k.attachReleased(t, node, "web"), newContainer(t, node)
		writeFile(t, recordFile(web.Sandbox), "")
		upgrade(t, node)
		testbed.Must(t, shell.Do(func() error {
			_, err := tryByHand("gc", "--dry-run")
			return err
		}))
		testbed.Must(t, gcWithoutList(node))
		web.AssertReaches(t, web.gateways()...)
		web.del(t)
		node.AssertClean(t)
	})
}

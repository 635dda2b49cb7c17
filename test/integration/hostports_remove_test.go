package integration

import (
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestEveryRemovalTakesTheHostPorts(t *testing.T) {
	removals := map[string]func(*testing.T, *hostPortNode, *testbed.Sandbox){
		"a DEL with no runtimeConfig": func(t *testing.T, n *hostPortNode, s *testbed.Sandbox) { testbed.Must(t, n.Del(s)) },
		"a DEL with no record": func(t *testing.T, n *hostPortNode, s *testbed.Sandbox) {
			testbed.Must(t, os.Remove(recordFile(s)))
			mustRun(t, n.mapping("DEL", s, webPorts))
		},
		"a DEL with a corrupt record": func(t *testing.T, n *hostPortNode, s *testbed.Sandbox) {
			overwrite(t, "{", recordFile(s))
			mustRun(t, n.mapping("DEL", s, webPorts))
		},
		"a DEL while the port is locked": func(t *testing.T, n *hostPortNode, s *testbed.Sandbox) {
			lock, err := os.Create(testbed.RunDir + "/locks/" + s.VMI())
			testbed.Must(t, err)
			testbed.Must(t, unix.Flock(int(lock.Fd()), unix.LOCK_EX))
			testbed.Must(t, n.Del(s))
			testbed.AssertSame(t, "the rules", nil, n.rules())
			testbed.Must(t, lock.Close())
			testbed.Must(t, gcWithoutList(n.Node))
		},
		"the GC verb": func(t *testing.T, n *hostPortNode, _ *testbed.Sandbox) { testbed.Must(t, n.GC()) },
		"opencontrail gc": func(t *testing.T, n *hostPortNode, s *testbed.Sandbox) {
			testbed.Must(t, s.Destroy())
			before := n.rules()
			byHand(t, 0, "gc", "--dry-run")
			testbed.AssertSame(t, "the rules after a dry run", before, n.rules())
			byHand(t, 0, "gc")
		},
		"a reboot that restores the rules": func(t *testing.T, n *hostPortNode, _ *testbed.Sandbox) {
			rebootKeepingRules(t, n)
			testbed.Must(t, delUnknown(n.Node))
		},
	}
	t.Parallel()
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, n *hostPortNode) {
				web := n.web("web")
				n.assertRulesOnlyFor(web)
				remove(t, n, web)
				n.assertNothingLeft()
			})
		})
	}
}

// rebootKeepingRules also takes the other machine away.
func rebootKeepingRules(t *testing.T, n *hostPortNode) {
	t.Helper()
	testbed.Must(t, n.Reboot())
	n.outside = nil
}

func TestDelUsesTheBackendOfItsAdd(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		installIPTables := hideTool(t, "iptables")
		n.backend = "nftables"
		web := n.web("web")
		n.assertRulesOnlyFor(web)
		installIPTables()

		installNFT := hideTool(t, "nft")
		testbed.AssertCNIError(t, n.Del(web), testbed.CodeIOFailure, "no program nft")
		installNFT()
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	})
}

func TestNewSandboxGetsTheHostPortsWithNoDel(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		current := n.web("web")
		n.assertServes(current)
		for _, c := range []struct{ samePod, destroyed bool }{{true, false}, {true, true}, {false, true}} {
			old, next := current, n.MustSandbox(t, current.Pod)
			if !c.samePod {
				next = n.MustPod(t, "heir")
			}
			if c.destroyed {
				testbed.Must(t, old.Destroy())
			}
			testbed.SetAge(t, testbed.PassMarks, 0)
			mustRun(t, n.mapping("ADD", next, webPorts))
			serveID(t, next)
			n.assertRulesOnlyFor(next)
			n.assertServes(next)

			mustRun(t, n.mapping("DEL", old, webPorts))
			n.assertServes(next)
			current = next
		}
		// One that has no host ports must not get the old one's traffic.
		last := n.MustSandbox(t, current.Pod)
		testbed.SetAge(t, testbed.PassMarks, 0)
		n.MustAdd(t, last)
		testbed.AssertSame(t, "the rules", nil, n.rules())
		testbed.Must(t, n.Del(last))
		n.assertNothingLeft()
	})
}

func TestFailedAddLeavesNoRule(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		replacePortmap(t, `$real; [ $CNI_COMMAND = DEL ] || { echo no memory >&2; exit 1; }`)
		testbed.AssertCNIError(t, run(n.mapping("ADD", n.MustPod(t, "web"), webPorts)), 999, "map the host ports", installedPortmap, "no memory")
		n.assertNothingLeft()
	})
}

// hangsAfterAdd is a portmap that makes its rules and never ends. A child of it holds a lock on the file.
func hangsAfterAdd(t *testing.T) (isRunning func() bool) {
	t.Helper()
	lock := t.TempDir() + "/lock"
	replacePortmap(t, `$real; [ $CNI_COMMAND = DEL ] || { flock `+lock+` sleep 600 & wait; }`)
	return func() bool {
		file, err := os.Open(lock)
		if err != nil {
			return false
		}
		defer file.Close()
		return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil
	}
}

func TestKilledAddLeavesNoRuleAndNoProcess(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		web, isRunning := n.MustPod(t, "web"), hangsAfterAdd(t)
		add := start(t, n.mapping("ADD", web, webPorts))
		testbed.Eventually(t, "portmap to hang", isRunning)
		testbed.AssertSame(t, "ADD was still running", true, add.Kill())
		testbed.Eventually(t, "portmap's child to end", func() bool { return !isRunning() })
		n.assertRulesOnlyFor(web)
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	})
}

func TestAddWithAHungPortmapEndsInTime(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		const timeout = 6 * time.Second
		web, isRunning, began := n.MustPod(t, "web"), hangsAfterAdd(t), time.Now()
		err := run(with(n.mapping("ADD", web, webPorts), "timeout", timeout.String()))
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, installedPortmap+" did not finish in time")
		if took := time.Since(began); took > timeout+time.Second {
			t.Errorf("ADD took %v", took)
		}
		testbed.AssertSame(t, "portmap's child runs", false, isRunning())
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	})
}

func TestDelKeepsTheRecordWhileTheRulesStay(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{"fails": "exit 1", "hangs": "sleep 600"} {
		t.Run("portmap "+name, func(t *testing.T) {
			onHostPortNode(t, "iptables", func(n *hostPortNode) {
				web, other := n.web("web"), attach(t, n.Node, "other")
				mend := replacePortmap(t, script)
				if err := n.Del(web); err == nil || !strings.Contains(err.Error(), "remove the rules of the host ports") {
					t.Fatalf("DEL gives: %v", err)
				}
				testbed.AssertSame(t, "the pod's links", 0, len(kernelLinks(t, web)))
				testbed.AssertSame(t, "the port file is there", false, exists(portFile(web)))

				// Other pods come and go, though each pass meets that record.
				n.AgeLastPass(t)
				assertConnected(t, n.Node, other, attach(t, n.Node, "later"))
				mend()
				testbed.Must(t, n.GC())
				n.assertNothingLeft()
			})
		})
	}
}

func TestMonitorLeavesRulesToTheNextCall(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		web := n.web("web")
		m := startMonitor(t)
		testbed.Must(t, web.Destroy())
		m.awaitLog("has host ports", "next ADD or DEL")
		awaitPasses(t, n.Node, 3)
		testbed.AssertSame(t, "complaints", 1, strings.Count(m.Log(), "has host ports"))
		testbed.AssertSame(t, "the record is there", true, exists(recordFile(web)))
		m.assertPage("/readyz", 200, "")

		testbed.Eventually(t, "a DEL to find the attachment unlocked", func() bool {
			testbed.Must(t, delUnknown(n.Node))
			return !exists(recordFile(web))
		})
		m.awaitLog("well again", "clean-up")
		testbed.Eventually(t, "the port's removal", func() bool { return len(inventory(t, n.Node)) == 1 })
		n.assertNothingLeft()
	})
}

func TestMonitorFinishesWhatHasNoRulesLeft(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		deleted := n.web("deleted")
		hookBoth(n.Node, always(contrailsim.Fault{Drop: true}))
		testbed.Must(t, n.Del(deleted))
		hookBoth(n.Node, nil)
		testbed.AssertSame(t, "the pending deletes", 1, len(entries(t, pendingDir)))
		testbed.AssertSame(t, "the rules", nil, n.rules())

		n.web("rebooted")
		rebootKeepingRules(t, n)
		m := startMonitor(t)
		testbed.Eventually(t, "a clean node", func() bool { return len(inventory(t, n.Node)) == 0 })
		testbed.AssertSame(t, "complaints", 0, strings.Count(m.Log(), "host ports"))
	})
}

func TestSecondReleaseReadsARecordWithHostPorts(t *testing.T) {
	buildReleases(t)
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		web := n.web("web")
		installRelease(t, n.Node, releasedCommits[1])
		mustRun(t, n.mapping("CHECK", web, webPorts))
		n.assertServes(web)

		upgrade(t, n.Node)
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	})
}

func TestASlowPortmapIsReportedAndHoldsUpNoUnplug(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		mend := replacePortmap(t, `[ "$CNI_COMMAND" != ADD ] || sleep 2; exec $real`)
		web := n.web("web")
		testbed.AssertSays(t, n.Log(), "msg=waiting", installedPortmap+" has not finished")
		mend()

		mend = replacePortmap(t, "sleep 600")
		testbed.AssertCNIError(t, run(with(n.Call("DEL", web), "timeout", "3s")), testbed.CodeTryLater, "remove the rules")
		testbed.AssertSame(t, "the DELETEs", 1, n.Sim.Agent.Count("DELETE", "/port"))
		mend()
		testbed.Must(t, n.Del(web))
		n.assertNothingLeft()
	})
}

package integration

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestGCTakesWhatTheListLeavesOut(t *testing.T) {
	type list struct {
		keys string // with LISTED for the listed pod's entry
		kept int    // how many of the listed and the unlisted pod stay
	}
	eachCase(t, map[string]list{
		"the spec's key":    {`"cni.dev/valid-attachments": [LISTED],`, 1},
		"the library's key": {`"cni.dev/attachments": [LISTED],`, 1},
		"both keys":         {`"cni.dev/valid-attachments": [LISTED], "cni.dev/attachments": [LISTED],`, 1},
		"null":              {`"cni.dev/valid-attachments": null,`, 2},
		"empty":             {`"cni.dev/attachments": [],`, 0},
		"no list":           {``, 2},
	}, func(t *testing.T, node *testbed.Node, c list) {
		listed, unlisted, stale := attach(t, node, "listed"), attach(t, node, "unlisted"), attach(t, node, "stale")
		other := node.MustPod(t, "other-network")
		add := node.Call("ADD", other)
		add.Config = add.Config.Set("name", "other")
		testbed.Must(t, errors.Join(run(add), stale.Destroy()))

		gc := node.Call("GC", nil)
		entry := fmt.Sprintf(`{"containerID": %q, "ifname": "eth0"}, {"containerID": %q, "ifname": "eth1"}`, listed.ContainerID, unlisted.ContainerID)
		gc.Config = testbed.Config(strings.Replace(gc.Config.String(), "{", "{"+strings.ReplaceAll(c.keys, "LISTED", entry), 1))
		testbed.Must(t, run(gc))
		assertOnly(t, node, []*testbed.Sandbox{other, listed, unlisted}[:1+c.kept]...)
	})
}

func TestGCSparesAnAddInProgress(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		stuck := holdFirst(node, "POST", "/port")
		add := stuck.stall(t, node.Call("ADD", s))
		testbed.Must(t, errors.Join(node.GC(), gcWithoutList(node)))
		stuck.open()
		testbed.Must(t, wait(add))
		assertOnly(t, node, s)
	})
}

func TestGCGoesOnPastErrorsAndReportsThemAll(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		pods := attachMany(t, node, "web", 6)
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("DELETE", "/port/"+pods[1].VMI()) || r.Is("DELETE", "/port/"+pods[4].VMI()) {
				return contrailsim.Fault{Status: http.StatusInternalServerError}
			}
			return contrailsim.Fault{}
		})
		testbed.AssertCNIError(t, node.GC(), testbed.CodeTryLater, pods[1].VMI(), pods[4].VMI())
		if ports := node.Sim.Agent.Ports(); len(ports) != 2 {
			t.Errorf("want only the two refused ports left, got %+v", ports)
		}
		node.Sim.Agent.SetHook(nil)
		testbed.Must(t, node.GC())
		node.AssertClean(t)
	})
}

func TestOnlyWhatWeMadeIsRemoved(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		// Two virtual machines, of which one has lost its link, and a link named as ours are.
		testbed.Must(t, netlink.LinkAdd(newVeth("tap0123456789ab", "tap5a1b2c3d-4e")))
		postPort(t, node, uuid.NewString(), uuid.NewString(), "tap5a1b2c3d-4e", "02:00:00:00:00:01")
		postPort(t, node, uuid.NewString(), uuid.NewString(), "tapba9876543210", "02:00:00:00:00:02")
		for _, dir := range []string{testbed.PortsDir, testbed.StateDir, recordsDir, pendingDir} {
			testbed.Must(t, os.MkdirAll(dir, 0o755))
			for _, name := range []string{"README", ".hidden.tmp", uuid.NewString() + ".bak"} {
				testbed.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("not ours"), 0o644))
			}
		}
		testbed.Must(t, os.WriteFile(filepath.Join(testbed.PortsDir, uuid.NewString()), nil, 0o644))
		before := inventory(t, node)

		// The first of these calls is also the first since the boot.
		pods := attachMany(t, node, "web", 3)
		testbed.Must(t, errors.Join(node.Del(pods[0]), pods[1].Destroy(), gcWithoutList(node), node.GC()))
		assertInventory(t, node, before)
	})
}

func TestFirstCallAfterRebootClearsTheLastBoot(t *testing.T) {
	eachCase(t, laterCalls, func(t *testing.T, node *testbed.Node, later laterCall) {
		pods := attachMany(t, node, "web", 6)
		leavePendingDeletes(t, node, pods[0])
		// A power cut can lose a record, or leave it empty.
		records := entries(t, recordsDir)
		testbed.Must(t, os.Remove(records[0]))
		overwrite(t, "", records[1])
		testbed.Must(t, node.Reboot())

		assertOnly(t, node, later(t, node)...)
	})
}

func TestPodComesBackAfterReboot(t *testing.T) {
	eachCase(t, map[string]bool{"with a new container ID": false, "with the same one": true}, func(t *testing.T, node *testbed.Node, sameID bool) {
		old := attach(t, node, "web")
		// By the clock of the last boot, the old ADD started later than any new one.
		path := entries(t, recordsDir)[0]
		record, err := os.ReadFile(path)
		testbed.Must(t, err)
		overwrite(t, regexp.MustCompile(`"ticks":\d+`).ReplaceAllString(string(record), `"ticks":999999999999`), path)
		testbed.Must(t, node.Reboot())

		s := node.MustSandbox(t, old.Pod)
		if sameID {
			s.ContainerID = old.ContainerID
		}
		node.MustAdd(t, s)
		assertOnly(t, node, s)
	})
}

func TestNamespacesLostWithoutDelAreRemoved(t *testing.T) {
	eachCase(t, laterCalls, func(t *testing.T, node *testbed.Node, later laterCall) {
		live := attachMany(t, node, "live", 2)
		for _, s := range attachMany(t, node, "lost", 6) {
			testbed.Must(t, s.Destroy())
		}
		before := inventory(t, node)
		testbed.Must(t, delUnknown(node)) // too soon after the last pass
		assertInventory(t, node, before)

		node.AgeLastPass(t)
		assertOnly(t, node, append(live, later(t, node)...)...)
	})
}

func TestRecordThatTheFirstPassCouldNotLockDoesNotStay(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		old := attach(t, node, "web")
		testbed.Must(t, node.Reboot())
		again, posted := node.MustSandbox(t, old.Pod), make(chan struct{})
		node.Sim.Agent.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", "/port") {
				fault.Until = posted
			}
			return fault
		})
		node.Sim.Agent.ClearRequests()
		add := start(t, node.Call("ADD", again))
		testbed.Eventually(t, "the ADD holds the port's lock", func() bool { return node.Sim.Agent.Count("POST", "/port") > 0 })
		testbed.Must(t, delUnknown(node))
		close(posted)
		testbed.Must(t, wait(add))
		housekeep(t, node)
		assertOnly(t, node, again)
	})
}

func renameHostLink(t *testing.T, s *testbed.Sandbox) {
	t.Helper()
	link, err := s.HostLink("eth0")
	testbed.Must(t, err)
	testbed.Must(t, errors.Join(netlink.LinkSetDown(link), netlink.LinkSetName(link, "tap-renamed"), netlink.LinkSetUp(link)))
}

func TestPodWhoseHostLinkIsRenamedIsNotStale(t *testing.T) {
	eachCase(t, map[string]bool{"with its record": true, "without": false}, func(t *testing.T, node *testbed.Node, recorded bool) {
		old := attach(t, node, "web")
		oldRecord := readFile(t, recordFile(old))
		s := node.MustSandbox(t, old.Pod)
		node.MustAdd(t, s)
		renameHostLink(t, s)
		if recorded {
			testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, `has been renamed to "tap-renamed"`)
		} else {
			testbed.Must(t, os.Remove(recordFile(s)))
		}
		before := inventory(t, node)

		writeFile(t, recordFile(old), oldRecord)
		testbed.Must(t, errors.Join(node.Del(old), gcWithoutList(node)))
		assertInventory(t, node, before)
		assertNoDelete(t, node)
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

func TestGCRemovesWhatCallsLeaveUnderRun(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := node.MustPod(t, "web")
		holdFirst(node, "POST", "/port").stall(t, node.Call("ADD", s)).Kill()
		testbed.Must(t, node.Del(attach(t, node, "db")))
		folders := []string{testbed.RunDir + "/locks", testbed.RunDir + "/unplugged"}
		testbed.Must(t, gcWithoutList(node))
		testbed.AssertSame(t, "the files: a note of the DEL", 1, len(entries(t, folders...)))

		testbed.SetAge(t, unplugNotes, longestLinger)
		testbed.Must(t, gcWithoutList(node))
		testbed.AssertSame(t, "the files", nil, entries(t, folders...))
	})
}

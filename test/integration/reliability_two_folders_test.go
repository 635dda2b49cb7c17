package integration

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// lateRemoval takes a pod's old sandbox away.
type lateRemoval struct {
	pending bool // its DEL came early, and could not finish
	call    func(*testing.T, caller, *testbed.Sandbox) *testbed.Call
}

var lateRemovals = map[string]lateRemoval{
	"DEL": {call: func(_ *testing.T, c caller, s *testbed.Sandbox) *testbed.Call { return c.call("DEL", s) }},
	"bare DEL": {call: func(_ *testing.T, c caller, s *testbed.Sandbox) *testbed.Call {
		call := bareDel(c.node, s)
		call.Config = c.config
		return call
	}},
	"GC":                    {call: func(_ *testing.T, c caller, _ *testbed.Sandbox) *testbed.Call { return c.gcOfAll() }},
	"pending delete by DEL": {true, func(t *testing.T, c caller, _ *testbed.Sandbox) *testbed.Call { return c.idleDel(t) }},
	"pending delete by GC":  {true, func(_ *testing.T, c caller, _ *testbed.Sandbox) *testbed.Call { return c.call("GC", nil) }},
}

// twoSandboxes are a pod's, each with a config of its own. Only the old one has had its ADD.
type twoSandboxes struct {
	before, after caller
	old, next     *testbed.Sandbox
}

func beginMove(t *testing.T, node *testbed.Node, moved testbed.Config, pending bool) twoSandboxes {
	t.Helper()
	old := attach(t, node, "web")
	two := twoSandboxes{caller{node, node.Config}, caller{node, moved}, old, node.MustSandbox(t, old.Pod)}
	if pending {
		two.before.leavePending(t, old)
	}
	return two
}

// assertSpared demands that the new sandbox works, and that sparing it has leaked nothing.
func (two twoSandboxes) assertSpared(t *testing.T, added *types100.Result) {
	t.Helper()
	two.after.assertWorks(t, two.next, added)
	testbed.Must(t, errors.Join(run(two.before.call("DEL", two.old)), run(two.after.call("DEL", two.old)), run(two.before.call("GC", nil))))
	two.after.assertWorks(t, two.next, added)
	testbed.Must(t, errors.Join(run(two.after.call("DEL", two.next)), run(two.before.call("GC", nil))))
	assertAllFoldersClean(t, two.after.node)
}

func TestLateRemovalSparesTheSandboxInOtherFolders(t *testing.T) {
	type folders struct{ state, ports string }
	eachCase(t, crossed(map[string]folders{
		"state-dir": {otherStateDir, testbed.PortsDir},
		"dir":       {testbed.StateDir, otherPortsDir},
		"both":      {otherStateDir, otherPortsDir},
	}, lateRemovals), func(t *testing.T, node *testbed.Node, c rowPair[folders, lateRemoval]) {
		two := beginMove(t, node, node.Config.With("state-dir", c.first.state).With("dir", c.first.ports), c.second.pending)
		added := two.after.add(t, two.next)
		call := c.second.call(t, two.before, two.old)
		if call.Verb == "GC" && !c.second.pending && c.first.state == testbed.StateDir {
			// This GC sees the new record too, and would be right to take it.
			call.Config = call.Config.Patch(`{"cni.dev/valid-attachments": [{"containerID": "` + two.next.ContainerID + `", "ifname": "eth0"}]}`)
		}
		testbed.Must(t, run(call))
		two.assertSpared(t, added)
	})
}

// As podman starts a container again: the attachment is the same, and so is the port file's owner.
func TestPendingDeleteSparesTheSameAttachmentInAnotherStateFolder(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, prepare podKind) {
		old := prepare(t, node)
		before, after := caller{node, node.Config}, caller{node, node.Config.With("state-dir", otherStateDir)}
		before.add(t, old)
		before.leavePending(t, old)
		again := node.MustSandbox(t, old.Pod)
		again.ContainerID = old.ContainerID
		added := after.add(t, again)

		testbed.Must(t, errors.Join(run(before.idleDel(t)), run(before.call("GC", nil))))
		after.assertWorks(t, again, added)
		testbed.Must(t, errors.Join(run(after.call("DEL", again)), run(before.call("GC", nil))))
		assertAllFoldersClean(t, node)
	})
}

// giveHeadStart lets a call get as far as it can. One that waits for a lock gives no sign of it.
func giveHeadStart(p *testbed.Process) {
	select {
	case <-p.Done():
	case <-time.After(500 * time.Millisecond):
	}
}

func TestRemovalDuringTheAddInAnotherStateFolderSparesIt(t *testing.T) {
	eachCase(t, lateRemovals, func(t *testing.T, node *testbed.Node, late lateRemoval) {
		two := beginMove(t, node, node.Config.With("state-dir", otherStateDir), late.pending)
		stuck := holdFirst(node, "POST", "/port")
		add := stuck.stall(t, two.after.addCall(t, two.next))
		removal := start(t, late.call(t, two.before, two.old))
		giveHeadStart(removal)
		stuck.open()
		added, err := add.Wait()
		testbed.Must(t, errors.Join(err, wait(removal)))
		two.assertSpared(t, added)
	})
}

func TestAddDuringARemovalInAnotherStateFolderEndsConnected(t *testing.T) {
	eachCase(t, lateRemovals, func(t *testing.T, node *testbed.Node, late lateRemoval) {
		two := beginMove(t, node, node.Config.With("state-dir", otherStateDir), late.pending)
		stuck := holdFirst(node, "DELETE", "/port")
		removal := stuck.stall(t, late.call(t, two.before, two.old))
		add := start(t, two.after.addCall(t, two.next))
		giveHeadStart(add)
		stuck.open()
		added, err := add.Wait()
		testbed.Must(t, errors.Join(err, wait(removal)))
		two.assertSpared(t, added)
	})
}

// The other config's GC runs before each of ADD's netlink messages, so it also
// meets a port that has its file and no link yet.
func TestConfigsThatShareOnlyThePortFolderSpareEachOther(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, prepare podKind) {
		live, starting := prepare(t, node), prepare(t, node)
		node.MustAdd(t, live)
		other := caller{node, node.Config.With("state-dir", otherStateDir)}
		theirs := prepare(t, node)
		added := other.add(t, theirs)

		passes := 0
		testbed.Must(t, runIntercepted(t, node.Call("ADD", starting), func() {
			passes++
			testbed.Must(t, run(other.call("GC", nil)))
		}, unix.SYS_SENDTO))
		if passes == 0 {
			t.Fatal("no GC ran during the ADD")
		}
		testbed.Must(t, node.GC(live, starting))
		testbed.AssertSame(t, "DELETEs sent to the agent", 0, node.Sim.Agent.Count("DELETE", "/"))
		other.assertWorks(t, theirs, added)
		testbed.Must(t, run(other.gcOfAll()))
		assertConnected(t, node, live, starting)
		testbed.Must(t, node.GC())
		assertAllFoldersClean(t, node)
	})
}

func TestTheLinksAliasAloneSaysWhoseAPortIs(t *testing.T) {
	eachCase(t, lateRemovals, func(t *testing.T, node *testbed.Node, late lateRemoval) {
		two := beginMove(t, node, node.Config, late.pending)
		oldRecord := filesUnder(t, testbed.StateDir)
		added := node.MustAdd(t, two.next)
		// The state folder and the port file now speak for the old sandbox, and only the link for the new.
		newRecord, newFile := readFile(t, recordFile(two.next)), readFile(t, portFile(two.next))
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		for path, content := range oldRecord {
			writeFile(t, path, content)
		}
		writeFile(t, portFile(two.next), strings.Replace(newFile, two.next.ContainerID, two.old.ContainerID, 1))
		node.Sim.Agent.ClearRequests()

		testbed.Must(t, run(late.call(t, two.before, two.old)))
		assertNoDelete(t, node)
		testbed.AssertSame(t, "the old sandbox's files", nil, entries(t, recordsDir, pendingDir))
		writeFile(t, recordFile(two.next), newRecord)
		byHand(t, 0, "repair")
		two.assertSpared(t, added)
	})
}

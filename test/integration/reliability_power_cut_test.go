package integration

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// emptiedFiles lists the folders whose files a power cut may leave empty, since they are not synced.
var emptiedFiles = map[string][]string{
	"the records":    {recordsDir, pendingDir},
	"the port files": {testbed.PortsDir},
	"both":           {recordsDir, pendingDir, testbed.PortsDir},
}

func TestWhatAPowerCutLeavesIsCleared(t *testing.T) {
	eachCase(t, crossed(emptiedFiles, laterCalls), func(t *testing.T, node *testbed.Node, c rowPair[[]string, laterCall]) {
		pods := attachMany(t, node, "web", 4)
		leavePendingDeletes(t, node, pods[0])
		// One ADD was cut off before its files had their names.
		for _, path := range []string{recordFile(pods[1]), portFile(pods[1])} {
			testbed.Must(t, os.Rename(path, filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")))
		}
		overwrite(t, "", entries(t, c.first...)...)
		testbed.Must(t, node.Reboot())

		assertOnly(t, node, c.second(t, node)...)
	})
}

func TestPodComesBackAfterAPowerCut(t *testing.T) {
	eachCase(t, crossed(emptiedFiles, map[string]bool{"with a DEL": true, "with none": false}),
		func(t *testing.T, node *testbed.Node, c rowPair[[]string, bool]) {
			old := attach(t, node, "web")
			attach(t, node, "gone")
			overwrite(t, "", entries(t, c.first...)...)
			testbed.Must(t, node.Reboot())
			if c.second {
				testbed.Must(t, node.Del(old))
			}
			s := node.MustSandbox(t, old.Pod)
			node.MustAdd(t, s)
			assertOnly(t, node, s)
		})
}

// A virtual machine's file is emptied too, and the agent does not write it again.
func TestAnotherProgramsPortOutlastsItsEmptiedFile(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		vm := node.MustPod(t, "vm")
		writeFile(t, portFile(vm), "")
		overwrite(t, "", entries(t, emptiedFiles["both"]...)...)
		testbed.Must(t, node.Reboot())
		postPort(t, node, vm.VMI(), vm.Pod.UID, "tap5a1b2c3d-4e", vm.Pod.Interfaces[0].MAC)

		testbed.Must(t, gcWithoutList(node))
		assertInventory(t, node, []string{"agent port " + vm.VMI()})
	})
}

func TestOnlyAStandaloneAddWaitsForTheDisk(t *testing.T) {
	eachCase(t, map[string]bool{"managed": false, "standalone": true}, func(t *testing.T, node *testbed.Node, standalone bool) {
		kind := podKinds["managed"]
		if standalone {
			kind = podKinds["standalone"]
		}
		syncs, syncsBeforeCreate := 0, 0
		testbed.Must(t, runIntercepted(t, node.Call("ADD", kind(t, node)), func() {
			syncs++
			if node.Sim.API.Count("POST", "/virtual-machines") == 0 {
				syncsBeforeCreate++
			}
		}, unix.SYS_FSYNC, unix.SYS_FDATASYNC))
		if standalone {
			testbed.AssertSame(t, "the syncs before the first create: the record and its folder", 2, syncsBeforeCreate)
		} else {
			testbed.AssertSame(t, "the syncs", 0, syncs)
		}
	})
}

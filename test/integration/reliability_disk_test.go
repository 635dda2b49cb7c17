package integration

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/testbed"
)

// diskDir holds both the port files and the state folder.
const diskDir = "/var/lib/contrail"

// resource is what a disk can run out of, as the number of bytes in a file that uses one up.
type resource int

const (
	inodes resource = 0
	blocks resource = 1
)

var resources = map[string]resource{"blocks": blocks, "inodes": inodes}

// mountDisk gives the node a small empty disk, on which blocks run out before inodes do.
func mountDisk(t *testing.T) {
	t.Helper()
	testbed.Must(t, unix.Mount("tmpfs", diskDir, "tmpfs", 0, "nr_blocks=32,nr_inodes=96"))
	testbed.Must(t, os.MkdirAll(testbed.PortsDir+"/vm", 0o755)) // as the agent makes them
}

// fillDisk uses up all of a resource but spare units.
func fillDisk(t *testing.T, r resource, spare int) {
	t.Helper()
	var files []string
	for {
		file, err := os.CreateTemp(diskDir, "filler")
		if err == nil {
			_, err = file.Write(make([]byte, r))
			testbed.Must(t, file.Close())
		}
		if errors.Is(err, unix.ENOSPC) {
			break
		}
		testbed.Must(t, err)
		files = append(files, file.Name())
	}
	for _, name := range files[:spare] {
		testbed.Must(t, os.Remove(name))
	}
}

// With one more unit free each time, each of ADD's writes fails in turn.
func TestAddOnAFullDisk(t *testing.T) {
	eachCase(t, resources, func(t *testing.T, node *testbed.Node, r resource) {
		for spare := 0; ; spare++ {
			mountDisk(t)
			fillDisk(t, r, spare)
			s := node.MustPod(t, "web")
			_, err := node.Add(s)
			t.Logf("with %d free: %v", spare, err)
			assertFilesWhole(t)
			if err == nil {
				node.RestartAgent(t)
				assertConnected(t, node, s)
			} else {
				testbed.AssertCNIError(t, err, testbed.CodeIOFailure, "no space left")
				node.AssertClean(t)
			}
			fillDisk(t, r, 0)
			testbed.Must(t, node.Del(s))
			node.AssertClean(t)
			if err == nil && spare == 0 {
				t.Fatal("ADD succeeded on a disk with no room")
			} else if err == nil {
				return
			}
		}
	})
}

func TestDelOnAFullDisk(t *testing.T) {
	eachCase(t, resources, func(t *testing.T, node *testbed.Node, r resource) {
		mountDisk(t)
		pods := attachMany(t, node, "web", 3)
		for _, remove := range []func(){
			func() { testbed.Must(t, node.Del(pods[2])) },
			func() { leavePendingDeletes(t, node, pods[1]) },
			func() { testbed.Must(t, node.GC(pods[0])) },
		} {
			fillDisk(t, r, 0)
			remove()
		}
		assertOnly(t, node, pods[0])
	})
}

func TestFullDiskLeavesTheRunningSandboxAlone(t *testing.T) {
	eachCase(t, resources, func(t *testing.T, node *testbed.Node, r resource) {
		mountDisk(t)
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		fillDisk(t, r, 0)
		testbed.AssertCNIError(t, run(node.Call("ADD", second)), testbed.CodeIOFailure)
		testbed.Must(t, errors.Join(node.Del(second), node.Sim.Agent.Restart()))
		node.AwaitPorts(t)
		assertOnly(t, node, first)
	})
}

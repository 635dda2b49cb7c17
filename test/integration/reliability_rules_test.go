package integration

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// fileEvents returns, in order, the paths in the folders to which an inotify
// event of the mask happens during work. A folder's own events carry its path.
func fileEvents(t *testing.T, mask uint32, work func(), dirs ...string) []string {
	t.Helper()
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	testbed.Must(t, err)
	defer unix.Close(fd)
	watched := map[int32]string{}
	for _, dir := range dirs {
		id, err := unix.InotifyAddWatch(fd, dir, mask)
		testbed.Must(t, err)
		watched[int32(id)] = dir
	}
	work()

	buf := make([]byte, 1<<20)
	n, err := unix.Read(fd, buf)
	if errors.Is(err, unix.EAGAIN) {
		return nil
	}
	testbed.Must(t, err)
	var paths []string
	for events := bytes.NewBuffer(buf[:n]); events.Len() > 0; {
		var event unix.InotifyEvent
		testbed.Must(t, binary.Read(events, binary.NativeEndian, &event))
		paths = append(paths, filepath.Join(watched[event.Wd], unix.ByteSliceToString(events.Next(int(event.Len)))))
	}
	return paths
}

func TestIntentIsOnDiskBeforeTheEffect(t *testing.T) {
	eachCase(t, map[string]string{"managed": "", "standalone": podNetwork}, func(t *testing.T, node *testbed.Node, network string) {
		s := podOrContainer(t, node, network)
		var changes atomic.Int32
		hook := func(r contrailsim.Request) contrailsim.Fault {
			var needed []string
			switch {
			case r.Is("POST", "/port"):
				needed = []string{recordsDir, testbed.PortsDir}
			case r.Is("POST", "/virtual-"), r.Is("POST", "/instance-ips"):
				needed = []string{recordsDir}
			case r.Is("DELETE", "/"):
				needed = []string{pendingDir}
			}
			for _, dir := range needed {
				changes.Add(1)
				if len(entries(t, dir)) != 1 {
					t.Errorf("at %s %s, %s holds %q", r.Method, r.Path, dir, entries(t, dir))
				}
			}
			return contrailsim.Fault{}
		}
		node.Sim.Agent.SetHook(hook)
		node.Sim.API.SetHook(hook)
		node.MustAdd(t, s)
		testbed.Must(t, node.Del(s))
		if changes.Load() < 3 {
			t.Errorf("only %d checks ran", changes.Load())
		}
	})
}

func TestFilesAreWrittenOnlyUnderTemporaryNames(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		first := attach(t, node, "web")
		written := fileEvents(t, unix.IN_CREATE|unix.IN_MODIFY, func() {
			attach(t, node, "db")
			node.MustAdd(t, node.MustSandbox(t, first.Pod))
		}, recordsDir, testbed.PortsDir)

		if len(written) < 4 {
			t.Errorf("two ADDs wrote only %q", written)
		}
		for _, path := range written {
			if !strings.HasPrefix(filepath.Base(path), ".") || slices.Contains([]string{".conf", ".conflist", ".json"}, filepath.Ext(path)) {
				t.Errorf("%s was written in place, or under a name that others read", path)
			}
		}
	})
}

func TestGCWaitsForASilentAgentOnce(t *testing.T) {
	eachCase(t, map[string]string{"in an ADD": "ADD", "in GC": "GC"}, func(t *testing.T, node *testbed.Node, verb string) {
		leavePendingDeletes(t, node, attachMany(t, node, "gone", 8)...)
		node.AgeLastPass(t)
		node.Sim.Agent.ClearRequests()
		node.Sim.Agent.SetHook(answering("DELETE", "/", contrailsim.Fault{Hang: true}))
		if verb == "ADD" {
			assertConnected(t, node, attach(t, node, "web"))
		} else {
			testbed.AssertCNIError(t, gcWithoutList(node), testbed.CodeTryLater, "no answer in time")
		}
		testbed.AssertSame(t, "the DELETEs sent", 1, node.Sim.Agent.Count("DELETE", "/port/"))
	})
}

func TestNamesNeverEscapeIntoPathsOrURLs(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		victim := attach(t, node, "victim")
		s := node.MustPod(t, "web")
		node.Sim.Agent.ClearRequests()
		named := func(name string) func(*testbed.Call) {
			return func(c *testbed.Call) { c.Args = "K8S_POD_NAMESPACE=demo;K8S_POD_NAME=" + name }
		}
		for variable, changes := range map[string][]func(*testbed.Call){
			"K8S_POD_NAME":    {named("victim?x"), named("victim#x"), named("../../port/" + victim.VMI()), named("victim HTTP/1.1\r\n")},
			"CNI_CONTAINERID": {func(c *testbed.Call) { c.ContainerID = "../../ports/" + victim.VMI() }},
			"CNI_IFNAME":      {func(c *testbed.Call) { c.IfName = "../../lock" }},
		} {
			for _, change := range changes {
				add, del := node.Call("ADD", s), node.Call("DEL", s)
				change(add)
				change(del)
				testbed.AssertCNIError(t, run(add), testbed.CodeBadEnvironment, variable)
				_ = run(del) // it may refuse the name, or have no use for it
			}
		}
		if requests := node.Sim.Agent.Requests(); len(requests) > 0 {
			t.Errorf("the agent got %s %s", requests[0].Method, requests[0].Path)
		}
		assertOnly(t, node, victim)
	})
}

func TestStdoutIsOnlyTheProtocol(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		// A pipe that nobody reads makes the plugin look for another place to log.
		pipe := filepath.Join(t.TempDir(), "log")
		testbed.Must(t, unix.Mkfifo(pipe, 0o644))
		node.Configure(t, node.Config.Set("log", nil).With("log-file", pipe).With("log-level", "debug"))
		s := node.MustPod(t, "web")

		for _, verb := range []string{"ADD", "STATUS", "GC", "DEL"} {
			p := start(t, node.Call(verb, s))
			testbed.Must(t, wait(p))
			if out := p.Stdout.Bytes(); verb == "ADD" && !json.Valid(out) || verb != "ADD" && len(out) > 0 {
				t.Errorf("%s printed %s", verb, out)
			}
		}
		node.AssertClean(t)
	})
}

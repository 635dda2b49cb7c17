package integration

import (
	"errors"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestDelDuringTheMonitorsLookEndsThePort(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, file := attachWith(t, node, "web", node.Config)
		loseEverything(t, node, file)
		stuck := holdFirst(node, "GET", "/port/"+filepath.Base(file))
		startMonitor(t)
		stuck.await(t)
		testbed.Must(t, node.Del(s))
		node.Sim.Agent.ClearRequests()
		stuck.open()
		awaitPasses(t, node, 3)
		testbed.AssertSame(t, "the POSTs after DEL", 0, node.Sim.Agent.Count("POST", "/port"))
		node.AssertClean(t)
	})
}

func TestDelWaitsForARepair(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, file := attachWith(t, node, "web", node.Config)
		loseEverything(t, node, file)
		stuck := holdFirst(node, "POST", "/port")
		m := startMonitor(t)
		stuck.await(t)
		testbed.Must(t, m.Process.Signal(syscall.SIGSTOP)) // so that it keeps its locks, however slow this machine is
		del, err := node.Call("DEL", s).Start()
		testbed.Must(t, err)
		select {
		case <-del.Done():
		case <-time.After(500 * time.Millisecond):
		}
		testbed.AssertSame(t, "the DELETEs during the repair", 0, node.Sim.Agent.Count("DELETE", "/port"))
		stuck.open()
		testbed.Eventually(t, "the port", func() bool { return len(node.Sim.Agent.Ports()) == 1 })
		m.Kill()
		_, err = del.Wait()
		testbed.Must(t, errors.Join(err, node.GC()))
		node.AssertClean(t)
	})
}

func TestAgentThatHangsOnARepairHoldsUpNoDel(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, file := attachWith(t, node, "web", node.Config)
		loseEverything(t, node, file)
		posted := make(chan struct{})
		notify := sync.OnceFunc(func() { close(posted) })
		node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("POST", "/port") {
				notify()
			}
			return contrailsim.Fault{Hang: r.Is("POST", "/port")}
		})
		startMonitor(t)
		<-posted
		testbed.Must(t, node.Del(s))
		if link, err := s.HostLink("eth0"); err == nil {
			t.Errorf("DEL left the link %s", link.Attrs().Name)
		}
	})
}

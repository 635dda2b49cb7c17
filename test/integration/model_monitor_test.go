package integration

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// isWatched is true of a sandbox that the monitor can find: its record is where its link says.
func isWatched(s *modelSandbox) bool { return isLive(s) && s.folder == s.cached.stateDir }

func allWatched(m *model) bool { return len(m.where(isWatched)) == len(m.where(isLive)) }

// launchMonitor leaves it running beside the steps that follow, until one needs it gone.
func launchMonitor(m *model) {
	if m.monitor == nil {
		var err error
		m.monitor, err = testbed.StartMonitor(50 * time.Millisecond)
		testbed.Must(m.t, err)
	}
}

// killMonitor also precedes whatever counts on a lock being free, or on a folder staying away.
func killMonitor(m *model) {
	if m.monitor != nil && !m.monitor.Kill() {
		m.t.Errorf("the monitor has ended by itself:\n%s", m.monitor.Log())
	}
	m.monitor = nil
	m.node.AwaitAbandoned(m.t)
}

// portsOf lists the VMIs that the agent holds for a live sandbox.
func (m *model) portsOf(s *modelSandbox) (vmis []string) {
	for _, port := range m.node.Sim.Agent.Ports() {
		if slices.ContainsFunc(s.result.Interfaces, func(end *types100.Interface) bool { return end.Name == port.Link }) {
			vmis = append(vmis, port.VMI)
		}
	}
	return vmis
}

// damage harms some ports, and returns when the monitor has mended them.
func (m *model) damage(sandboxes []*modelSandbox, harm func(vmis []string)) {
	var vmis []string
	for _, s := range sandboxes {
		m.note("%s", s)
		vmis = append(vmis, m.portsOf(s)...)
	}
	launchMonitor(m)
	harm(vmis)
	if m.oneIn(2) {
		after := time.Duration(m.rand.Int64N(int64(modelLinger / 2)))
		m.note("the monitor restarts after %s", after.Round(time.Millisecond))
		time.Sleep(after)
		killMonitor(m)
		launchMonitor(m)
	}
	testbed.Eventually(m.t, "the monitor to mend the ports", func() bool {
		held := m.node.Sim.Agent.Ports()
		return !slices.ContainsFunc(vmis, func(vmi string) bool {
			file, _ := os.ReadFile(filepath.Join(testbed.PortsDir, vmi))
			return !bytes.Contains(file, []byte("cni-owner")) ||
				!slices.ContainsFunc(held, func(p contrailsim.Port) bool { return p.VMI == vmi && p.Resolved && !p.Deleting })
		})
	})
	m.node.AwaitPorts(m.t)
}

func (m *model) removeFiles(vmis []string) {
	for _, vmi := range vmis {
		testbed.Must(m.t, os.Remove(filepath.Join(testbed.PortsDir, vmi)))
	}
}

func losePortFile(m *model) { m.damage([]*modelSandbox{m.one(isWatched)}, m.removeFiles) }

func restartWithoutFiles(m *model) {
	m.damage(m.where(isLive), func(vmis []string) {
		m.node.Sim.Agent.Stop()
		m.removeFiles(vmis)
		testbed.Must(m.t, m.node.Sim.Agent.Start())
	})
}

// landLateDelete is a DELETE that an earlier sandbox's DEL gave up on.
func landLateDelete(m *model) {
	m.damage([]*modelSandbox{m.one(isWatched)}, func(vmis []string) {
		request, err := http.NewRequest(http.MethodDelete, "http://"+m.node.Sim.Agent.Addr()+"/port/"+vmis[0], nil)
		testbed.Must(m.t, err)
		request.Close = true
		reply, err := http.DefaultClient.Do(request)
		testbed.Must(m.t, err)
		testbed.Must(m.t, reply.Body.Close())
	})
}

// restartSlowly has the agent take many of the monitor's passes to resolve the ports that it replays.
func restartSlowly(m *model) {
	agent := m.node.Sim.Agent
	var ports []string
	m.damage(m.where(isLive), func(vmis []string) {
		ports = vmis
		agent.SetTiming(contrailsim.Timing{Resolve: 2 * modelLinger})
		agent.ClearRequests()
		testbed.Must(m.t, agent.Restart())
		agent.SetTiming(m.timing)
	})
	for _, vmi := range ports {
		testbed.AssertSame(m.t, "the DELETEs of the slow port "+vmi, 0, agent.Count("DELETE", "/port/"+vmi))
	}
}

// wedgeLivePort is a late DELETE, and another program's POST right after it.
func wedgeLivePort(m *model) {
	killMonitor(m)
	s := m.one(isWatched)
	vmi := m.portsOf(s)[0]
	body := readFile(m.t, filepath.Join(testbed.PortsDir, vmi))
	tellAgent(m.t, m.node, "DELETE", "/port/"+vmi, "")
	tellAgent(m.t, m.node, "POST", "/port", body)
	testbed.Eventually(m.t, "the agent to serve both", func() bool {
		return !slices.ContainsFunc(m.node.Sim.Agent.Ports(), func(p contrailsim.Port) bool { return p.Deleting })
	})
	m.damage([]*modelSandbox{s}, func([]string) {})
}

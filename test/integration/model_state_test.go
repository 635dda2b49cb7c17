package integration

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	podNames    = 4  // few, so that names are reused
	maxHeld     = 10 // sandboxes that are not deleted yet
	keptDeleted = 4  // for repeated DELs
)

// model is what the runtime believes. No choice depends on how a race turned
// out, so a seed always gives the same steps.
type model struct {
	t          *testing.T
	node       *testbed.Node
	rand       *rand.Rand
	standalone bool // each container has a VMI of its own, so no sandbox displaces another

	pods      [podNames]*contrailsim.Pod // the current pod of each name
	sandboxes []*modelSandbox            // oldest first
	// addWasCutShort means that a delete may be waiting for a late create, since the last drain.
	addWasCutShort  bool
	agentDown       bool
	settings        modelSettings // of the config that is installed
	folders         []string      // the monitor's own state folder, and those that calls were given since the last drain
	installedFolder string        // the state folder of the config that the last ADD or GC had
	moves           int
	timing          contrailsim.Timing      // the agent's
	monitor         *testbed.RunningMonitor // nil while none runs

	history             []string
	took                map[string]time.Duration // by verb: the last undisturbed call
	calls, kills, pings int
}

type phase int

const (
	phaseUnsure     phase = iota // given up by the runtime, in whatever state; waits for its DEL
	phaseLive                    // has to pass traffic
	phaseSuperseded              // a later sandbox of its pod has the port
	phaseDeleted
)

type modelSandbox struct {
	*testbed.Sandbox
	pod       *contrailsim.Pod
	phase     phase
	result    *types100.Result
	lost      bool // its namespace is gone
	forgotten bool // the runtime will send no DEL, and leaves it out of GC's list

	cached      modelSettings // those of its ADD
	folder      string        // where its record is, if it has one; empty once that is wiped
	reusesID    bool          // an earlier container of its ID may have left a record, under other settings
	interrupted bool          // a call for it was killed
	recordStays bool          // its DEL could not find its record, which is left to GC
}

func isLive(s *modelSandbox) bool    { return s.phase == phaseLive }
func isHeld(s *modelSandbox) bool    { return s.phase != phaseDeleted }
func isDeleted(s *modelSandbox) bool { return s.phase == phaseDeleted }
func isKnown(s *modelSandbox) bool   { return isHeld(s) && !s.forgotten }
func isStopped(s *modelSandbox) bool { return isKnown(s) && !isLive(s) }
func isSure(s *modelSandbox) bool    { return s.phase != phaseUnsure || s.lost }

func (m *model) where(keep func(*modelSandbox) bool) []*modelSandbox {
	return slices.DeleteFunc(slices.Clone(m.sandboxes), func(s *modelSandbox) bool { return !keep(s) })
}

func (m *model) one(keep func(*modelSandbox) bool) *modelSandbox { return pick(m, m.where(keep)) }

// canRestart is true of a sandbox that does not run, and whose pod still exists.
func (m *model) canRestart(s *modelSandbox) bool {
	return !isLive(s) && slices.Contains(m.pods[:], s.pod)
}

func pick[T any](m *model, items []T) T { return items[m.rand.IntN(len(items))] }

func (m *model) oneIn(n int) bool { return m.rand.IntN(n) == 0 }

// createPod replaces the pod of a name. The manager may be late, and until it
// acts, the name leads to the old pod.
func (m *model) createPod(name int) *contrailsim.Pod {
	old, pod := m.pods[name], contrailsim.Pod{}
	if !m.standalone {
		m.demote(old, phaseUnsure)
		pod = contrailsim.Pod{Namespace: "demo", Name: fmt.Sprint("web-", name), Interfaces: []contrailsim.Interface{{}}}
		if m.oneIn(2) {
			pod.Delay = time.Duration(m.rand.IntN(80)) * time.Millisecond
		}
		if m.node.Sim.Release.AtLeast(contrailsim.R51) && m.oneIn(4) {
			pod.Interfaces = append(pod.Interfaces, contrailsim.Interface{Network: sideNetwork})
		}
		if old != nil {
			// A manager keeps the order of events, however late it is.
			testbed.Must(m.t, m.node.Sim.PublishPod(old.UID))
		}
		var err error
		pod, err = m.node.Sim.AddPod(pod)
		testbed.Must(m.t, err)
		m.note("create %s with UID %.8s after %s", pod.Name, pod.UID, pod.Delay)
	}
	m.pods[name] = &pod
	return &pod
}

func (m *model) removePod(pod *contrailsim.Pod) {
	if name := slices.Index(m.pods[:], pod); name >= 0 && !m.standalone {
		m.note("remove %s from Contrail", pod.Name)
		m.demote(pod, phaseUnsure)
		m.node.Sim.RemovePod(pod.UID)
		m.pods[name] = nil
	}
}

// somePod returns an existing pod if it happens on one.
func (m *model) somePod() *contrailsim.Pod {
	name := m.rand.IntN(podNames)
	if m.pods[name] == nil {
		return m.createPod(name)
	}
	return m.pods[name]
}

// demote ends the life of a pod's live sandbox.
func (m *model) demote(pod *contrailsim.Pod, to phase) {
	for _, s := range m.where(isLive) {
		if s.pod == pod && !m.standalone {
			s.phase = to
		}
	}
}

func (m *model) newSandbox(pod *contrailsim.Pod) *modelSandbox {
	made := m.node.MustSandbox(m.t, *pod)
	made.OmitUID = m.oneIn(4)
	s := &modelSandbox{Sandbox: made, pod: pod, cached: m.settings, folder: m.settings.stateDir}
	m.sandboxes = append(m.sandboxes, s)
	return s
}

// lose accounts for a namespace that has gone with no DEL.
func (m *model) lose(s *modelSandbox) {
	s.lost = true
	if isHeld(s) {
		s.phase, s.forgotten = phaseUnsure, s.forgotten || m.oneIn(2)
	}
}

func (m *model) discard(s *modelSandbox) {
	testbed.Must(m.t, s.Destroy())
	m.sandboxes = slices.DeleteFunc(m.sandboxes, func(other *modelSandbox) bool { return other == s })
}

func (m *model) evict() {
	old := m.where(isDeleted)
	for _, s := range old[:max(0, len(old)-keptDeleted)] {
		m.discard(s)
	}
}

// assertRemoved checks what has to be gone at once, even while Contrail is down.
func (m *model) assertRemoved(s *modelSandbox) {
	m.t.Helper()
	if s.folder != "" && !s.recordStays {
		record := filepath.Join(s.folder, "attachments", s.cached.name+":"+s.ContainerID+":eth0")
		if _, err := os.Lstat(record); !os.IsNotExist(err) {
			m.t.Fatalf("%s still has the record %s (error: %v)", s, record, err)
		}
	}
	if s.lost || s.phase != phaseLive {
		return // the link may be a successor's to remove, if its ADD was killed
	}
	if addresses, err := s.Addresses(""); err != nil || len(addresses) > 0 {
		m.t.Fatalf("%s still has the addresses %v (error: %v)", s, addresses, err)
	}
}

func addrOf(ip net.IP) netip.Addr { return netip.MustParseAddr(ip.String()) }

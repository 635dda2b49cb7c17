package integration

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/testbed"
)

// codeSuccess stands for success among the CNI error codes that a call may end with.
const codeSuccess uint = 0

// modelCall is a run of the plugin, with the model's prediction.
type modelCall struct {
	*testbed.Call
	what    string
	allowed []uint
	hurried bool
	// then updates the model, and checks the call's effect.
	then func(*types100.Result)
}

// hurry gives the call so little time that it may leave a request behind.
func (c *modelCall) hurry() {
	c.Config = c.Config.With("timeout", "60ms")
	c.hurried = true
}

func (m *model) prepare(verb string, s *modelSandbox, with modelSettings) *modelCall {
	c := &modelCall{Call: m.node.Call(verb, nil), what: verb, allowed: []uint{codeSuccess}, then: func(*types100.Result) {}}
	if s != nil {
		c.Call = m.node.Call(verb, s.Sandbox)
		c.what = fmt.Sprint(verb, " ", s)
	}
	c.Config = with.apply(c.Config)
	c.what = fmt.Sprint(c.what, " ", with)
	if verb == "ADD" || verb == "GC" {
		m.node.ReplaceInstalled(m.t, c.Config) // the runtime has just read it there
		m.installedFolder = with.stateDir
	}
	if !slices.Contains(m.folders, with.stateDir) {
		m.folders = append(m.folders, with.stateDir)
	}
	if m.agentDown && verb != "GC" {
		c.hurry() // its time is going to run out
	}
	return c
}

func (m *model) add(s *modelSandbox) *modelCall {
	c := m.prepare("ADD", s, s.cached)
	if m.agentDown {
		c.allowed = []uint{testbed.CodeTryLater}
		return c
	}
	c.then = func(result *types100.Result) {
		m.demote(s.pod, phaseSuperseded)
		m.assertOwnAddresses(s, result)
		m.assertMTU(s)
		s.phase, s.result = phaseLive, result
	}
	return c
}

func (m *model) assertOwnAddresses(s *modelSandbox, result *types100.Result) {
	var got []netip.Addr
	for _, ip := range result.IPs {
		got = append(got, addrOf(ip.Address.IP))
	}
	if len(got) == 0 || !m.standalone && !slices.Equal(got, s.IPs()) {
		m.t.Fatalf("%s got the addresses %v, and its pod has %v", s, got, s.IPs())
	}
	for _, other := range m.where(isLive) {
		if addrOf(other.result.IPs[0].Address.IP) == got[0] {
			m.t.Fatalf("%s got %s, which %s has", s, got[0], other)
		}
	}
}

func (m *model) assertMTU(s *modelSandbox) {
	link, err := s.Netlink.LinkByName("eth0")
	testbed.Must(m.t, err)
	if link.Attrs().MTU != s.cached.mtu {
		m.t.Fatalf("%s has the MTU %d, and its config says %d", s, link.Attrs().MTU, s.cached.mtu)
	}
}

// del sends the config that the runtime cached at ADD, or the one that is installed now.
func (m *model) del(s *modelSandbox) *modelCall {
	if m.oneIn(2) || s.reusesID { // other settings may name the earlier container's attachment
		return m.delWith(s, s.cached)
	}
	return m.delWith(s, m.settings)
}

func (m *model) delWith(s *modelSandbox, with modelSettings) *modelCall {
	c := m.prepare("DEL", s, with)
	if m.oneIn(4) {
		edit := pick(m, invalidModelEdits)
		c.Config = c.Config.Patch(edit)
		c.what += " with " + edit
	}
	if m.oneIn(3) && with.stateDir == s.folder { // without its record, DEL goes by the namespace
		c.Netns = ""
		c.what += " without netns"
	}
	if m.oneIn(3) {
		c.Args = ""
		c.what += " without args"
	}
	c.then = func(*types100.Result) {
		renamed := with.name != s.cached.name
		// A pod's DEL looks in another folder than the node's only if a link or a port file vouches for it.
		outOfSight := with.stateDir != s.folder || !m.standalone && s.folder != m.installedFolder && !isWatched(s)
		s.recordStays = (outOfSight || renamed) && (isHeld(s) || s.recordStays)
		if renamed { // that DEL was for another attachment, so the link ends with the sandbox
			testbed.Must(m.t, s.Destroy())
			s.lost = true
		}
		m.assertRemoved(s)
		s.phase = phaseDeleted
	}
	return c
}

func (m *model) check(s *modelSandbox) *modelCall {
	c := m.prepare("CHECK", s, s.cached)
	if s.result != nil {
		c.After(s.result)
	}
	// A pod's config is held to the node's folder.
	inSight := s.folder == s.cached.stateDir || !m.standalone && s.folder == m.installedFolder
	switch {
	case s.lost:
		c.allowed = []uint{testbed.CodeBadEnvironment}
	case !inSight && !s.reusesID, s.phase == phaseDeleted && !s.recordStays && !s.reusesID:
		c.allowed = []uint{testbed.CodeUnknownContainer}
	case !inSight, s.phase == phaseDeleted:
		c.allowed = []uint{testbed.CodeUnknownContainer, testbed.CodeDrifted, testbed.CodeTryLater} // it may find a stale record
	case m.agentDown:
		c.allowed = []uint{testbed.CodeTryLater}
	case s.phase == phaseSuperseded:
		c.allowed = []uint{testbed.CodeDrifted}
	}
	if s.phase == phaseSuperseded {
		c.allowed = append(c.allowed, testbed.CodeUnknownContainer) // its successor, or a gc pass, may have dropped its record
	}
	return c
}

// gc has to remove the sandboxes whose namespace is gone or, given a list, those
// that are not on it. It knows only the records of its network, in its state folder.
func (m *model) gc(with modelSettings, withList bool) *modelCall {
	killMonitor(m) // GC would pass over what it has locked
	c := m.prepare("GC", nil, with)
	doomed := m.where(func(s *modelSandbox) bool {
		inSight := s.folder == with.stateDir && s.cached.name == with.name || s.folder == "" && s.lost
		return inSight && s.forgotten && isHeld(s) && (withList || s.lost && !m.mayLookLinked(s))
	})
	if withList {
		valid := []types.GCAttachment{}
		for _, s := range m.where(isKnown) {
			valid = append(valid, types.GCAttachment{ContainerID: s.ContainerID, IfName: "eth0"})
		}
		list, err := json.Marshal(valid)
		testbed.Must(m.t, err)
		c.Config = c.Config.Patch(fmt.Sprintf(`{%q: %s}`, pick(m, []string{"cni.dev/valid-attachments", "cni.dev/attachments"}), list))
		c.what += fmt.Sprint(" listing ", len(valid))
	} else if m.oneIn(2) {
		c.Config = append(testbed.Config(`{"cni.dev/valid-attachments": null,`), c.Config[1:]...) // a patch cannot hold a null
		c.what += " listing null"
	}
	if m.agentDown || m.standalone && m.addWasCutShort {
		c.allowed = append(c.allowed, testbed.CodeTryLater) // if it has a pending delete
	}
	c.then = func(*types100.Result) {
		for _, s := range doomed {
			m.assertRemoved(s)
			s.phase = phaseDeleted
		}
	}
	return c
}

// mayLookLinked is true if another sandbox's link may keep s from looking stale.
// An ADD may be killed between taking the port and replacing the link, and one
// that has another state folder does not say so in that of s.
func (m *model) mayLookLinked(s *modelSandbox) bool {
	elsewhere := func(other *modelSandbox) bool { return other.pod == s.pod && other.folder != s.folder && !other.lost }
	return !m.standalone && (s.result == nil || hasSandbox(elsewhere)(m))
}

package model_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/containernetworking/cni/pkg/types"
	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/testbed"
)

// The outcomes of a call: success, or a CNI error code.
const (
	success      uint = 0
	unknown           = types.ErrUnknownContainer
	noNamespace       = types.ErrInvalidEnvironmentVariables
	tryLater          = types.ErrTryAgainLater
	drifted      uint = 100
	lostTakeover uint = 101
)

// call is a run of the plugin, with the model's prediction.
type call struct {
	*testbed.Call
	what    string
	allowed []uint
	// then updates the model, and checks the call's effect.
	then func(*types100.Result)
}

func (m *model) prepare(verb string, s *sandbox, with settings) *call {
	c := &call{Call: m.node.Call(verb, nil), what: verb, allowed: []uint{success}, then: func(*types100.Result) {}}
	if s != nil {
		c.Call, c.what = m.node.Call(verb, s.Sandbox), fmt.Sprint(verb, " ", s)
	}
	c.Config, c.what = with.apply(c.Config), fmt.Sprint(c.what, " ", with)
	if verb == "ADD" || verb == "GC" {
		m.node.ReplaceInstalled(m.t, c.Config) // the runtime has just read it there
	}
	if !slices.Contains(m.folders, with.stateDir) {
		m.folders = append(m.folders, with.stateDir)
	}
	if m.agentDown && verb != "GC" {
		c.Config = c.Config.With("timeout", "60ms") // it is going to expire
	}
	return c
}

func (m *model) add(s *sandbox) *call {
	c := m.prepare("ADD", s, s.cached)
	if m.agentDown {
		c.allowed = []uint{tryLater}
		return c
	}
	c.then = func(result *types100.Result) {
		m.demote(s.pod, superseded)
		m.assertOwnAddresses(s, result)
		m.assertMTU(s)
		s.phase, s.result = live, result
	}
	return c
}

func (m *model) assertOwnAddresses(s *sandbox, result *types100.Result) {
	var got []netip.Addr
	for _, ip := range result.IPs {
		got = append(got, addr(ip.Address.IP))
	}
	if len(got) == 0 || !m.standalone && !slices.Equal(got, s.IPs()) {
		m.t.Fatalf("%s got the addresses %v, and its pod has %v", s, got, s.IPs())
	}
	for _, other := range m.where(isLive) {
		if addr(other.result.IPs[0].Address.IP) == got[0] {
			m.t.Fatalf("%s got %s, which %s has", s, got[0], other)
		}
	}
}

func (m *model) assertMTU(s *sandbox) {
	link, err := s.Netlink.LinkByName("eth0")
	testbed.Must(m.t, err)
	if link.Attrs().MTU != s.cached.mtu {
		m.t.Fatalf("%s has the MTU %d, and its config says %d", s, link.Attrs().MTU, s.cached.mtu)
	}
}

// del sends the config that the runtime cached at ADD, or the one that is installed now.
func (m *model) del(s *sandbox) *call {
	// Without the record, only its name tells a standalone network from the container's others.
	untraceable := m.standalone && m.settings.name != s.cached.name && m.settings.stateDir != s.folder
	if m.oneIn(2) || s.reusesID || untraceable { // other settings may name the earlier container's attachment
		return m.delWith(s, s.cached)
	}
	return m.delWith(s, m.settings)
}

func (m *model) delWith(s *sandbox, with settings) *call {
	c := m.prepare("DEL", s, with)
	if m.oneIn(4) {
		edit := pick(m, invalidEdits)
		c.Config, c.what = c.Config.Patch(edit), c.what+" with "+edit
	}
	if m.oneIn(3) && with.stateDir == s.folder { // without its record, DEL goes by the namespace
		c.Netns, c.what = "", c.what+" without netns"
	}
	if m.oneIn(3) {
		c.Args, c.what = "", c.what+" without args"
	}
	c.then = func(*types100.Result) {
		looksRepeated := s.interrupted && with.name != s.cached.name && c.Netns != "" // the namespace may have no link
		s.recordStays = (with.stateDir != s.folder || looksRepeated) && (isHeld(s) || s.recordStays)
		m.assertRemoved(s)
		s.phase = deleted
	}
	return c
}

func (m *model) check(s *sandbox) *call {
	c := m.prepare("CHECK", s, s.cached)
	if s.result != nil {
		c.After(s.result)
	}
	switch {
	case s.lost:
		c.allowed = []uint{noNamespace}
	case s.cached.stateDir != s.folder && !s.reusesID, s.phase == deleted && !s.recordStays && !s.reusesID:
		c.allowed = []uint{unknown}
	case s.cached.stateDir != s.folder, s.phase == deleted:
		c.allowed = []uint{unknown, drifted, tryLater} // it may find a stale record
	case m.agentDown:
		c.allowed = []uint{tryLater}
	case s.phase == superseded:
		c.allowed = []uint{drifted}
	}
	if s.phase == superseded {
		c.allowed = append(c.allowed, unknown) // its successor, or a gc pass, may have dropped its record
	}
	return c
}

// gc has to remove the sandboxes whose namespace is gone or, given a list, those
// that are not on it. It knows only the records of its network, in its state folder.
func (m *model) gc(with settings, withList bool) *call {
	killMonitor(m) // GC would pass over what it has locked
	c := m.prepare("GC", nil, with)
	doomed := m.where(func(s *sandbox) bool {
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
	if m.agentDown {
		c.allowed = append(c.allowed, tryLater) // if it has a pending delete
	}
	c.then = func(*types100.Result) {
		for _, s := range doomed {
			m.assertRemoved(s)
			s.phase = deleted
		}
	}
	return c
}

// mayLookLinked is true if another sandbox's link may keep s from looking stale.
// An ADD may be killed between taking the port and replacing the link, and one
// that has another state folder does not say so in that of s.
func (m *model) mayLookLinked(s *sandbox) bool {
	elsewhere := func(other *sandbox) bool { return other.pod == s.pod && other.folder != s.folder && !other.lost }
	return !m.standalone && (s.result == nil || has(elsewhere)(m))
}

// run starts the calls in order, so that they overlap, and then judges each.
func (m *model) run(calls ...*call) {
	started := time.Now()
	var processes []*testbed.Process
	for _, c := range calls {
		processes = append(processes, m.start(c))
	}
	for _, p := range processes {
		<-p.Done()
	}
	m.slowAPI.finish()
	if len(calls) == 1 && !m.agentDown {
		m.took[calls[0].Verb] = time.Since(started)
	}
	for i, c := range calls {
		result, err := processes[i].Wait()
		m.judge(c, err)
		c.then(result)
	}
}

// overtake starts slow, and keeps its config from it until fast is done. Slow has to succeed.
func (m *model) overtake(slow, fast *call) {
	var output bytes.Buffer
	cmd := slow.Command()
	cmd.Stdin, cmd.Stdout = nil, &output
	stdin, err := cmd.StdinPipe()
	testbed.Must(m.t, err)
	testbed.Must(m.t, cmd.Start())
	m.calls++
	m.note("%s stalls", slow.what)
	m.run(fast)
	_, err = stdin.Write(slow.Config)
	if err := errors.Join(err, stdin.Close(), cmd.Wait()); err != nil {
		m.t.Fatalf("%s: %v: %s", slow.what, err, &output)
	}
}

// kill ends a call at a random moment, more often an early one: most of a call's
// changes precede its long waits. The runtime counts the call as failed even if it was done.
func (m *model) kill(c *call) {
	p := m.start(c)
	fraction := m.rand.Float64()
	after := time.Duration(fraction * fraction * float64(m.took[c.Verb]))
	select {
	case <-time.After(after):
	case <-p.Done():
	}
	if p.Kill() {
		m.slowAPI.finish()
		m.kills++
		m.note("%s killed after %s", c.what, after.Round(time.Microsecond))
		return
	}
	_, err := p.Wait()
	m.judge(c, err)
}

func (m *model) start(c *call) *testbed.Process {
	p, err := c.Start()
	testbed.Must(m.t, err)
	m.calls++
	return p
}

func (m *model) judge(c *call, err error) {
	outcome := success
	if cniErr, ok := errors.AsType[*types.Error](err); ok {
		outcome = cniErr.Code
	} else if err != nil {
		m.t.Fatalf("%s: %v", c.what, err)
	}
	m.note("%s -> %d", c.what, outcome)
	if !slices.Contains(c.allowed, outcome) {
		m.t.Fatalf("%s ended with code %d (%v), and the model allows %v", c.what, outcome, err, c.allowed)
	}
}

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

func (m *model) prepare(verb string, s *sandbox) *call {
	c := &call{Call: m.node.Call(verb, nil), what: verb, allowed: []uint{success}, then: func(*types100.Result) {}}
	if s != nil {
		c.Call, c.what = m.node.Call(verb, s.Sandbox), fmt.Sprint(verb, " ", s)
	}
	if m.agentDown && verb != "GC" {
		c.Config = c.Config.With("timeout", "60ms") // it is going to expire
	}
	return c
}

func (m *model) add(s *sandbox) *call {
	c := m.prepare("ADD", s)
	if m.agentDown {
		c.allowed = []uint{tryLater}
		return c
	}
	c.then = func(result *types100.Result) {
		m.demote(s.pod, superseded)
		m.assertOwnAddresses(s, result)
		s.phase, s.result = live, result
	}
	return c
}

func (m *model) assertOwnAddresses(s *sandbox, result *types100.Result) {
	var got []netip.Addr
	for _, ip := range result.IPs {
		got = append(got, addr(ip.Address.IP))
	}
	if len(got) == 0 || !m.own && !slices.Equal(got, s.IPs()) {
		m.t.Fatalf("%s got the addresses %v, and its pod has %v", s, got, s.IPs())
	}
	for _, other := range m.where(isLive) {
		if addr(other.result.IPs[0].Address.IP) == got[0] {
			m.t.Fatalf("%s got %s, which %s has", s, got[0], other)
		}
	}
}

func (m *model) del(s *sandbox) *call {
	c := m.prepare("DEL", s)
	if m.oneIn(3) {
		c.Netns, c.what = "", c.what+" without netns"
	}
	if m.oneIn(3) {
		c.Args, c.what = "", c.what+" without args"
	}
	c.then = func(*types100.Result) {
		m.assertReleased(s)
		s.phase = deleted
	}
	return c
}

func (m *model) check(s *sandbox) *call {
	c := m.prepare("CHECK", s)
	if s.result != nil {
		c.After(s.result)
	}
	switch {
	case s.lost:
		c.allowed = []uint{noNamespace}
	case s.phase == deleted:
		c.allowed = []uint{unknown}
	case m.agentDown:
		c.allowed = []uint{tryLater}
	case s.phase == superseded:
		c.allowed = []uint{drifted}
	}
	if s.phase == superseded {
		c.allowed = append(c.allowed, unknown) // housekeeping may have dropped its record
	}
	return c
}

// gc has to release the sandboxes whose namespace is gone or, given a list,
// those that are not on it.
func (m *model) gc(withList bool) *call {
	c := m.prepare("GC", nil)
	doomed := m.where(func(s *sandbox) bool { return s.lost && s.forgotten && isHeld(s) })
	if withList {
		valid := []types.GCAttachment{}
		for _, s := range m.where(isKnown) {
			valid = append(valid, types.GCAttachment{ContainerID: s.ContainerID, IfName: "eth0"})
		}
		list, err := json.Marshal(valid)
		testbed.Must(m.t, err)
		c.Config = c.Config.Patch(fmt.Sprintf(`{%q: %s}`, pick(m, []string{"cni.dev/valid-attachments", "cni.dev/attachments"}), list))
		c.what = fmt.Sprint("GC listing ", len(valid))
		doomed = m.where(func(s *sandbox) bool { return s.forgotten && isHeld(s) })
	} else {
		doomed = slices.DeleteFunc(doomed, m.mayOwnAnothersLink)
	}
	if m.agentDown {
		c.allowed = append(c.allowed, tryLater) // if it has a delete to pay
	}
	c.then = func(*types100.Result) {
		for _, s := range doomed {
			m.assertReleased(s)
			s.phase = deleted
		}
	}
	return c
}

// mayOwnAnothersLink is true if an ADD for s may have been killed between
// taking the port and replacing the link, which then keeps s from looking dead.
func (m *model) mayOwnAnothersLink(s *sandbox) bool {
	return !m.own && s.result == nil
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

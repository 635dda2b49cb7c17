// Package firstpacket times what a user waits for: from the start of a pod's ADD
// to the reply to its first ping. make bench takes it against the simulator, and
// make test-vrouter against a real agent.
package firstpacket

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	// goal is how soon after ADD's return the first packet should be answered.
	goal = 50 * time.Millisecond
	// lateBy is how long after ADD's start late config is published.
	lateBy = time.Second
	// rarely is the number of rounds from one burst to the next, and between the runs of a plugin that sleeps.
	rarely = 10
)

// Case is one way for pods to arrive.
type Case struct {
	Name        string
	late, burst bool
	every       int // rounds
}

// Cases has the headline first.
var Cases = []Case{
	{Name: "Alone", every: 1},
	{Name: "Alone, config late", late: true, every: 3},
	{Name: "Burst", burst: true, every: rarely},
	{Name: "Burst, config late", late: true, burst: true, every: rarely},
}

// Plugin is a binary and its config.
type Plugin struct {
	Name, Binary string
	Config       func() testbed.Config // for the next pod
	Target       netip.Addr            // if unset, the one that Round is given

	Sleeps    bool // for seconds between its polls
	Unmanaged bool // it waits for no config, so none is late
}

// Official returns the official plugin as it is shipped, and at its fastest setting.
func Official(binary string) []Plugin {
	return []Plugin{
		{Name: "official", Binary: binary, Sleeps: true, Config: func() testbed.Config { return testbed.FlatConfig }},
		{Name: "official, poll-timeout 0", Binary: binary, Config: func() testbed.Config {
			return testbed.FlatConfig.With("poll-timeout", 0).With("poll-retries", 100000)
		}},
	}
}

// Bench compares its first plugin with the others.
type Bench struct {
	Node      *testbed.Node
	Plugins   []Plugin
	BurstSize int
	// Ready returns once the node is quiet, and the agent has the config of these pods.
	Ready func(published []*testbed.Sandbox) error
	// Deleted follows the pods' DELs. It destroys their sandboxes, and sees to their removal from Contrail.
	Deleted func([]*testbed.Sandbox) error

	serial int
	runs   map[series][]run
}

type series struct{ kind, plugin string }

// run is one pod's times, from the start of its ADD.
type run struct {
	returned, answered time.Duration
	lost               bool // the first reply was not to the first ping
}

// Round runs the plugins in turn, starting with another each time. Their pods ping target.
func (b *Bench) Round(c Case, round int, target netip.Addr) error {
	for i := range b.Plugins {
		p := b.Plugins[(round/c.every+i)%len(b.Plugins)]
		if round%c.every != 0 || p.Sleeps && round/c.every%(rarely/c.every) != 0 || p.Unmanaged && c.late {
			continue
		}
		if !p.Target.IsValid() {
			p.Target = target
		}
		if err := b.measure(c, p); err != nil {
			return fmt.Errorf("%s: %s: %w", c.Name, p.Name, err)
		}
	}
	return nil
}

func (b *Bench) measure(c Case, p Plugin) error {
	size := 1
	if c.burst {
		size = b.BurstSize
	}
	pods, sandboxes := make([]*pod, size), make([]*testbed.Sandbox, size)
	for i := range pods {
		var err error
		if pods[i], err = b.newPod(p); err != nil {
			return err
		}
		sandboxes[i] = pods[i].sandbox
	}
	var early, late []*testbed.Sandbox
	early = sandboxes
	if c.late {
		early, late = nil, sandboxes
	}
	if err := errors.Join(b.publish(early), b.Ready(early)); err != nil {
		return err
	}
	published := make(chan error, 1)
	if c.late {
		time.AfterFunc(lateBy, func() { published <- b.publish(late) })
	} else {
		published <- nil
	}
	if err := errors.Join(AtOnce(pods, (*pod).start), <-published); err != nil {
		return err
	}
	if b.runs == nil {
		b.runs = map[series][]run{}
	}
	for _, pod := range pods {
		b.runs[series{c.Name, p.Name}] = append(b.runs[series{c.Name, p.Name}], pod.run)
	}
	return errors.Join(AtOnce(pods, (*pod).stop), b.Deleted(sandboxes))
}

func (b *Bench) publish(sandboxes []*testbed.Sandbox) (failures error) {
	for _, s := range sandboxes {
		failures = errors.Join(failures, b.Node.Sim.PublishPod(s.Pod.UID))
	}
	return failures
}

// pod has its calls and its socket prepared, so that its times cover only the process and the packet.
type pod struct {
	run
	sandbox  *testbed.Sandbox
	add, del *testbed.Call
	pinger   *testbed.Pinger
}

func (b *Bench) newPod(p Plugin) (*pod, error) {
	b.serial++
	planned, err := b.Node.Sim.PlanPod(contrailsim.Pod{Namespace: "demo", Name: fmt.Sprint("timed-", b.serial)})
	if err != nil {
		return nil, err
	}
	s, err := b.Node.NewSandbox(planned)
	if err != nil {
		return nil, err
	}
	add, del, config := b.Node.Call("ADD", s), b.Node.Call("DEL", s), p.Config()
	add.Binary, add.Config, del.Binary, del.Config = p.Binary, config, p.Binary, config
	pinger, err := s.NewPinger(p.Target)
	return &pod{sandbox: s, add: add, del: del, pinger: pinger}, err
}

// start sends no second ping before the goal is missed. Without one, a lost ping would have no time.
func (p *pod) start() error {
	start := time.Now()
	if _, err := p.add.Run(); err != nil {
		return err
	}
	p.returned = time.Since(start)
	for {
		_, err := p.pinger.Ping(goal)
		p.answered, p.lost = time.Since(start), p.pinger.Answered != 1
		if silence, ok := errors.AsType[*testbed.NoReplyError](err); !ok || silence.Cause != nil || p.answered-p.returned > 12*time.Second {
			return err
		}
	}
}

func (p *pod) stop() error {
	p.pinger.Close()
	_, err := p.del.Run()
	return err
}

// AtOnce does the same to every pod, side by side.
func AtOnce[Pod any](pods []Pod, do func(Pod) error) error {
	errs := make([]error, len(pods))
	var group sync.WaitGroup
	for i, p := range pods {
		group.Go(func() { errs[i] = do(p) })
	}
	group.Wait()
	return errors.Join(errs...)
}

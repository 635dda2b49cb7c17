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

	"github.com/opencontrail/cni/test/testbed"
)

const (
	// goal is how soon after ADD's return the first packet should be answered.
	goal = 50 * time.Millisecond
	// lateBy is how long after ADD's start late config is published.
	lateBy = time.Second
	// overtakenBy is how long after a later ping's reply the first one's may still come.
	overtakenBy = time.Second
	// rarely is the number of rounds from one burst to the next, and between the runs of a plugin that sleeps.
	rarely = 10
)

// Case is one way for pods to arrive.
type Case struct {
	Name        string
	Every       int // rounds
	late, burst bool
}

// The ways for pods to arrive.
var (
	Alone     = Case{Name: "Alone", Every: 1}
	AloneLate = Case{Name: "Alone, config late", late: true, Every: 3}
	Burst     = Case{Name: "Burst", burst: true, Every: rarely}
	BurstLate = Case{Name: "Burst, config late", late: true, burst: true, Every: rarely}
)

// Cases has the headline first.
var Cases = []Case{Alone, AloneLate, Burst, BurstLate}

// Plugin is a binary and its config.
type Plugin struct {
	Name, Binary string
	Config       func() testbed.Config // for the next pod
	Target       netip.Addr            // if unset, the one that Round is given

	Sleeps    bool // it sleeps for seconds between its polls, so it runs in fewer rounds
	Once      bool // it runs only in the first round of a case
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
	Network   string // of the pods; by default the simulator's
	// Ready returns once the node is quiet, and the agent has the config of these pods.
	Ready func(published []*testbed.Sandbox) error
	// Deleted follows the pods' DELs. It destroys their sandboxes, and sees to their removal from Contrail.
	Deleted func([]*testbed.Sandbox) error
	// Count, if set, returns the requests that the agent has had since the last call.
	Count func() (Requests, error)

	serial   int
	runs     map[series][]run
	requests map[series]Requests
}

// Requests are those that the agent got, from anybody.
type Requests struct{ PortAPI, Introspect int }

type series struct{ kind, plugin string }

// run is one pod's times, from the start of its ADD.
type run struct {
	returned, answered time.Duration
	lost               bool // the first ping was never answered
}

// Round runs the plugins in turn, starting with another each time. Their pods ping target.
func (b *Bench) Round(c Case, round int, target netip.Addr) error {
	for i := range b.Plugins {
		p := b.Plugins[(round/c.Every+i)%len(b.Plugins)]
		if !p.runsIn(c, round) {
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

func (p Plugin) runsIn(c Case, round int) bool {
	switch {
	case round%c.Every != 0, p.Unmanaged && c.late:
		return false
	case p.Once:
		return round == 0
	case p.Sleeps:
		return round/c.Every%(rarely/c.Every) == 0
	default:
		return true
	}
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
	if _, err := b.count(); err != nil {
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
	requests, err := b.count()
	if err != nil {
		return err
	}
	b.record(series{c.Name, p.Name}, pods, requests)
	return errors.Join(AtOnce(pods, (*pod).stop), b.Deleted(sandboxes))
}

func (b *Bench) count() (Requests, error) {
	if b.Count == nil {
		return Requests{}, nil
	}
	return b.Count()
}

func (b *Bench) record(s series, pods []*pod, requests Requests) {
	if b.runs == nil {
		b.runs, b.requests = map[series][]run{}, map[series]Requests{}
	}
	for _, pod := range pods {
		b.runs[s] = append(b.runs[s], pod.run)
	}
	earlier := b.requests[s]
	b.requests[s] = Requests{earlier.PortAPI + requests.PortAPI, earlier.Introspect + requests.Introspect}
}

func (b *Bench) publish(sandboxes []*testbed.Sandbox) (failures error) {
	for _, s := range sandboxes {
		failures = errors.Join(failures, b.Node.Sim.PublishPod(s.Pod.UID))
	}
	return failures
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

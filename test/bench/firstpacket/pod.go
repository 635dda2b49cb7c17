package firstpacket

import (
	"errors"
	"fmt"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// pod has its calls and its socket prepared, so that its times cover only the process and the packet.
type pod struct {
	run
	sandbox  *testbed.Sandbox
	add, del *testbed.Call
	pinger   *testbed.Pinger
}

func (b *Bench) newPod(p Plugin) (*pod, error) {
	b.serial++
	planned, err := b.Node.Sim.PlanPod(contrailsim.Pod{
		Namespace: "demo", Name: fmt.Sprint("timed-", b.serial), Interfaces: []contrailsim.Interface{{Network: b.Network}},
	})
	if err != nil {
		return nil, err
	}
	s, err := b.Node.NewSandbox(planned)
	if err != nil {
		return nil, err
	}
	add, del := b.Node.Call("ADD", s), b.Node.Call("DEL", s)
	config := p.Config()
	add.Binary = p.Binary
	add.Config = config
	del.Binary = p.Binary
	del.Config = config
	pinger, err := s.NewPinger(p.Target)
	return &pod{sandbox: s, add: add, del: del, pinger: pinger}, err
}

// start runs ADD, and pings until there is a reply. It sends another ping only once the goal is missed, so
// that a pod whose first ping is lost still gets a time.
func (p *pod) start() error {
	start := time.Now()
	if _, err := p.add.Run(); err != nil {
		return err
	}
	p.returned = time.Since(start)
	for {
		_, err := p.pinger.Ping(goal)
		p.answered = time.Since(start)
		if err == nil {
			return p.seeIfLost()
		}
		if silence, ok := errors.AsType[*testbed.NoReplyError](err); !ok || silence.Cause != nil || p.answered-p.returned > 12*time.Second {
			return err
		}
	}
}

// seeIfLost allows for vRouter holding a new flow's first packets, so that a later one can overtake them.
func (p *pod) seeIfLost() error {
	err := p.pinger.AwaitFirst(overtakenBy)
	_, p.lost = errors.AsType[*testbed.NoReplyError](err)
	if p.lost {
		return nil
	}
	return err
}

func (p *pod) stop() error {
	p.pinger.Close()
	_, err := p.del.Run()
	return err
}

package integration

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

// busyAgent leaves a new port looking wedged for a while.
var busyAgent = contrailsim.Timing{Subscribe: 20 * time.Millisecond, Resolve: 40 * time.Millisecond, Activate: 20 * time.Millisecond}

func changeAgentSpeed(m *model) {
	m.timing = pick(m, []contrailsim.Timing{{}, contrailsim.Realistic, slowAgent, busyAgent})
	m.node.Sim.Agent.SetTiming(m.timing)
	m.note("%+v", m.timing)
}

func changeAPISpeed(m *model) {
	delay := pick(m, []time.Duration{0, 0, 5 * time.Millisecond, 20 * time.Millisecond})
	m.node.Sim.API.SetHook(always(contrailsim.Fault{Delay: delay}))
	m.note("%s a request", delay)
}

// hurryDel gives a DEL less time than a slow server needs, so that its delete is left pending part way.
func hurryDel(m *model) {
	c := m.del(m.one(isLive))
	c.hurry()
	m.run(c)
}

// modelLinger stands in for the ten seconds that the plugin allows a deleted entry.
// Like them, it is well above the time that these agents take.
const modelLinger = 400 * time.Millisecond

// shortenLinger ends each note of a DELETE once it is modelLinger old.
func shortenLinger() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			notes, _ := filepath.Glob(unplugNotes)
			for _, path := range notes {
				if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > modelLinger {
					_ = os.Remove(path) // the plugin may have removed it first
				}
			}
		}
	}()
	return cancel
}

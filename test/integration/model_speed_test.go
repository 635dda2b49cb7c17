package integration

import (
	"sync"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
)

// busyAgent leaves a new port looking wedged for a while.
var busyAgent = contrailsim.Timing{Subscribe: 20 * time.Millisecond, Resolve: 40 * time.Millisecond, Activate: 20 * time.Millisecond}

func changeAgentSpeed(m *model) {
	timing := pick(m, []contrailsim.Timing{{}, contrailsim.Realistic, slowAgent, busyAgent})
	m.node.Sim.Agent.SetTiming(timing)
	m.note("%+v", timing)
}

// slowAPI delays the config API's requests.
type slowAPI struct{ delayed sync.RWMutex }

func (a *slowAPI) hook(delay time.Duration) contrailsim.Hook {
	return func(contrailsim.Request) contrailsim.Fault {
		a.delayed.RLock()
		defer a.delayed.RUnlock()
		time.Sleep(delay)
		return contrailsim.Fault{}
	}
}

// finish waits for the requests that a call has abandoned. A create that lands
// after its container's DEL is a race that the plugin cannot close.
func (a *slowAPI) finish() {
	a.delayed.Lock()
	defer a.delayed.Unlock()
}

func changeAPISpeed(m *model) {
	delay := pick(m, []time.Duration{0, 0, 5 * time.Millisecond, 20 * time.Millisecond})
	m.node.Sim.API.SetHook(m.slowAPI.hook(delay))
	m.note("%s a request", delay)
}

// hurryDel gives a DEL less time than a slow server needs, so that its delete is left pending part way.
func hurryDel(m *model) {
	c := m.del(m.one(isLive))
	c.Config = c.Config.With("timeout", "60ms")
	m.run(c)
}

package contrailsim

import (
	"cmp"
	"time"
)

type operation struct {
	due time.Time
	run func()
}

// after is Sim.after for work that a restart cancels.
func (a *Agent) after(d time.Duration, f func()) {
	memory := a.agentMemory
	a.sim.after(d, func() {
		if a.agentMemory == memory {
			f()
		}
	})
}

// enqueue runs one interface's operations in order, none before its delay.
func (a *Agent) enqueue(id string, delay time.Duration, run func()) {
	a.queues[id] = append(a.queues[id], operation{time.Now().Add(delay), run})
	if len(a.queues[id]) == 1 {
		a.drain(id)
	}
}

func (a *Agent) drain(id string) {
	next := a.queues[id][0]
	a.after(time.Until(next.due), func() {
		next.run()
		a.program(id)
		a.queues[id] = a.queues[id][1:]
		if len(a.queues[id]) > 0 {
			a.drain(id)
		} else {
			delete(a.queues, id)
		}
	})
}

func (a *Agent) addInterface(id, name string, post *portPost) {
	a.enqueue(id, 0, func() {
		v := a.interfaces[id]
		if old := a.lingering[id]; v == nil && old != nil && time.Now().Before(old.flowsEnd) {
			v = &vif{name: old.name, index: old.index, wedged: true, flowsEnd: old.flowsEnd}
		}
		if v == nil { // an interface that exists keeps its name, whatever is posted
			v = &vif{name: name, index: a.freeIndex(), busy: true}
			a.after(a.timing.Resolve, func() {
				v.busy = false
				a.program(id)
			})
		}
		v.post = cmp.Or(post, v.post)
		a.interfaces[id] = v
	})
}

func (a *Agent) deleteInterface(id string) {
	timing := a.timing
	if a.sim.Release == R32 {
		timing = Timing{}
	}
	a.enqueue(id, timing.Delete, func() {
		v := a.interfaces[id]
		if v == nil {
			return
		}
		delete(a.interfaces, id)
		// A wedged port carried nothing, so no new flow refers to it.
		if !v.wedged {
			v.flowsEnd = time.Now().Add(timing.Linger)
		}
		a.lingering[id] = v
		a.after(time.Until(v.flowsEnd), func() {
			if a.lingering[id] == v {
				delete(a.lingering, id)
			}
		})
	})
}

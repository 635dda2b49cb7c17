package integration

import (
	"errors"
	"slices"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

type condition func(*model) bool

type modelStep struct {
	name   string
	weight int
	when   condition // nil for always
	do     func(*model)
}

var modelSteps = []modelStep{
	{"pod created", 16, hasRoom, func(m *model) { m.run(m.add(m.newSandbox(m.createPod(m.rand.IntN(podNames))))) }},
	{"new sandbox", 12, hasRoom, func(m *model) { m.run(m.add(m.newSandbox(m.somePod()))) }},
	{"same ID again", 6, allOf(agentUp, hasRoom, func(m *model) bool { return hasSandbox(m.canRestart)(m) }), restartContainer},
	{"pod stopped", 8, hasSandbox(isLive), stopPod},
	{"late DEL", 24, hasSandbox(isStopped), func(m *model) { m.run(m.del(m.one(isStopped))) }},
	{"repeated DEL", 6, hasSandbox(isDeleted), func(m *model) { m.run(m.del(m.one(isDeleted))) }},
	{"CHECK", 8, hasSandbox(isLive), func(m *model) { m.run(m.check(m.one(isLive))) }},
	{"CHECK of any", 6, hasSandbox(isSure), func(m *model) { m.run(m.check(m.one(isSure))) }},
	{"GC", 10, nil, func(m *model) { m.run(m.gc(m.someSettings(), m.oneIn(2))) }},

	{"network renamed", 3, nil, renameNetwork},
	{"MTU changed", 2, nil, changeMTU},
	{"state-dir changed", 4, nil, changeStateDir},
	{"state folder moved", 2, nil, moveStateFolder},
	{"state folder wiped", 3, agentUp, wipeStateFolder},
	{"agent's speed changes", 4, nil, changeAgentSpeed},
	{"config API's speed changes", 4, nil, changeAPISpeed},
	{"DEL runs out of time", 4, allOf(agentUp, hasSandbox(isLive)), hurryDel},

	{"two sandboxes at once", 8, allOf(agentUp, hasRoom), overlapAdds},
	{"ADD beside DEL", 8, allOf(agentUp, hasRoom, hasSandbox(isLive)), overlapAddAndDel},
	{"ADD beside GC", 4, allOf(agentUp, hasRoom), overlapAddAndGC},
	{"two DELs at once", 4, allOf(agentUp, hasSandbox(isKnown)), overlapDels},

	{"ADD killed", 12, hasRoom, killAdd},
	{"DEL killed", 8, hasSandbox(isKnown), killDel},
	{"namespace lost", 4, hasSandbox(isLive), destroyNamespace},
	{"runtime forgets", 3, hasSandbox(isKnown), forget},
	{"agent restarts", 5, agentUp, func(m *model) { m.node.RestartAgent(m.t) }},
	{"monitor starts", 14, nil, launchMonitor},
	{"monitor killed", 2, nil, killMonitor},
	{"port file lost", 3, allOf(agentUp, hasSandbox(isWatched)), losePortFile},
	{"DELETE lands late", 4, allOf(agentUp, hasSandbox(isWatched)), landLateDelete},
	{"agent restarts without files", 4, allOf(agentUp, hasSandbox(isLive), allWatched), restartWithoutFiles},
	{"agent restarts slowly", 2, allOf(agentUp, hasSandbox(isLive)), restartSlowly},
	{"port wedged", 3, allOf(agentUp, hasSandbox(isWatched)), wedgeLivePort},
	{"outage", 6, agentUp, beginOutage},
	{"outage ends", 40, func(m *model) bool { return m.agentDown }, endOutage},
	{"reboot", 2, nil, reboot},
	// A leak is easier to trace soon after it was made.
	{"node drained", 1, nil, drain},
}

func agentUp(m *model) bool { return !m.agentDown }
func hasRoom(m *model) bool { return len(m.where(isHeld)) < maxHeld }

func hasSandbox(kind func(*modelSandbox) bool) condition {
	return func(m *model) bool { return slices.ContainsFunc(m.sandboxes, kind) }
}

func allOf(conditions ...condition) condition {
	return func(m *model) bool { return !slices.ContainsFunc(conditions, func(c condition) bool { return !c(m) }) }
}

// restartContainer reuses a container ID in a new namespace, as podman does,
// whether or not the old one has had its DEL.
func restartContainer(m *model) {
	old := m.one(m.canRestart)
	m.discard(old)
	s := m.newSandbox(old.pod)
	s.ContainerID, s.reusesID = old.ContainerID, true
	m.run(m.add(s))
}

func stopPod(m *model) {
	s := m.one(isLive)
	if m.oneIn(3) {
		m.removePod(s.pod)
	}
	m.run(m.del(s))
}

func overlapAdds(m *model) {
	pod := m.somePod()
	earlier, later := m.add(m.newSandbox(pod)), m.add(m.newSandbox(pod))
	if !m.standalone {
		earlier.allowed, earlier.then = []uint{codeSuccess, testbed.CodeSuperseded}, func(*types100.Result) {}
	}
	m.run(earlier, later)
}

func overlapAddAndDel(m *model) {
	old := m.one(isLive)
	calls := []*modelCall{m.del(old), m.add(m.newSandbox(old.pod))}
	if m.standalone || old.folder != m.settings.stateDir {
		// The new container may be given the address that the DEL frees. The new
		// sandbox may take the link and the file that lead the DEL to its folder.
		old.phase = phaseUnsure
	}
	if m.oneIn(2) {
		slices.Reverse(calls)
	}
	m.run(calls...)
}

// overlapAddAndGC starts a GC whose list cannot know of the ADD that follows it.
func overlapAddAndGC(m *model) {
	with := m.someSettings()
	with.stateDir = m.settings.stateDir // both are held to the config that is installed when they start
	gc := m.gc(with, m.oneIn(2))
	gc.then = func(*types100.Result) {} // it passes over whatever the ADD has locked
	add := m.add(m.newSandbox(m.somePod()))
	if m.oneIn(2) {
		m.run(gc, add)
	} else {
		m.overtake(gc, add)
	}
}

func overlapDels(m *model) { m.run(m.del(m.one(isKnown)), m.del(m.one(isKnown))) }

func killAdd(m *model) {
	s := m.newSandbox(m.somePod())
	if !m.agentDown {
		m.demote(s.pod, phaseUnsure)
	}
	s.interrupted, m.addWasCutShort = true, true
	m.kill(m.add(s))
}

func killDel(m *model) {
	s := m.one(isKnown)
	s.phase, s.interrupted = phaseUnsure, true
	m.kill(m.del(s))
}

func destroyNamespace(m *model) {
	s := m.one(isLive)
	m.note("%s", s)
	testbed.Must(m.t, s.Destroy())
	m.lose(s)
}

// forget leaves a sandbox that only a GC with a list can tell from a live one.
func forget(m *model) {
	s := m.one(isKnown)
	m.note("%s", s)
	s.phase, s.forgotten = phaseUnsure, true
}

func beginOutage(m *model) {
	if m.oneIn(3) {
		m.note("the agent stops")
		m.node.Sim.Agent.Stop()
	} else {
		// This agent keeps its ports, so a pending delete that is never finished shows.
		m.note("the agent drops every request")
		m.node.Sim.Agent.SetHook(always(contrailsim.Fault{Drop: true}))
	}
	if m.oneIn(2) {
		m.note("the config API stops")
		m.node.Sim.API.Stop()
	}
	m.agentDown = true
	if hasSandbox(isLive)(m) && m.oneIn(2) {
		stopPod(m)
	}
}

func endOutage(m *model) {
	m.node.Sim.Agent.SetHook(nil)
	testbed.Must(m.t, errors.Join(m.node.Sim.Agent.Start(), m.node.Sim.API.Start()))
	m.node.AwaitPorts(m.t)
	m.agentDown = false
}

func reboot(m *model) {
	killMonitor(m)
	testbed.Must(m.t, m.node.Reboot())
	endOutage(m)
	for _, s := range m.sandboxes {
		m.lose(s)
	}
}

// gcEachFolder sends a GC with no list for each network, in each state folder.
func gcEachFolder(m *model) {
	with := m.settings
	for _, with.stateDir = range m.folders {
		for _, with.name = range networkNames { // the second also finishes a delete that the first has begun
			testbed.SetAge(m.t, with.stateDir+"/owed/*", lateCreateOver)
			m.run(m.gc(with, false))
		}
	}
}

// drain sends the DELs that the runtime still has to send, and then GCs. Those
// have no list, since an empty one would also clear up after a DEL that did nothing.
func drain(m *model) {
	endOutage(m)
	for _, s := range m.where(isKnown) {
		m.run(m.del(s))
	}
	// A killed ADD may have made a link that only its record knows of.
	for _, s := range m.where(func(s *modelSandbox) bool { return isHeld(s) || s.recordStays && s.interrupted }) {
		m.discard(s)
	}
	killMonitor(m) // it may be in the middle of a removal, which the GCs then have to finish
	gcEachFolder(m)
	m.addWasCutShort = false
	m.node.AssertClean(m.t)
	m.assertOtherFoldersClean()
	if m.t.Failed() {
		m.t.FailNow()
	}
	m.folders = slices.Compact([]string{testbed.StateDir, m.settings.stateDir})
}

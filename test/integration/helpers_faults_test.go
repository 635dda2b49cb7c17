package integration

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/uuid"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// leavePendingDeletes deletes pods while the agent refuses, so that their ports stay there.
func leavePendingDeletes(t *testing.T, node *testbed.Node, sandboxes ...*testbed.Sandbox) {
	t.Helper()
	node.Sim.Agent.SetHook(always(contrailsim.Fault{Status: http.StatusInternalServerError}))
	for _, s := range sandboxes {
		testbed.Must(t, node.Del(s))
	}
	node.Sim.Agent.SetHook(nil)
	if pending := entries(t, pendingDir); len(pending) != len(sandboxes) {
		t.Fatalf("want %d pending deletes, found %q", len(sandboxes), pending)
	}
}

func always(fault contrailsim.Fault) contrailsim.Hook {
	return func(contrailsim.Request) contrailsim.Fault { return fault }
}

// awaitLookups returns once an ADD has asked Contrail for its pod several times.
func awaitLookups(t *testing.T, node *testbed.Node) {
	t.Helper()
	count := func() int { return node.Sim.Agent.Count("GET", "/vm-cfg/") + len(node.Sim.API.Requests()) }
	before := count()
	testbed.Eventually(t, "ADD to poll for its pod", func() bool { return count() > before+8 })
}

func answering(method, path string, fault contrailsim.Fault) contrailsim.Hook {
	return func(r contrailsim.Request) contrailsim.Fault {
		if r.Is(method, path) {
			return fault
		}
		return contrailsim.Fault{}
	}
}

// hookBoth sets the hook of the agent and the config API.
func hookBoth(node *testbed.Node, hook contrailsim.Hook) {
	node.Sim.Agent.SetHook(hook)
	node.Sim.API.SetHook(hook)
}

// leavePendingDelete is leavePendingDeletes for a table of functions that take one sandbox.
func leavePendingDelete(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	leavePendingDeletes(t, node, s)
}

// gate holds back the agent's first request of one kind, until it is opened.
type gate struct {
	what    string
	arrived atomic.Bool
	open    func()
}

func holdFirst(node *testbed.Node, method, path string) *gate {
	opened := make(chan struct{})
	g := &gate{what: method + " " + path, open: sync.OnceFunc(func() { close(opened) })}
	node.Sim.Agent.SetHook(func(r contrailsim.Request) contrailsim.Fault {
		if r.Is(method, path) && !g.arrived.Swap(true) {
			return contrailsim.Fault{Until: opened}
		}
		return contrailsim.Fault{}
	})
	return g
}

// await returns once a request waits at the gate.
func (g *gate) await(t *testing.T) {
	t.Helper()
	testbed.Eventually(t, g.what, g.arrived.Load)
}

// stall starts a call, and returns once it waits at the gate.
func (g *gate) stall(t *testing.T, call *testbed.Call) *testbed.Process {
	t.Helper()
	p := start(t, call)
	g.await(t)
	return p
}

// tellAgent sends a request as another program on the node would, and returns the reply's status.
func tellAgent(t *testing.T, node *testbed.Node, method, path, body string) int {
	t.Helper()
	request, err := http.NewRequest(method, "http://"+node.Sim.Agent.Addr()+path, strings.NewReader(body))
	testbed.Must(t, err)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	testbed.Must(t, reply.Body.Close())
	return reply.StatusCode
}

// postPort plugs a port as another program on the node would. The agent writes its file.
func postPort(t *testing.T, node *testbed.Node, vmi, vm, link, mac string) {
	t.Helper()
	body := fmt.Sprintf(`{"id": %q, "instance-id": %q, "vn-id": %q, "vm-project-id": "", "display-name": "",
		"system-name": %q, "ip-address": "0.0.0.0", "ip6-address": "::", "mac-address": %q,
		"type": 0, "rx-vlan-id": -1, "tx-vlan-id": -1}`, vmi, vm, uuid.NewString(), link, mac)
	if status := tellAgent(t, node, "POST", "/port", body); status != http.StatusOK {
		t.Fatalf("POST /port: status %d", status)
	}
}

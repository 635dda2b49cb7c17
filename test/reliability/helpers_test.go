// Package reliability tests the promises of docs/reliability.md.
package reliability

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// CNI error codes.
const (
	badEnvironment = 4
	ioFailure      = 5
	tryLater       = 11
	cannotAdd      = 50
	podsAtRisk     = 51
	drifted        = 100
	superseded     = 101
)

const (
	recordsDir = testbed.StateDir + "/attachments"
	ownersDir  = testbed.StateDir + "/owners"
	owedDir    = testbed.StateDir + "/owed"

	// ownNetwork, as the config's "network", makes the plugin create the objects itself.
	ownNetwork = "default-domain:default-project:pod-network"
)

// byName lists the releases on which a pod is looked up by its name.
var byName = []contrailsim.Release{contrailsim.R32, contrailsim.R2008}

var must = testbed.Must

// onNode runs a parallel test on a node of the newest release.
func onNode(t *testing.T, body func(*testbed.Node)) {
	t.Helper()
	t.Parallel()
	testbed.Run(t, testbed.Options{}, body)
}

// onReleases runs a parallel test on a node of each of the releases, or of all.
func onReleases(t *testing.T, body func(*testing.T, *testbed.Node), releases ...contrailsim.Release) {
	t.Helper()
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, body, releases...)
}

// eachCase runs each case of a table as a parallel subtest, on a node of its own.
func eachCase[Case any](t *testing.T, cases map[string]Case, body func(*testing.T, *testbed.Node, Case)) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { onNode(t, func(node *testbed.Node) { body(t, node, c) }) })
	}
}

func attach(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	s := node.MustPod(t, name)
	node.MustAdd(t, s)
	return s
}

func attachMany(t *testing.T, node *testbed.Node, prefix string, count int) []*testbed.Sandbox {
	t.Helper()
	var all []*testbed.Sandbox
	for i := range count {
		all = append(all, attach(t, node, fmt.Sprint(prefix, "-", i)))
	}
	return all
}

// planned makes a sandbox for a pod that Contrail gets only with PublishPod.
func planned(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	pod, err := node.Sim.PlanPod(contrailsim.Pod{Namespace: "demo", Name: name})
	must(t, err)
	return node.MustSandbox(t, pod)
}

func start(t *testing.T, call *testbed.Call) *testbed.Process {
	t.Helper()
	p, err := call.Start()
	must(t, err)
	t.Cleanup(func() { p.Kill() })
	return p
}

func run(call *testbed.Call) error {
	_, err := call.Run()
	return err
}

func wait(p *testbed.Process) error {
	_, err := p.Wait()
	return err
}

func running(p *testbed.Process) bool {
	select {
	case <-p.Done():
		return false
	default:
		return true
	}
}

// with changes one key of a call's "contrail" object.
func with(call *testbed.Call, key string, value any) *testbed.Call {
	call.Config = call.Config.With(key, value)
	return call
}

// gcWithoutList is a GC that may take only what is stale.
func gcWithoutList(node *testbed.Node) error { return run(node.Call("GC", nil)) }

// delUnknown is a DEL that has nothing of its own to do.
func delUnknown(node *testbed.Node) error {
	call := node.Call("DEL", nil)
	call.ContainerID, call.IfName = "never-added", "eth0"
	return run(call)
}

func vmiOf(s *testbed.Sandbox) string    { return s.Pod.Interfaces[0].VMI }
func portFile(s *testbed.Sandbox) string { return filepath.Join(testbed.PortsDir, vmiOf(s)) }

// entries lists the paths in the folders, temporary files included.
func entries(t *testing.T, dirs ...string) []string {
	t.Helper()
	var paths []string
	for _, dir := range dirs {
		found, err := filepath.Glob(dir + "/*")
		must(t, err)
		paths = append(paths, found...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == testbed.PortsDir+"/vm" })
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// inventory lists all that the node holds for its pods.
func inventory(t *testing.T, node *testbed.Node) []string {
	t.Helper()
	found, err := node.Leftovers()
	must(t, err)
	slices.Sort(found)
	return found
}

func assertInventory(t *testing.T, node *testbed.Node, want []string) {
	t.Helper()
	if diff := cmp.Diff(want, inventory(t, node)); diff != "" {
		t.Fatalf("the node has lost (-) or gained (+):\n%s", diff)
	}
}

// assertConnected demands traffic now, and a port file that keeps it so after
// the agent's next restart. It first waits out any DELETE that the agent has queued.
func assertConnected(t *testing.T, node *testbed.Node, sandboxes ...*testbed.Sandbox) {
	t.Helper()
	var ports []contrailsim.Port
	testbed.Eventually(t, "the agent's queue to empty", func() bool {
		ports = node.Sim.Agent.Ports()
		return !slices.ContainsFunc(ports, func(p contrailsim.Port) bool { return p.Deleting })
	})
	for _, s := range sandboxes {
		link, err := s.HostLink("eth0")
		must(t, err)
		i := slices.IndexFunc(ports, func(p contrailsim.Port) bool { return p.Link == link.Attrs().Name })
		if i < 0 || !ports[i].Resolved || s.Pod.Name != "" && ports[i].VMI != vmiOf(s) {
			t.Fatalf("%s has no working port of its own on %s; the agent has %+v", s, link.Attrs().Name, ports)
		}
		var file struct {
			Link  string `json:"system-name"`
			Owner string `json:"cni-owner"`
		}
		data, err := os.ReadFile(filepath.Join(testbed.PortsDir, ports[i].VMI))
		must(t, err)
		must(t, json.Unmarshal(data, &file))
		if file.Link != ports[i].Link || !strings.Contains(file.Owner, s.ContainerID) {
			t.Fatalf("the port file of %s is not its own: %s", s, data)
		}
		s.AssertReaches(t, defaultGateways(t, s)...)
	}
}

func defaultGateways(t *testing.T, s *testbed.Sandbox) []netip.Addr {
	t.Helper()
	routes, err := netlinksafe.Handle{Handle: s.Netlink}.RouteList(nil, netlink.FAMILY_V4)
	must(t, err)
	var gateways []netip.Addr
	for _, route := range routes {
		if gateway, ok := netip.AddrFromSlice(route.Gw); ok {
			gateways = append(gateways, gateway.Unmap())
		}
	}
	return gateways
}

// assertFilesWhole demands that each record and port file under its final name is complete.
func assertFilesWhole(t *testing.T) {
	t.Helper()
	for _, path := range entries(t, recordsDir, testbed.PortsDir) {
		if data, _ := os.ReadFile(path); !strings.HasPrefix(filepath.Base(path), ".") && !json.Valid(data) {
			t.Fatalf("%s is not whole: %q", path, data)
		}
	}
}

func always(fault contrailsim.Fault) contrailsim.Hook {
	return func(contrailsim.Request) contrailsim.Fault { return fault }
}

// gate holds back the agent's first request of one kind.
type gate struct {
	arrived atomic.Bool
	opened  chan struct{}
	open    func()
	method  string
}

func holdFirst(node *testbed.Node, method string) *gate {
	g := &gate{method: method, opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	node.Sim.Agent.SetHook(g.hook)
	return g
}

func (g *gate) hook(r contrailsim.Request) contrailsim.Fault {
	if r.Is(g.method, "/port") && !g.arrived.Swap(true) {
		return contrailsim.Fault{Until: g.opened}
	}
	return contrailsim.Fault{}
}

// stall starts a call, and returns once it waits at the gate.
func (g *gate) stall(t *testing.T, call *testbed.Call) *testbed.Process {
	t.Helper()
	p := start(t, call)
	testbed.Eventually(t, call.Verb+"'s "+g.method, g.arrived.Load)
	return p
}

// awaitLookups returns once an ADD has asked Contrail for its pod several times.
func awaitLookups(t *testing.T, node *testbed.Node) {
	t.Helper()
	count := func() int { return node.Sim.Agent.Count("GET", "/vm-cfg/") + len(node.Sim.API.Requests()) }
	before := count()
	testbed.Eventually(t, "ADD to poll for its pod", func() bool { return count() > before+8 })
}

// postPort plugs a port as another program on the node would. The agent writes its file.
func postPort(t *testing.T, node *testbed.Node, vmi, vm, link, mac string) {
	t.Helper()
	body := fmt.Appendf(nil, `{"id": %q, "instance-id": %q, "vn-id": %q, "vm-project-id": "", "display-name": "",
		"system-name": %q, "ip-address": "0.0.0.0", "ip6-address": "::", "mac-address": %q,
		"type": 0, "rx-vlan-id": -1, "tx-vlan-id": -1}`, vmi, vm, uuid.NewString(), link, mac)
	reply, err := http.Post("http://"+node.Sim.Agent.Addr()+"/port", "application/json", bytes.NewReader(body))
	must(t, err)
	must(t, reply.Body.Close())
	if reply.StatusCode != http.StatusOK {
		t.Fatalf("POST /port: %s", reply.Status)
	}
}

func newVeth(name, peer string) *netlink.Veth {
	veth := netlink.NewVeth(netlink.NewLinkAttrs())
	veth.Name, veth.PeerName = name, peer
	return veth
}

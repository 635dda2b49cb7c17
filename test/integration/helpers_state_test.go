package integration

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// inventory lists all that the node holds for its pods.
func inventory(t *testing.T, node *testbed.Node) []string {
	t.Helper()
	found, err := node.Leftovers()
	testbed.Must(t, err)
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
		testbed.Must(t, err)
		i := slices.IndexFunc(ports, func(p contrailsim.Port) bool { return p.Link == link.Attrs().Name })
		if i < 0 || !ports[i].Resolved || s.Pod.Name != "" && ports[i].VMI != s.VMI() {
			t.Fatalf("%s has no working port of its own on %s; the agent has %+v", s, link.Attrs().Name, ports)
		}
		var file struct {
			Link  string `json:"system-name"`
			Owner string `json:"cni-owner"`
		}
		data, err := os.ReadFile(filepath.Join(testbed.PortsDir, ports[i].VMI))
		testbed.Must(t, err)
		testbed.Must(t, json.Unmarshal(data, &file))
		if file.Link != ports[i].Link || !strings.Contains(file.Owner, s.ContainerID) {
			t.Fatalf("the port file of %s is not its own: %s", s, data)
		}
		s.AssertReaches(t, defaultGateways(t, s)...)
	}
}

// assertAttached checks that the pod has the manager's address, and reaches its gateway.
func assertAttached(t *testing.T, pod *testbed.Sandbox) {
	t.Helper()
	addresses, err := pod.Addresses("eth0")
	testbed.Must(t, err)
	testbed.AssertSame(t, "eth0's addresses", "["+pod.Pod.Interfaces[0].Addresses[0].Prefix.String()+"]", fmt.Sprint(addresses))
	pod.AssertReaches(t, pod.Gateways()...)
}

// snapshotWithPod describes the files, the agent's ports, and the links, addresses and
// routes of the host and the pod. It leaves IPv6 out, which the kernel sets up
// in its own time.
func snapshotWithPod(t *testing.T, node *testbed.Node, pod *testbed.Sandbox) []string {
	t.Helper()
	testbed.Must(t, node.Sim.Settle())
	lines := []string{fmt.Sprintf("%+v", node.Sim.Agent.Ports())}
	for _, handle := range []netlinksafe.Handle{{Handle: &netlink.Handle{}}, {Handle: pod.Netlink}} {
		links, err := handle.LinkList()
		testbed.Must(t, err)
		for _, link := range links {
			addresses, err := handle.AddrList(link, netlink.FAMILY_V4)
			testbed.Must(t, err)
			routes, err := handle.RouteList(link, netlink.FAMILY_V4)
			testbed.Must(t, err)
			a := link.Attrs()
			lines = append(lines, fmt.Sprintln(a.Index, a.Name, a.HardwareAddr, a.MTU, a.Flags&net.FlagUp, addresses))
			for _, route := range routes {
				lines = append(lines, fmt.Sprintln(route.Dst, route.Gw))
			}
		}
	}
	testbed.Must(t, filepath.Walk(filepath.Dir(testbed.PortsDir), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			lines = append(lines, fmt.Sprintln(path, info.ModTime(), readFile(t, path)))
		}
		return err
	}))
	return lines
}

func agentPortOf(t *testing.T, node *testbed.Node, s *testbed.Sandbox) contrailsim.Port {
	t.Helper()
	link, err := s.HostLink("eth0")
	testbed.Must(t, err)
	for _, port := range node.Sim.Agent.Ports() {
		if port.Link == link.Attrs().Name {
			return port
		}
	}
	return contrailsim.Port{}
}

func assertOnlyRead(t *testing.T, node *testbed.Node) {
	t.Helper()
	for _, r := range slices.Concat(node.Sim.Agent.Requests(), node.Sim.API.Requests()) {
		if r.Method != http.MethodGet {
			t.Errorf("Contrail was sent %s %s", r.Method, r.Path)
		}
	}
}

// assertUnchanged fails the test if look changes a link, a port, an object or a file.
func assertUnchanged(t *testing.T, node *testbed.Node, look func()) {
	t.Helper()
	before := snapshot(t, node)
	look()
	if diff := cmp.Diff(before, snapshot(t, node)); diff != "" {
		t.Errorf("the node has changed (-before +after):\n%s", diff)
	}
}

func snapshot(t *testing.T, node *testbed.Node) []string {
	t.Helper()
	all, err := node.Leftovers()
	testbed.Must(t, err)
	for _, root := range []string{"/var/lib/contrail", "/var/log", testbed.ConfDir, testbed.BinDir} {
		testbed.Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			if err == nil && !entry.IsDir() {
				path = fmt.Sprint(path, " ", info.Size(), " ", info.ModTime())
			}
			all = append(all, path)
			return err
		}))
	}
	return all
}

// Package verbs_test checks ADD, DEL, CHECK and VERSION as a runtime sees them.
package verbs_test

import (
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// drifted is the code with which CHECK reports a difference.
const drifted = 100

var (
	versions      = []string{"0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"}
	laterReleases = []contrailsim.Release{contrailsim.R41, contrailsim.R51, contrailsim.R2008}
	// oneOfEachSource are a release that is served by the config API, and one that is served by the agent.
	oneOfEachSource = []contrailsim.Release{contrailsim.R32, contrailsim.R2008}
)

func withNetworks(networks ...contrailsim.Network) testbed.Options {
	return testbed.Options{Sim: contrailsim.Options{Networks: networks}}
}

// assertAttached checks that the pod has the manager's address, and reaches its gateway.
func assertAttached(t *testing.T, pod *testbed.Sandbox) {
	t.Helper()
	addresses, err := pod.Addresses("eth0")
	testbed.Must(t, err)
	testbed.AssertSame(t, "eth0's addresses", "["+pod.Pod.Interfaces[0].Addresses[0].Prefix.String()+"]", fmt.Sprint(addresses))
	pod.AssertReaches(t, pod.Gateways()...)
}

// ends returns both ends of the pod's eth0.
func ends(t *testing.T, pod *testbed.Sandbox) (podEnd, hostEnd netlink.Link) {
	t.Helper()
	podEnd, err := pod.Netlink.LinkByName("eth0")
	testbed.Must(t, err)
	hostEnd, err = pod.HostLink("eth0")
	testbed.Must(t, err)
	return podEnd, hostEnd
}

func portFile(pod *testbed.Sandbox) string {
	return filepath.Join(testbed.PortsDir, pod.Pod.Interfaces[0].VMI)
}

// snapshot describes the files, the agent's ports, and the links, addresses and
// routes of the host and the pod. It leaves IPv6 out, which the kernel sets up
// in its own time.
func snapshot(t *testing.T, node *testbed.Node, pod *testbed.Sandbox) []string {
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
			data, _ := os.ReadFile(path) // a symlink here need not lead anywhere
			lines = append(lines, fmt.Sprintln(path, info.ModTime(), string(data)))
		}
		return err
	}))
	return lines
}

//go:build vrouter

package vrouter

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

// Two cables join the guests. The fabric is vRouter's. The management link carries
// XMPP, the config API and the tests' own calls, so that those work whatever vRouter does.
const (
	fabricLink     = "eth0"
	managementLink = "eth1"
	fabricRouter   = "203.0.113.1"    // nothing has this address
	vhostAddress   = "203.0.113.2/24" // node1's
)

// machine is one of the two nodes.
type machine struct {
	name              string // of its agent and of its virtual-router
	vhost, management netip.Prefix
}

var (
	// node1 runs the tests, the simulator and the control node.
	node1 = &machine{"node1", netip.MustParsePrefix(vhostAddress), netip.MustParsePrefix("192.0.2.1/24")}
	node2 = &machine{"node2", netip.MustParsePrefix("203.0.113.3/24"), netip.MustParsePrefix("192.0.2.2/24")}
	// here is the one that this process runs on.
	here = node1

	// secondRouter is the uuid of node2's virtual-router.
	secondRouter string
)

func (m *machine) String() string { return m.name }

// writeHosts names every address that an agent uses, since it aborts if it cannot resolve one.
func writeHosts() error {
	hosts := "127.0.0.1 localhost\n" + hypervisorIP + " hypervisor\n" + testbed.APIAddress + " controller\n"
	for _, m := range []*machine{node1, node2} {
		hosts += fmt.Sprintf("%s %s\n", m.vhost.Addr(), m.name)
	}
	return os.WriteFile("/etc/hosts", []byte(hosts), 0o644)
}

func joinManagement() error {
	link, err := netlink.LinkByName(managementLink)
	if err != nil {
		return fmt.Errorf("find %s: %w", managementLink, err)
	}
	return errors.Join(addAddress(&netlink.Handle{}, link, here.management.String()), netlink.LinkSetUp(link))
}

// answerOverManagement keeps the control node's replies off the fabric. An agent
// connects from its vhost0's address, and the main table would send them that way.
func answerOverManagement() error {
	rule := netlink.NewRule()
	rule.Src = netlink.NewIPNet(net.ParseIP(testbed.APIAddress))
	rule.Table = 100
	route := &netlink.Route{Table: rule.Table, Gw: node2.management.Addr().AsSlice()}
	return errors.Join(netlink.RuleAdd(rule), netlink.RouteAdd(route))
}

// beginOnBoth is begin for a test that uses node2 as well.
func beginOnBoth(t testing.TB) {
	t.Helper()
	begin(t)
	_, err := takeLog(node2, nothing{})
	testbed.Must(t, err)
	t.Cleanup(func() {
		log, err := takeLog(node2, nothing{})
		testbed.Must(t, err)
		if t.Failed() {
			t.Logf("the end of the plugin's log on node2:\n%s", log)
		}
		node2.awaitNoPods(t)
		left, err := leftovers(node2, nothing{})
		testbed.Must(t, err)
		testbed.AssertSame(t, "left behind on node2", nil, left)
	})
}

func (m *machine) awaitNoPods(t testing.TB) {
	t.Helper()
	await(t, "the agent of "+m.name+" holds no pod's interface", func() bool {
		holds, err := holdsPods(m, nothing{})
		testbed.Must(t, err)
		return !holds
	})
}

// takeLog returns the end of the plugin's log, and empties it.
var takeLog = onEitherNode("takeLog", func(nothing) (string, error) {
	end := tail(testbed.LogFile)
	return end, os.RemoveAll(testbed.LogFile)
})

var holdsPods = onEitherNode("holdsPods", func(nothing) (bool, error) {
	if !agent.running() {
		return false, fmt.Errorf("the agent ended; the end of its log:\n%s", tail(agentLog))
	}
	vms, err := introspect("Snh_ItfReq", "vm_uuid")
	return slices.ContainsFunc(vms, func(vm string) bool { return vm != "" }), err
})

var leftovers = onEitherNode("leftovers", func(nothing) ([]string, error) { return node.Leftovers() })

package testbed

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
)

// recovery bounds the waits in this file. Use them only for a gap in traffic that is not the
// plugin's doing, such as the agent's restart. After the plugin's own ADD, they would hide a fault.
const recovery = 5 * time.Second

// AssertRecovers ends the test unless each of the addresses answers within 5 s
// of repeated pings.
func (s *Sandbox) AssertRecovers(t testing.TB, addrs ...netip.Addr) {
	t.Helper()
	if len(addrs) == 0 {
		t.Fatalf("%s was given no address to reach", s)
	}
	for _, addr := range addrs {
		Must(t, s.PingUntilAnswered(addr, recovery))
	}
}

// RestartAgent restarts the simulated agent, and then calls AwaitPorts.
func (n *Node) RestartAgent(t testing.TB) {
	t.Helper()
	Must(t, n.Sim.Agent.Restart())
	n.AwaitPorts(t)
}

// AwaitPorts gives the simulated agent 5 s to activate the ports that it has
// replayed, or that another program has plugged.
func (n *Node) AwaitPorts(t testing.TB) {
	t.Helper()
	Must(t, n.Sim.Settle())
	for deadline := time.Now().Add(recovery); slices.ContainsFunc(n.Sim.Agent.Ports(), n.activating); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("after %s, the agent has not activated all of %+v", recovery, n.Sim.Agent.Ports())
		}
	}
	Must(t, n.Sim.Settle()) // a link is on its bridge a moment before it carries traffic
}

// activating reports whether a port has a link and a VMI, and is not yet on its network.
func (n *Node) activating(port contrailsim.Port) bool {
	link, err := netlink.LinkByName(port.Link)
	if err != nil || link.Attrs().RawFlags&unix.IFF_LOWER_UP == 0 || link.Attrs().MasterIndex != 0 || port.Wedged {
		return false
	}
	return slices.ContainsFunc(n.Sim.Objects(), func(o contrailsim.Object) bool { return o.UUID == port.VMI })
}

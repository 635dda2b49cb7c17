//go:build vrouter

package vrouter

import (
	"net"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	wire "github.com/opencontrail/cni/pkg/vrouter"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// assertAddWorks wants one ping, with no retry, answered after ADD.
func assertAddWorks(t *testing.T, s, neighbour *testbed.Sandbox) {
	t.Helper()
	first, err := s.NewPinger(neighbour.IPs()[0])
	testbed.Must(t, err)
	defer first.Close()
	start := time.Now()
	added := node.MustAdd(t, s)
	t.Logf("ADD took %s", time.Since(start).Round(time.Millisecond))
	_, err = first.Ping(10 * time.Second)
	testbed.Must(t, err)
	neighbour.AssertReaches(t, s.IPs()...)
	testbed.Must(t, node.Check(s, added))
}

func TestSandboxRestart(t *testing.T) {
	inEachMode(t, func(t *testing.T, in networks) {
		// The neighbour has the pod's addresses in its cache, which is when an announcement can do harm.
		acquainted := func(t *testing.T) (neighbour, old *testbed.Sandbox) {
			t.Helper()
			neighbour, _ = runningPod(t, on(in.dualStack))
			old, _ = runningPod(t, on(in.dualStack))
			neighbour.AssertReaches(t, old.IPs()...)
			return neighbour, old
		}
		for _, lookup := range []string{"agent", "apiserver"} {
			t.Run("DEL then ADD with "+lookup, func(t *testing.T) {
				begin(t)
				node.Configure(t, node.Config.With("lookup", lookup))
				neighbour, old := acquainted(t)
				for range 2 {
					next := newSandbox(t, old.Pod)
					testbed.Must(t, node.Del(old))
					assertAddWorks(t, next, neighbour)
					old = next
				}
			})
		}
		t.Run("takeover with no DEL", func(t *testing.T) {
			begin(t)
			neighbour, old := acquainted(t)
			next := newSandbox(t, old.Pod)
			assertAddWorks(t, next, neighbour)

			testbed.Must(t, node.Del(old))
			testbed.AssertSame(t, "the port after the old sandbox's late DEL", "Active", stateOf(t, next.VMI()))
			next.AssertReaches(t, neighbour.IPs()...)
		})
	})
}

func TestAddCuresAWedgedPort(t *testing.T) {
	t.Run("of an earlier sandbox", func(t *testing.T) {
		begin(t)
		neighbour, _ := runningPod(t)
		old, _ := runningPod(t)
		link, err := old.HostLink("eth0")
		testbed.Must(t, err)
		wedge(t, portFor(t, old, link.Attrs().Name))
		assertAddWorks(t, newSandbox(t, old.Pod), neighbour)
	})
	t.Run("that another program posted", func(t *testing.T) {
		begin(t)
		neighbour, _ := runningPod(t)
		web := newPod(t)
		veth := &netlink.Veth{LinkAttrs: netlink.NewLinkAttrs(), PeerName: "other1"}
		veth.Name, veth.Flags = "other0", net.FlagUp
		testbed.Must(t, netlink.LinkAdd(veth))
		testbed.Must(t, netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: veth.PeerName}}))
		wedge(t, portFor(t, web, veth.Name))
		testbed.Must(t, netlink.LinkDel(veth))
		assertAddWorks(t, web, neighbour)
	})
}

func portFor(t *testing.T, s *testbed.Sandbox, link string) wire.Port {
	t.Helper()
	vmi := s.Pod.Interfaces[0]
	mac, err := net.ParseMAC(vmi.MAC)
	testbed.Must(t, err)
	return wire.Port{ID: vmi.VMI, VMID: s.Pod.UID, NetworkID: vmi.NetworkID, LinkName: link, MAC: mac, Type: wire.NamespacePort}
}

// wedge brings a port up, then deletes it and posts it again while its entry lingers.
func wedge(t *testing.T, port wire.Port) {
	t.Helper()
	api := wire.NewClient(agentAddress)
	testbed.Must(t, api.AddPort(t.Context(), port))
	awaitState(t, port.ID, "Active")
	testbed.Must(t, api.DeletePort(t.Context(), port.ID))
	testbed.Must(t, api.AddPort(t.Context(), port))
	awaitState(t, port.ID, "vn-null")
	time.Sleep(time.Second) // a port that is only slow has its config by then
	if state := stateOf(t, port.ID); state == "Active" {
		t.Fatal("a POST right after a DELETE did not wedge the port, so there is nothing to cure")
	}
}

func TestAgentRestart(t *testing.T) {
	begin(t)
	web, added := runningPod(t)
	pods := node.Config
	node.Config = standaloneOn(routed.dualStack).With("security-groups", "none")
	standalone := newSandbox(t, contrailsim.Pod{})
	standaloneAdded := node.MustAdd(t, standalone)
	standaloneCheck := node.Call("CHECK", standalone).After(standaloneAdded)
	node.Config = pods

	testbed.Must(t, agent.kill())
	testbed.Must(t, agent.start())

	// The new agent empties the kernel's tables, so what follows is not their memory.
	awaitState(t, web.VMI(), "Active")
	web.AssertRecovers(t, append(testbed.AddressesIn(standaloneAdded), web.Gateways()...)...)
	testbed.Must(t, node.Check(web, added))
	_, err := standaloneCheck.Run()
	testbed.Must(t, err)
	assertAddWorks(t, newPod(t), web)
}

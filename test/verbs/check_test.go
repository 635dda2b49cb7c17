package verbs_test

import (
	"errors"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// attached is a pod that passes CHECK.
type attached struct {
	*testbed.Sandbox
	agent           *contrailsim.Agent
	podEnd, hostEnd netlink.Link
}

func (a attached) address() *netlink.Addr {
	prefix := a.Pod.Interfaces[0].Addresses[0].Prefix
	return &netlink.Addr{IPNet: &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}}
}

func (a attached) defaultRoute(via net.IP) *netlink.Route {
	return &netlink.Route{LinkIndex: a.podEnd.Attrs().Index, Gw: via}
}

// drifts say how to damage an attachment, and what CHECK must then say.
var drifts = []struct {
	name   string
	damage func(attached) error
	code   uint
	says   []string
}{
	{"address-removed", func(a attached) error { return a.Netlink.AddrDel(a.podEnd, a.address()) }, drifted, []string{"address $IP/"}},
	{"prefix-changed", func(a attached) error {
		wider := a.address()
		wider.Mask = net.CIDRMask(8, 32)
		return errors.Join(a.Netlink.AddrAdd(a.podEnd, wider), a.Netlink.AddrDel(a.podEnd, a.address()))
	}, drifted, []string{"address $IP/12"}},
	{"default-route-removed", func(a attached) error {
		return a.Netlink.RouteDel(a.defaultRoute(a.Gateways()[0].AsSlice()))
	}, drifted, []string{"default route", "$GATEWAY"}},
	{"default-route-changed", func(a attached) error {
		return a.Netlink.RouteReplace(a.defaultRoute(net.IPv4(10, 32, 0, 77)))
	}, drifted, []string{"default route", "$GATEWAY"}},
	{"mac-changed", func(a attached) error {
		return a.Netlink.LinkSetHardwareAddr(a.podEnd, net.HardwareAddr{2, 0, 0, 0, 0, 7})
	}, drifted, []string{"02:00:00:00:00:07", "$MAC"}},
	{"pod-end-down", func(a attached) error { return a.Netlink.LinkSetDown(a.podEnd) }, drifted, []string{"eth0 is down"}},
	{"host-end-down", func(a attached) error { return netlink.LinkSetDown(a.hostEnd) }, drifted, []string{"$TAP is down"}},
	{"pod-end-gone", func(a attached) error {
		return errors.Join(a.Netlink.LinkSetDown(a.podEnd), a.Netlink.LinkSetName(a.podEnd, "renamed"))
	}, drifted, []string{"eth0 is gone"}},
	{"both-ends-gone", func(a attached) error { return netlink.LinkDel(a.hostEnd) }, drifted, []string{"$TAP is gone", "eth0 is gone"}},
	{"port-file-missing", func(a attached) error { return os.Remove(portFile(a.Sandbox)) }, drifted, []string{"$FILE is missing"}},
	{"port-file-empty", func(a attached) error { return os.Truncate(portFile(a.Sandbox), 0) }, drifted, []string{"port file", "$FILE"}},
	{"agent-without-the-port", func(a attached) error {
		data, err := os.ReadFile(portFile(a.Sandbox))
		return errors.Join(err, os.Remove(portFile(a.Sandbox)), a.agent.Restart(), os.WriteFile(portFile(a.Sandbox), data, 0o644))
	}, drifted, []string{"127.0.0.1:9091 does not have port $VMI"}},
	{"agent-down", func(a attached) error { a.agent.Stop(); return nil }, types.ErrTryAgainLater, []string{"127.0.0.1:9091", "unreachable"}},
}

func TestCHECKSaysWhatDiffersAndChangesNothing(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for _, drift := range drifts {
			t.Run(drift.name, func(t *testing.T) {
				pod := node.MustPod(t, drift.name)
				added := node.MustAdd(t, pod)
				check := func(call *testbed.Call) error {
					before := snapshot(t, node, pod)
					node.Sim.Agent.ClearRequests()
					_, err := call.Run()
					testbed.AssertSame(t, "the node after CHECK", before, snapshot(t, node, pod))
					testbed.AssertSame(t, "GETs among the agent's requests", len(node.Sim.Agent.Requests()), node.Sim.Agent.Count("GET", "/"))
					return err
				}
				testbed.Must(t, check(node.Call("CHECK", pod).After(added)))

				podEnd, hostEnd := ends(t, pod)
				testbed.Must(t, drift.damage(attached{pod, node.Sim.Agent, podEnd, hostEnd}))
				vmi := pod.Pod.Interfaces[0]
				fill := strings.NewReplacer("$IP", pod.IPs()[0].String(), "$GATEWAY", pod.Gateways()[0].String(),
					"$MAC", vmi.MAC, "$VMI", vmi.VMI, "$TAP", hostEnd.Attrs().Name, "$FILE", portFile(pod))
				for _, call := range []*testbed.Call{node.Call("CHECK", pod).After(added), node.Call("CHECK", pod)} {
					err := check(call)
					for _, text := range drift.says {
						testbed.AssertCNIError(t, err, drift.code, fill.Replace(text))
					}
				}

				if !node.Sim.Agent.Running() {
					testbed.Must(t, node.Sim.Agent.Start())
				}
				testbed.Must(t, node.Del(pod))
				node.AssertClean(t)
			})
		}
	})
}

func TestCHECKRefusesWhatItCannotCompare(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		added := node.MustAdd(t, pod)
		testbed.AssertCNIError(t, node.Check(node.MustPod(t, "never-added"), added), types.ErrUnknownContainer, "never attached")

		old := node.Call("CHECK", pod)
		old.Config = node.Config.Version("0.3.1")
		_, err := old.Run()
		testbed.AssertCNIError(t, err, types.ErrIncompatibleCNIVersion, "0.4.0")

		testbed.Must(t, pod.Destroy())
		testbed.AssertCNIError(t, node.Check(pod, added), types.ErrInvalidEnvironmentVariables, "CNI_NETNS", pod.Netns)
	})
}

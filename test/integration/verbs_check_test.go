package integration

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

// attachedPod is a pod that passes CHECK.
type attachedPod struct {
	*testbed.Sandbox
	agent           *contrailsim.Agent
	podEnd, hostEnd netlink.Link
}

func (a attachedPod) address() *netlink.Addr {
	prefix := a.Pod.Interfaces[0].Addresses[0].Prefix
	return &netlink.Addr{IPNet: &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}}
}

func (a attachedPod) defaultRoute(via net.IP) *netlink.Route {
	return &netlink.Route{LinkIndex: a.podEnd.Attrs().Index, Gw: via}
}

// drifts say how to damage an attachment, and what CHECK must then say.
var drifts = []struct {
	name   string
	damage func(attachedPod) error
	code   uint
	says   []string
}{
	{"address-removed", func(a attachedPod) error { return a.Netlink.AddrDel(a.podEnd, a.address()) }, testbed.CodeDrifted, []string{"address $IP/"}},
	{"prefix-changed", func(a attachedPod) error {
		wider := a.address()
		wider.Mask = net.CIDRMask(8, 32)
		return errors.Join(a.Netlink.AddrAdd(a.podEnd, wider), a.Netlink.AddrDel(a.podEnd, a.address()))
	}, testbed.CodeDrifted, []string{"address $IP/12"}},
	{"default-route-removed", func(a attachedPod) error {
		return a.Netlink.RouteDel(a.defaultRoute(a.Gateways()[0].AsSlice()))
	}, testbed.CodeDrifted, []string{"default route", "$GATEWAY"}},
	{"default-route-changed", func(a attachedPod) error {
		return a.Netlink.RouteReplace(a.defaultRoute(net.IPv4(10, 32, 0, 77)))
	}, testbed.CodeDrifted, []string{"default route", "$GATEWAY"}},
	{"mac-changed", func(a attachedPod) error {
		return a.Netlink.LinkSetHardwareAddr(a.podEnd, net.HardwareAddr{2, 0, 0, 0, 0, 7})
	}, testbed.CodeDrifted, []string{"02:00:00:00:00:07", "$MAC"}},
	{"pod-end-down", func(a attachedPod) error { return a.Netlink.LinkSetDown(a.podEnd) }, testbed.CodeDrifted, []string{"eth0 is down"}},
	{"host-end-down", func(a attachedPod) error { return netlink.LinkSetDown(a.hostEnd) }, testbed.CodeDrifted, []string{"$TAP is down"}},
	{"pod-end-gone", func(a attachedPod) error {
		return errors.Join(a.Netlink.LinkSetDown(a.podEnd), a.Netlink.LinkSetName(a.podEnd, "renamed"))
	}, testbed.CodeDrifted, []string{"eth0 is gone"}},
	{"both-ends-gone", func(a attachedPod) error { return netlink.LinkDel(a.hostEnd) }, testbed.CodeDrifted, []string{"$TAP is gone", "eth0 is gone"}},
	{"port-file-missing", func(a attachedPod) error { return os.Remove(portFile(a.Sandbox)) }, testbed.CodeDrifted, []string{"$FILE is missing"}},
	{"port-file-empty", func(a attachedPod) error { return os.Truncate(portFile(a.Sandbox), 0) }, testbed.CodeDrifted, []string{"port file", "$FILE"}},
	{"agent-without-the-port", func(a attachedPod) error {
		data, err := os.ReadFile(portFile(a.Sandbox))
		return errors.Join(err, os.Remove(portFile(a.Sandbox)), a.agent.Restart(), os.WriteFile(portFile(a.Sandbox), data, 0o644))
	}, testbed.CodeDrifted, []string{"127.0.0.1:9091 does not have port $VMI"}},
	{"agent-down", func(a attachedPod) error { a.agent.Stop(); return nil }, testbed.CodeTryLater, []string{"127.0.0.1:9091", "unreachable"}},
}

func TestCHECKSaysWhatDiffersAndChangesNothing(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		for _, drift := range drifts {
			t.Run(drift.name, func(t *testing.T) {
				pod := node.MustPod(t, drift.name)
				added := node.MustAdd(t, pod)
				check := func(call *testbed.Call) error {
					before := snapshotWithPod(t, node, pod)
					node.Sim.Agent.ClearRequests()
					_, err := call.Run()
					testbed.AssertSame(t, "the node after CHECK", before, snapshotWithPod(t, node, pod))
					testbed.AssertSame(t, "GETs among the agent's requests", len(node.Sim.Agent.Requests()), node.Sim.Agent.Count("GET", "/"))
					return err
				}
				testbed.Must(t, check(node.Call("CHECK", pod).After(added)))

				podEnd, hostEnd := vethEnds(t, pod)
				testbed.Must(t, drift.damage(attachedPod{pod, node.Sim.Agent, podEnd, hostEnd}))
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
	onNode(t, func(node *testbed.Node) {
		pod := node.MustPod(t, "web")
		added := node.MustAdd(t, pod)
		testbed.AssertCNIError(t, node.Check(node.MustPod(t, "never-added"), added), testbed.CodeUnknownContainer, "never attached")

		old := node.Call("CHECK", pod)
		old.Config = node.Config.Version("0.3.1")
		_, err := old.Run()
		testbed.AssertCNIError(t, err, types.ErrIncompatibleCNIVersion, "0.4.0")

		testbed.Must(t, pod.Destroy())
		testbed.AssertCNIError(t, node.Check(pod, added), testbed.CodeBadEnvironment, "CNI_NETNS", pod.Netns)
	})
}

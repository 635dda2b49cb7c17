package integration

import (
	"net"
	"net/http"
	"os"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

func TestCheckSaysWhatChangedInAnOldPod(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		s.replace(t)
		type ends struct{ host, pod netlink.Link }
		for _, tc := range []struct {
			name   string
			change func(*oldPod, ends) error
			code   uint
			says   string
		}{
			{"address", func(p *oldPod, e ends) error {
				return p.Netlink.AddrDel(e.pod, &netlink.Addr{IPNet: &p.results[0].IPs[0].Address})
			}, testbed.CodeDrifted, "lacks the address"},
			{"route", func(p *oldPod, _ ends) error {
				return p.Netlink.RouteDel(&netlink.Route{Gw: p.Gateways()[0].AsSlice()})
			}, testbed.CodeDrifted, "default route"},
			{"mac", func(p *oldPod, e ends) error {
				return p.Netlink.LinkSetHardwareAddr(e.pod, net.HardwareAddr{2, 0, 0, 0, 0, 9})
			}, testbed.CodeDrifted, "02:00:00:00:00:09"},
			{"pod-end-down", func(p *oldPod, e ends) error { return p.Netlink.LinkSetDown(e.pod) }, testbed.CodeDrifted, "eth0 is down"},
			{"host-end-down", func(_ *oldPod, e ends) error { return netlink.LinkSetDown(e.host) }, testbed.CodeDrifted, "is down"},
			{"link-gone", func(_ *oldPod, e ends) error { return netlink.LinkDel(e.host) }, testbed.CodeDrifted, "is gone"},
			{"port-gone", func(p *oldPod, _ ends) error {
				file := readFile(t, p.files[0])
				s.askAgent(t, http.MethodDelete, "/vm/"+p.Pod.UID, nil)
				writeFile(t, p.files[0], file)
				return nil
			}, testbed.CodeDrifted, "has no config for"},
			{"file-gone", func(p *oldPod, _ ends) error { return os.Remove(p.files[0]) }, testbed.CodeUnknownContainer, "no record"},
			{"agent-down", func(*oldPod, ends) error { s.Sim.Agent.Stop(); return nil }, testbed.CodeTryLater, s.Sim.Agent.Addr()},
		} {
			t.Run(tc.name, func(t *testing.T) {
				pod := s.attach(t, tc.name)
				testbed.Must(t, s.check(pod))
				hostEnd, err := pod.HostLink("eth0")
				testbed.Must(t, err)
				podEnd, err := pod.Netlink.LinkByName("eth0")
				testbed.Must(t, err)

				testbed.Must(t, tc.change(pod, ends{hostEnd, podEnd}))
				testbed.AssertCNIError(t, s.check(pod), tc.code, tc.says)
			})
		}
	})
}

func TestCheckExpectsNoIPv6OfAnOldPod(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		pod := s.attach(t, "web", "dual")
		s.replace(t)
		testbed.Must(t, s.check(pod))
	})
}

func TestCheckCoversTheInterfacesOfItsCall(t *testing.T) {
	onOfficialSites(t, multiNetworkReleases, func(t *testing.T, s officialSite) {
		direct, delegated := s.attach(t, "direct", "pods", "blue"), s.attachUnderMultus(t, "delegated", "pods", "blue")
		s.replace(t)
		first := s.delegated("CHECK", delegated.Sandbox, "contrail-k8s-cni", "eth0").After(delegated.results[0])
		second := s.delegated("CHECK", delegated.Sandbox, "blue", "net1").After(delegated.results[1])
		testbed.Must(t, s.check(direct))
		mustRun(t, second)

		for _, name := range []string{direct.links[1], delegated.links[1]} {
			testbed.Must(t, netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}))
		}
		testbed.AssertCNIError(t, s.check(direct), testbed.CodeDrifted, direct.links[1])
		mustRun(t, first)
		_, err := second.Run()
		testbed.AssertCNIError(t, err, testbed.CodeDrifted, delegated.links[1])
	})
}

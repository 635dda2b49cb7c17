package migration_test

import (
	"net"
	"net/http"
	"os"
	"testing"

	"github.com/containernetworking/cni/pkg/types"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/testbed"
)

const errDrifted = 100

func TestCheckSaysWhatChangedInAnOldPod(t *testing.T) {
	onSites(t, layouts, func(t *testing.T, s site) {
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
			}, errDrifted, "lacks the address"},
			{"route", func(p *oldPod, _ ends) error {
				return p.Netlink.RouteDel(&netlink.Route{Gw: p.Gateways()[0].AsSlice()})
			}, errDrifted, "default route"},
			{"mac", func(p *oldPod, e ends) error {
				return p.Netlink.LinkSetHardwareAddr(e.pod, net.HardwareAddr{2, 0, 0, 0, 0, 9})
			}, errDrifted, "02:00:00:00:00:09"},
			{"pod-end-down", func(p *oldPod, e ends) error { return p.Netlink.LinkSetDown(e.pod) }, errDrifted, "eth0 is down"},
			{"host-end-down", func(_ *oldPod, e ends) error { return netlink.LinkSetDown(e.host) }, errDrifted, "is down"},
			{"link-gone", func(_ *oldPod, e ends) error { return netlink.LinkDel(e.host) }, errDrifted, "is gone"},
			{"port-gone", func(p *oldPod, _ ends) error {
				file := readFile(t, p.files[0])
				s.askAgent(t, http.MethodDelete, "/vm/"+p.Pod.UID, nil)
				writeFile(t, p.files[0], file)
				return nil
			}, errDrifted, "does not have port"},
			{"file-gone", func(p *oldPod, _ ends) error { return os.Remove(p.files[0]) }, types.ErrUnknownContainer, "no record"},
			{"agent-down", func(*oldPod, ends) error { s.Sim.Agent.Stop(); return nil }, types.ErrTryAgainLater, s.Sim.Agent.Addr()},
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
	onSites(t, layouts, func(t *testing.T, s site) {
		pod := s.attach(t, "web", "dual")
		s.replace(t)
		testbed.Must(t, s.check(pod))
	})
}

func TestCheckCoversTheInterfacesOfItsCall(t *testing.T) {
	onSites(t, multiNetworks, func(t *testing.T, s site) {
		direct, delegated := s.attach(t, "direct", "pods", "blue"), s.attachUnderMultus(t, "delegated", "pods", "blue")
		s.replace(t)
		first := s.delegated("CHECK", delegated.Sandbox, "contrail-k8s-cni", "eth0").After(delegated.results[0])
		second := s.delegated("CHECK", delegated.Sandbox, "blue", "net1").After(delegated.results[1])
		testbed.Must(t, s.check(direct))
		must(t, second)

		for _, name := range []string{direct.links[1], delegated.links[1]} {
			testbed.Must(t, netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: name}}))
		}
		testbed.AssertCNIError(t, s.check(direct), errDrifted, direct.links[1])
		must(t, first)
		_, err := second.Run()
		testbed.AssertCNIError(t, err, errDrifted, delegated.links[1])
	})
}

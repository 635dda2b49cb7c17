package integration

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestReplacingDisturbsNoPod(t *testing.T) {
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		web, db := s.attach(t, "web"), s.attach(t, "db")
		web.AssertReaches(t, db.IPs()...)
		files, configs, ports := filesUnder(t, testbed.PortsDir), filesUnder(t, testbed.ConfDir), s.Sim.Agent.Ports()

		s.replace(t)
		web.AssertReaches(t, db.IPs()...)
		fresh := s.MustPod(t, "fresh")
		mustRun(t, s.call("ADD", fresh))
		fresh.AssertReaches(t, web.IPs()...)
		mustRun(t, s.call("DEL", fresh))

		// No way of collecting may take the old pods for leaks.
		gc := s.call("GC", nil)
		mustRun(t, gc)
		gc.Config = gc.Config.Patch(`{"cni.dev/valid-attachments": []}`)
		mustRun(t, gc)
		output(t, s.Plugin(), "gc")
		setFabricMTU(t, 9000) // the site's config sets an "mtu" of 1500
		output(t, s.Plugin(), "doctor")

		testbed.AssertSame(t, "port files", files, filesUnder(t, testbed.PortsDir))
		testbed.AssertSame(t, "configs", configs, filesUnder(t, testbed.ConfDir))
		testbed.AssertSame(t, "the agent's ports", ports, s.Sim.Agent.Ports())
		s.RestartAgent(t)
		web.AssertReaches(t, db.IPs()...)
	})
}

func TestSiteThatPollsWithNoPauseStartsPodsAfterTheReplacement(t *testing.T) {
	onOfficialSites(t, laterReleases[2:], func(t *testing.T, s officialSite) {
		s.Config = testbed.FlatConfig.With("poll-timeout", 0)
		testbed.Must(t, s.WriteConfig("10-contrail.conf", s.Config))
		s.replace(t)
		web := s.MustPod(t, "web")
		mustRun(t, s.call("ADD", web))
		web.AssertReaches(t, web.Gateways()...)
	})
}

func TestPortsListsOldPodsBesideNewOnes(t *testing.T) {
	type row struct {
		Pod, IfName, HostLink, VMI string
		Addresses                  []string
		Official                   bool
	}
	onOfficialSites(t, laterReleases, func(t *testing.T, s officialSite) {
		old, fresh := s.attach(t, "old"), s.MustPod(t, "fresh")
		s.replace(t)
		mustRun(t, s.call("ADD", fresh))

		var listed struct{ Ports []row }
		testbed.Must(t, json.Unmarshal([]byte(output(t, s.Plugin(), "ports", "--json")), &listed))
		for i := range listed.Ports {
			// Before 2008 the official plugin's file has no namespace.
			listed.Ports[i].Pod = strings.TrimPrefix(listed.Ports[i].Pod, "demo/")
		}
		rowOf := func(sandbox *testbed.Sandbox, official bool) row {
			link, err := sandbox.HostLink("eth0")
			testbed.Must(t, err)
			vmi := sandbox.Pod.Interfaces[0]
			return row{sandbox.Pod.Name, "eth0", link.Attrs().Name, vmi.VMI, []string{vmi.Addresses[0].Prefix.String()}, official}
		}
		testbed.AssertSame(t, "ports", []row{rowOf(fresh, false), rowOf(old.Sandbox, true)}, listed.Ports)

		testbed.Must(t, old.Destroy())
		if out, err := exec.Command(s.Plugin(), "ports").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("BAD")) {
			t.Errorf("ports does not mind that the old pod is gone (%v):\n%s", err, out)
		}
	})
}

func TestUninstallRestoresTheOfficialPluginAfterADrain(t *testing.T) {
	onOfficialSites(t, laterReleases[2:], func(t *testing.T, s officialSite) {
		old, fresh := s.attach(t, "old"), s.MustPod(t, "fresh")
		files, configs := filesUnder(t, testbed.PortsDir), filesUnder(t, testbed.ConfDir)
		s.replace(t)
		s.replace(t) // an upgrade must not take our binary for the one to keep
		mustRun(t, s.call("ADD", fresh))

		if out, err := exec.Command(testbed.Installer, "uninstall").CombinedOutput(); err == nil || !bytes.Contains(out, []byte("drain")) {
			t.Fatalf("uninstall did not ask for a drain (%v):\n%s", err, out)
		}
		mustRun(t, s.call("DEL", fresh))
		output(t, s.Plugin(), "gc")
		output(t, testbed.Installer, "uninstall")

		if readFile(t, officialPath) != readFile(t, officialStandIn) {
			t.Error("the official binary is not back")
		}
		mustRun(t, s.call("VERSION", nil))
		entries, err := os.ReadDir(testbed.BinDir)
		if err != nil || len(entries) != 3 {
			t.Errorf("want only the official plugin, loopback and portmap, found %v (%v)", entries, err)
		}
		testbed.AssertSame(t, "configs", configs, filesUnder(t, testbed.ConfDir))
		testbed.AssertSame(t, "port files", files, filesUnder(t, testbed.PortsDir))
		old.AssertReaches(t, old.Gateways()...)
	})
}

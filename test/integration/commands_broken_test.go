package integration

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	flannel           = `{"cniVersion": "0.3.1", "name": "cbr0", "type": "flannel"}`
	installedPlugin   = testbed.BinDir + "/opencontrail"
	installedLoopback = testbed.BinDir + "/loopback"
	reinstall         = "opencontrail-installer install"
)

// failedCheck describes a failed line by parts of its detail and its advice.
func failedCheck(check, detail, advice string) finding { return finding{check, "fail", detail, advice} }

// assertFailures wants one line to fail for one cause: a second would send the operator astray.
func (all findings) assertFailures(t *testing.T, want finding) {
	t.Helper()
	failed := all.with("fail")
	if len(failed) != 1 || failed[0].Check != want.Check {
		t.Fatalf("want only %q to fail, got %+v", want.Check, failed)
	}
	testbed.AssertSays(t, failed[0].Detail, want.Detail)
	testbed.AssertSays(t, failed[0].Advice, want.Advice)
}

func writing(path, content string) damage {
	return func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) { writeFile(t, path, content) }
}

func removing(path string) damage {
	return func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) { testbed.Must(t, os.Remove(path)) }
}

func truncating(path string, size int64) damage {
	return func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) { testbed.Must(t, os.Truncate(path, size)) }
}

func setting(key string, value any) damage {
	return func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
		node.Configure(t, node.Config.With(key, value))
	}
}

func freezing(dir string) damage {
	return func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) { makeReadOnly(t, dir) }
}

func makeReadOnly(t *testing.T, dir string) {
	t.Helper()
	testbed.Must(t, unix.Mount(dir, dir, "", unix.MS_BIND, ""))
	testbed.Must(t, unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
}

func TestDoctorNamesTheCauseOnABrokenNode(t *testing.T) {
	t.Parallel()
	latest, old := contrailsim.Options{}, contrailsim.Options{Release: contrailsim.R32}
	for _, c := range []struct {
		name   string
		sim    contrailsim.Options
		damage damage
		want   finding
	}{
		{"no config", latest, removing(configFile), failedCheck("config", testbed.ConfDir, reinstall)},
		{"config cut short", latest, truncating(configFile, 40), failedCheck("config", configFile, reinstall)},
		{"empty config", latest, truncating(configFile, 0), failedCheck("config", configFile, reinstall)},
		{"bad value", latest, setting("vrouter.port", 70000), failedCheck("config", "vrouter.port", "correct the file")},
		{"config outranked", latest, writing(testbed.ConfDir+"/10-flannel.conf", flannel), failedCheck("runtime", "10-flannel.conf", "remove that file")},
		{"broken file sorts first", latest, writing(testbed.ConfDir+"/.tmp-a.conf", "{"), failedCheck("runtime", ".tmp-a.conf", "remove that file")},

		{"no plugin", latest, removing(installedPlugin), failedCheck("binary", installedPlugin, reinstall)},
		{"plugin cut short", latest, truncating(installedPlugin, 4096), failedCheck("binary", installedPlugin, reinstall)},
		{"no loopback", latest, removing(installedLoopback), failedCheck("binary", installedLoopback, reinstall)},
		{"empty loopback", latest, truncating(installedLoopback, 0), failedCheck("binary", installedLoopback, reinstall)},
		{"chained plugin missing", latest, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			testbed.Must(t, os.Remove(configFile))
			writeFile(t, configFile+"list", string(node.Config.Chain(`{"type": "bandwidth"}`)))
		}, failedCheck("binary", "bandwidth", "CNI plugins release")},

		{"agent down", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.Stop()
		}, failedCheck("agent", "127.0.0.1:9091", "agent runs")},
		{"another server on the agent's port", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.SetHook(always(contrailsim.Fault{Status: 200, Body: "<html>"}))
		}, failedCheck("agent", "127.0.0.1:9091", "vrouter.port")},
		{"control node away", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.SetControlNode(false)
		}, failedCheck("control", "no control node", "5269")},
		{"config API down", old, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.API.Stop()
		}, failedCheck("config API", testbed.APIAddress, "apiserver.address")},
		{"config API not named", old, setting("apiserver", nil), failedCheck("config API", "apiserver.address", "3.x")},
		{"unknown network", latest, setting("network", "default-domain:default-project:typo"), failedCheck("config API", "typo", `"network"`)},
		{"wrong password", withKeystone, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			logIn(t, node, keystonePassword+"-old")
		}, failedCheck("config API", "401", "credentials-file")},
		{"no credentials", withKeystone, setting("apiserver.credentials-file", nil), failedCheck("config API", "401", "credentials-file")},
		{"credentials file missing", withKeystone, removing(keystoneFile), failedCheck("config API", keystoneFile, "file")},

		{"read-only state folder", latest, freezing(testbed.StateDir), failedCheck("folder", testbed.StateDir, "remount")},
		{"read-only ports folder", latest, freezing(testbed.PortsDir), failedCheck("folder", testbed.PortsDir, "remount")},
		{"leak", latest, loseNamespace, failedCheck("leaks", "stale attachments: 1", "opencontrail gc")},
		{"pending delete", latest, leavePendingDelete, failedCheck("leaks", "pending deletes: 1", "opencontrail gc")},
		{"link down", latest, takeLinkDown, failedCheck("ports", "is down", "recreate")},
		{"no routing instance", latest, func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) {
			node.Sim.RemoveRoutingInstance(s.VMI())
		}, failedCheck("ports", "no routing instance", "recreate")},
		{"port file missing", latest, removePortFile, failedCheck("ports", "is missing", "recreate")},
		{"corrupt record", latest, corruptRecord, failedCheck("ports", "is corrupt", "recreate")},
	} {
		t.Run(c.name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: c.sim}, func(node *testbed.Node) {
				if node.Sim.Keystone != nil {
					logIn(t, node, keystonePassword)
				}
				c.damage(t, node, attach(t, node, "web"))
				doctor(t, node, 1).assertFailures(t, c.want)
				if c.want.Check == "ports" {
					doctor(t, node, 1, "demo/web").assertFailures(t, failedCheck("pod", c.want.Detail, c.want.Advice))
				}
			})
		})
	}
}

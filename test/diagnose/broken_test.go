package diagnose_test

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	flannel   = `{"cniVersion": "0.3.1", "name": "cbr0", "type": "flannel"}`
	plugin    = testbed.BinDir + "/opencontrail"
	loopback  = testbed.BinDir + "/loopback"
	reinstall = "opencontrail-installer install"
)

// fails describes a failed line by parts of its detail and its advice.
func fails(check, detail, advice string) finding { return finding{check, "fail", detail, advice} }

// assertFailures wants one line to fail for one cause: a second would send the operator astray.
func (all findings) assertFailures(t *testing.T, want finding) {
	t.Helper()
	failed := all.with("fail")
	if len(failed) != 1 || failed[0].Check != want.Check {
		t.Fatalf("want only %q to fail, got %+v", want.Check, failed)
	}
	assertSays(t, failed[0].Detail, want.Detail)
	assertSays(t, failed[0].Advice, want.Advice)
}

func writing(path, content string) damage {
	return func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox) { write(t, path, content) }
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
		{"no config", latest, removing(ourConfig), fails("config", testbed.ConfDir, reinstall)},
		{"config cut short", latest, truncating(ourConfig, 40), fails("config", ourConfig, reinstall)},
		{"empty config", latest, truncating(ourConfig, 0), fails("config", ourConfig, reinstall)},
		{"bad value", latest, setting("vrouter.port", 70000), fails("config", "vrouter.port", "correct the file")},
		{"config outranked", latest, writing(testbed.ConfDir+"/10-flannel.conf", flannel), fails("runtime", "10-flannel.conf", "remove that file")},
		{"broken file sorts first", latest, writing(testbed.ConfDir+"/.tmp-a.conf", "{"), fails("runtime", ".tmp-a.conf", "remove that file")},

		{"no plugin", latest, removing(plugin), fails("binary", plugin, reinstall)},
		{"plugin cut short", latest, truncating(plugin, 4096), fails("binary", plugin, reinstall)},
		{"no loopback", latest, removing(loopback), fails("binary", loopback, reinstall)},
		{"empty loopback", latest, truncating(loopback, 0), fails("binary", loopback, reinstall)},
		{"chained plugin missing", latest, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			testbed.Must(t, os.Remove(ourConfig))
			write(t, ourConfig+"list", string(node.Config.Chain(`{"type": "portmap"}`)))
		}, fails("binary", "portmap", "CNI plugins release")},

		{"agent down", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.Stop()
		}, fails("agent", "127.0.0.1:9091", "agent runs")},
		{"another server on the agent's port", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.SetHook(func(contrailsim.Request) contrailsim.Fault { return contrailsim.Fault{Status: 200, Body: "<html>"} })
		}, fails("agent", "127.0.0.1:9091", "vrouter.port")},
		{"control node away", latest, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.Agent.SetControlNode(false)
		}, fails("control", "no control node", "5269")},
		{"config API down", old, func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			node.Sim.API.Stop()
		}, fails("config API", testbed.APIAddress, "apiserver.address")},
		{"config API not named", old, setting("apiserver", nil), fails("config API", "apiserver.address", "3.x")},
		{"unknown network", latest, setting("network", "default-domain:default-project:typo"), fails("config API", "typo", `"network"`)},
		{"wrong password", secured, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) {
			logIn(t, node, password+"-old")
		}, fails("config API", "401", "credentials-file")},
		{"no credentials", secured, setting("apiserver.credentials-file", nil), fails("config API", "401", "credentials-file")},
		{"credentials file missing", secured, removing(credentialsFile), fails("config API", credentialsFile, "file")},

		{"read-only state folder", latest, freezing(testbed.StateDir), fails("folder", testbed.StateDir, "remount")},
		{"read-only ports folder", latest, freezing(testbed.PortsDir), fails("folder", testbed.PortsDir, "remount")},
		{"leak", latest, loseNamespace, fails("leaks", "dead attachments: 1", "opencontrail gc")},
		{"owed delete", latest, oweDelete, fails("leaks", "owed deletes: 1", "opencontrail gc")},
		{"link down", latest, takeLinkDown, fails("ports", "is down", "recreate")},
		{"no routing instance", latest, func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) {
			node.Sim.RemoveRoutingInstance(vmi(s))
		}, fails("ports", "no routing instance", "recreate")},
		{"port file missing", latest, removePortFile, fails("ports", "is missing", "recreate")},
		{"corrupt record", latest, corruptRecord, fails("ports", "is corrupt", "recreate")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			testbed.Run(t, testbed.Options{Sim: c.sim}, func(node *testbed.Node) {
				if node.Sim.Keystone != nil {
					logIn(t, node, password)
				}
				c.damage(t, node, attach(t, node, "web"))
				doctor(t, node, 1).assertFailures(t, c.want)
				if c.want.Check == "ports" {
					doctor(t, node, 1, "demo/web").assertFailures(t, fails("pod", c.want.Detail, c.want.Advice))
				}
			})
		})
	}
}

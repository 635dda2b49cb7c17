package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	keystoneFile     = "/etc/cni/keystone.json"
	keystonePassword = "s3cret-of-the-site"
)

var withKeystone = contrailsim.Options{Release: contrailsim.R32, Keystone: &contrailsim.Credentials{User: "cni", Password: keystonePassword, Project: "admin"}}

type finding struct{ Check, Status, Detail, Advice string }

type findings []finding

// doctor runs in both forms, which have to agree and to change nothing.
func doctor(t *testing.T, node *testbed.Node, status int, args ...string) (found findings) {
	t.Helper()
	args = append([]string{"doctor"}, args...)
	var text string
	assertUnchanged(t, node, func() {
		text = byHand(t, status, args...).Stdout
		found = byHandJSON[struct{ Findings findings }](t, status, args...).Findings
	})
	words := func(s string) string { return strings.ToLower(strings.Join(strings.Fields(s), " ")) }
	for _, f := range found {
		testbed.AssertSays(t, words(text), words(f.Status+" "+f.Check+" "+f.Detail), words(f.Advice))
		if (f.Status == "ok") != (f.Advice == "") {
			t.Errorf("a line has advice unless it passes, but got %+v", f)
		}
	}
	if strings.Contains(text+fmt.Sprint(found), keystonePassword) {
		t.Error("the report shows the password")
	}
	return found
}

func (all findings) with(status string) findings {
	return slices.DeleteFunc(slices.Clone(all), func(f finding) bool { return f.Status != status })
}

// of joins what the lines of one check say.
func (all findings) of(check string) (details string) {
	for _, f := range all {
		if f.Check == check {
			details += f.Detail + "\n"
		}
	}
	return details
}

func logIn(t *testing.T, node *testbed.Node, password string) {
	t.Helper()
	writeFile(t, keystoneFile, fmt.Sprintf(`{"auth-url": "%s/v3", "username": "cni", "password": %q, "project": "admin"}`,
		node.Sim.Keystone.URL(), password))
	testbed.Must(t, os.Chmod(keystoneFile, 0o600))
	node.Configure(t, node.Config.With("apiserver.credentials-file", keystoneFile).With("apiserver.tls", node.Sim.CA != nil))
}

func TestDoctorPassesAHealthyNode(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		release, api, source := "4.0 to 2005", "not needed", "agent"
		switch node.Sim.Release {
		case contrailsim.R32:
			release, api, source = "3.x", testbed.APIAddress, "apiserver"
		case contrailsim.R2008:
			release = "2008"
		}
		fresh := doctor(t, node, 0)
		for check, says := range map[string][]string{
			"config": {configFile}, "runtime": {configFile}, "binary": {node.Plugin(), testbed.BinDir + "/loopback"},
			"agent": {node.Sim.Agent.Addr(), release}, "config API": {api}, "folder": {testbed.StateDir, testbed.PortsDir},
			"control": {"connected"}, "leaks": {"none"}, "ports": {"0 attached"},
		} {
			testbed.AssertSays(t, fresh.with("ok").of(check), says...)
		}
		if warnings := fresh.with("warn"); len(warnings) > 0 {
			t.Errorf("a fresh install has warnings: %+v", warnings)
		}

		web, db := attach(t, node, "web"), attach(t, node, "db")
		testbed.AssertSays(t, doctor(t, node, 0).of("ports"), "2 attached")
		takeLinkDown(t, node, db) // another pod's trouble is not this one's
		pod := doctor(t, node, 0, "demo/web")
		testbed.AssertSays(t, pod.of("lookup"), source, web.VMI())
		testbed.AssertSays(t, pod.of("pod"), "eth0", web.IPs()[0].String())
	})
}

func TestDoctorPassesOtherSoundSetups(t *testing.T) {
	t.Parallel()
	callers(t)
	for _, c := range []struct {
		name                string
		sim                 contrailsim.Options
		setUp               func(*testing.T, *testbed.Node)
		status, check, says string
	}{
		{"Multus first", contrailsim.Options{}, func(t *testing.T, _ *testbed.Node) {
			installMultus(t)
			writeFile(t, "/run/multus/multus.sock", "") // its daemon runs
			writeFile(t, testbed.ConfDir+"/00-multus.conf", `{"cniVersion": "0.3.1", "name": "multus-cni-network", "type": "multus-shim"}`)
		}, "warn", "runtime", "00-multus.conf"},
		{"other files that the runtime passes over", contrailsim.Options{}, func(t *testing.T, _ *testbed.Node) {
			writeFile(t, testbed.ConfDir+"/00-old.conf.bak", flannel)
			writeFile(t, testbed.ConfDir+"/99-flannel.conf", flannel)
		}, "ok", "runtime", configFile},
		{"Keystone", withKeystone, func(t *testing.T, node *testbed.Node) { logIn(t, node, keystonePassword) }, "ok", "config API", keystoneFile},
		{"config API down but not needed", contrailsim.Options{}, func(_ *testing.T, node *testbed.Node) {
			node.Sim.API.Stop()
		}, "ok", "config API", "not needed"},
		{"no Kubernetes, and so no loopback", contrailsim.Options{}, func(t *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("network", podNetwork))
			testbed.Must(t, os.Remove(testbed.BinDir+"/loopback"))
		}, "ok", "config API", testbed.APIAddress},
		{"misspelt key", contrailsim.Options{}, func(t *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("clustername", "prod"))
		}, "warn", "config", "clustername"},
		{"introspect out of reach", contrailsim.Options{}, func(t *testing.T, node *testbed.Node) {
			node.Sim.Agent.Introspect.Stop()
			attach(t, node, "web")
			testbed.AssertSays(t, byHand(t, 0, "ports").Stdout, "was not checked", "127.0.0.1:8085")
		}, "warn", "control", "127.0.0.1:8085"},
		{"introspect moved", contrailsim.Options{Introspect: "127.0.0.1:9085"}, func(t *testing.T, node *testbed.Node) {
			node.Configure(t, node.Config.With("vrouter.introspect", 9085))
		}, "ok", "control", "connected"},
		{"read-only log folder", contrailsim.Options{}, func(t *testing.T, _ *testbed.Node) {
			makeReadOnly(t, "/var/log")
		}, "warn", "folder", "/var/log/contrail"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: c.sim}, func(node *testbed.Node) {
				c.setUp(t, node)
				testbed.AssertSays(t, doctor(t, node, 0).with(c.status).of(c.check), c.says)
			})
		})
	}
}

func TestDoctorJudgesAPodByItsCurrentSandbox(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		old := attach(t, node, "web")
		saved, err := os.ReadFile(recordFile(old))
		testbed.Must(t, err)
		node.MustAdd(t, node.MustSandbox(t, old.Pod))
		// On a full node, housekeeping seldom comes upon the old record before its DEL does.
		writeFile(t, recordFile(old), string(saved))

		for _, args := range [][]string{{"doctor"}, {"doctor", "demo/web"}} {
			out, err := tryByHand(args...)
			testbed.Must(t, err)
			if strings.Contains(out.Stdout, "recreate") || !strings.Contains(out.Stdout, "agree") {
				t.Errorf("%q does not see that the pod works:\n%s", args, out.Stdout)
			}
		}
		testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, "a later sandbox has replaced this one")
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "(demo/web)")
	})
}

func TestDoctorSaysWhereALookupStops(t *testing.T) {
	t.Parallel()
	const (
		uid   = "0b5c1d52-7a53-4c0e-9d8e-3f1a6c2b4d10"
		never = 1 << 60
	)
	late := []contrailsim.Interface{{}, {Delay: never}}
	for _, c := range []struct {
		name    string
		release contrailsim.Release
		cluster string
		pod     contrailsim.Pod // in the namespace demo
		args    string
		want    finding
	}{
		{"unknown pod on 3.2", contrailsim.R32, "", contrailsim.Pod{Name: "db"}, "demo/web",
			failedCheck("lookup", "no VMI named default-domain:demo:web", "kube-network-manager")},
		{"unknown pod on 5.1", contrailsim.R51, "", contrailsim.Pod{Name: "db"}, "demo/web --uid " + uid,
			failedCheck("lookup", "no config for "+uid, "kube-manager")},
		{"unknown pod on 2008", contrailsim.R2008, "", contrailsim.Pod{Name: "db"}, "demo/web",
			failedCheck("lookup", "no config for k8s__demo__web", "kube-manager")},
		{"pod of another cluster than k8s that is not attached", contrailsim.R2008, "prod", contrailsim.Pod{Name: "web"}, "demo/web",
			failedCheck("pod", "not attached", "scheduled here")},
		{"no UID on 4.1", contrailsim.R41, "", contrailsim.Pod{Name: "web"}, "demo/web",
			failedCheck("lookup", "UID", "--uid $(kubectl get pod -n demo web")},
		{"no namespace", contrailsim.R2008, "", contrailsim.Pod{Name: "web"}, "web", failedCheck("lookup", `"web"`, "namespace/name")},
		{"VMI without an address", contrailsim.R32, "", contrailsim.Pod{Name: "web", Interfaces: []contrailsim.Interface{{AddressDelay: never}}},
			"demo/web", failedCheck("lookup", "no instance-ip", "manager")},
		{"one of two interfaces", contrailsim.R2008, "", contrailsim.Pod{Name: "web", Interfaces: late}, "demo/web",
			failedCheck("lookup", "1 of the pod's 2 interfaces", "kube-manager")},
		{"old pod of that name on 3.2", contrailsim.R32, "", contrailsim.Pod{Name: "web"}, "demo/web --uid " + uid,
			failedCheck("lookup", "another pod of this name", "manager")},
		{"old pod of that name on 2008", contrailsim.R2008, "", contrailsim.Pod{Name: "web"}, "--uid " + uid + " demo/web",
			failedCheck("lookup", "another pod of this name", "manager")},
		{"found but not attached", contrailsim.R41, "", contrailsim.Pod{Name: "web", UID: uid}, "demo/web --uid " + uid,
			failedCheck("pod", "not attached", testbed.LogFile)},
	} {
		t.Run(c.name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Release: c.release, Cluster: c.cluster}}, func(node *testbed.Node) {
				c.pod.Namespace = "demo"
				_, err := node.Sim.AddPod(c.pod)
				testbed.Must(t, err)
				found := doctor(t, node, 1, strings.Fields(c.args)...)
				found.assertFailures(t, c.want)
				if last := found[len(found)-1]; last.Status != "fail" {
					t.Errorf("the walk goes on after its failure, to %+v", last)
				}
			})
		})
	}
}

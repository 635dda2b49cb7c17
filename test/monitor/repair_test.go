package monitor_test

import (
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var gateway = netip.MustParseAddr("10.47.255.254")

// loseEverything restarts the agent without its port files.
func loseEverything(t *testing.T, node *testbed.Node, files ...string) {
	t.Helper()
	node.Sim.Agent.Stop()
	for _, file := range files {
		must(t, os.Remove(file))
	}
	must(t, node.Sim.Agent.Start())
}

func TestLostPortsComeBackWhicheverConfigMadeThem(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		var pods []*testbed.Sandbox
		var files, contents []string
		var links []int
		for name, config := range map[string]testbed.Config{
			"installed":  node.Config,
			"apiserver":  node.Config.With("lookup", "apiserver"),
			"standalone": node.Config.With("network", podNetwork).Set("name", "blue"),
			"elsewhere":  node.Config.With("state-dir", "/var/lib/a delegate's own"),
		} {
			s, file := attach(t, node, name, config)
			link, err := s.HostLink("eth0")
			must(t, err)
			pods, files, contents, links = append(pods, s), append(files, file), append(contents, read(t, file)), append(links, link.Attrs().Index)
		}
		loseEverything(t, node, files...)
		pods[0].AssertCannotReach(t, gateway)

		m := startMonitor(t)
		m.await(ports("ok"), 4)
		m.await(repairs, 4)
		m.awaitLog("repaired", "demo/installed")
		for i, s := range pods {
			s.AssertRecovers(t, gateway)
			testbed.AssertSame(t, "the port file", contents[i], read(t, files[i]))
			link, err := s.HostLink("eth0")
			must(t, err)
			testbed.AssertSame(t, "the link's index", links[i], link.Attrs().Index)
		}
		testbed.AssertSame(t, "DELETEs", 0, node.Sim.Agent.Count("DELETE", "/"))
	})
}

func TestWrongPortFileIsWrittenAgainAndTheAgentLeftAlone(t *testing.T) {
	replace := func(pattern, with string) func(string) string {
		return func(file string) string { return regexp.MustCompile(pattern).ReplaceAllString(file, with) }
	}
	eachCase(t, map[string]func(string) string{
		"empty":         func(string) string { return "" },
		"another link":  replace(`"tap\w+"`, `"eth7"`),
		"another type":  replace(`"type":1`, `"type":0`),
		"another owner": replace(`"cni-owner":"[^"]*"`, `"cni-owner":"a:b:c"`),
		"the agent's":   replace(`,"cni-owner":"[^"]*"`, ``),
	}, func(t *testing.T, node *testbed.Node, spoil func(string) string) {
		s, file := attach(t, node, "web", node.Config)
		want := read(t, file)
		m := startMonitor(t)
		m.await(ports("ok"), 1)
		node.Sim.Agent.ClearRequests()
		must(t, wholefile.Write(file, []byte(spoil(want)), 0o644))
		m.await(repairs, 1)
		testbed.AssertSame(t, "the port file", want, read(t, file))
		assertOnlyRead(t, node)
		s.AssertReaches(t, gateway)
	})
}

func TestHealthyNodeIsOnlyRead(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		_, file := attach(t, node, "web", node.Config)
		attach(t, node, "", node.Config.With("network", podNetwork))
		before, err := os.Stat(file)
		must(t, err)
		node.Sim.Agent.ClearRequests()
		node.Sim.API.ClearRequests()
		m := startMonitor(t)
		awaitPasses(t, node, 4)
		assertOnlyRead(t, node)
		if after, err := os.Stat(file); err != nil || !os.SameFile(before, after) {
			t.Errorf("the port file was replaced: %v", err)
		}
		m.await(ports("ok"), 2)
		m.await(repairs, 0)
	})
}

func TestDeleteThatLandsLateIsUndone(t *testing.T) {
	eachCase(t, map[string]string{"with introspect": "8085", "without": "off"}, func(t *testing.T, node *testbed.Node, introspect string) {
		s, file := attach(t, node, "web", node.Config.With("vrouter.introspect", introspect))
		node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: 2 * time.Second})
		m := startMonitor(t)
		m.await(ports("ok"), 1)
		tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
		awaitResolved(t, node, s)
		s.AssertRecovers(t, gateway)
		// Seeing the entry linger, the monitor has no need to wedge it first.
		if deletes := node.Sim.Agent.Count("DELETE", "/"); introspect != "off" && deletes != 1 {
			t.Errorf("the monitor sent %d DELETEs", deletes-1)
		}
	})
}

// awaitResolved allows for the time that it takes to call a port wedged, and to let it linger.
func awaitResolved(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !portOf(t, node, s).Resolved; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the port of %s stays unresolved", s)
		}
	}
}

func wedge(t *testing.T, node *testbed.Node, s *testbed.Sandbox, file string) {
	t.Helper()
	node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: time.Second})
	body := read(t, file)
	tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
	must(t, os.WriteFile(file, []byte(body), 0o644))
	tellAgent(t, node, "POST", "/port", body)
	if !portOf(t, node, s).Wedged {
		t.Fatal("the port did not wedge")
	}
}

func TestWedgedPortIsPluggedAgain(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, file := attach(t, node, "web", node.Config)
		wedge(t, node, s, file)
		m := startMonitor(t)
		m.await(ports("missing"), 1)
		awaitResolved(t, node, s)
		m.await(ports("ok"), 1)
		m.awaitLog("repaired", "wedged")
		s.AssertRecovers(t, gateway)
		read(t, file)
	})
}

// Each case lasts for longer than a wedged port is given.
func TestA404AloneNeverLeadsToADelete(t *testing.T) {
	eachCase(t, map[string]string{"with introspect": "8085", "without": "off"}, func(t *testing.T, node *testbed.Node, introspect string) {
		s, file := attach(t, node, "web", node.Config.With("vrouter.introspect", introspect))
		node.Sim.Agent.SetControlNode(false)
		loseEverything(t, node, file)
		m := startMonitor(t)
		m.await(ports("missing"), 1)
		m.await("opencontrail_control_node_up", 0)
		time.Sleep(20 * time.Second)

		node.Sim.Agent.SetControlNode(true)
		m.await(ports("ok"), 1)
		s.AssertRecovers(t, gateway)
		testbed.AssertSame(t, "DELETEs", 0, node.Sim.Agent.Count("DELETE", "/"))
		testbed.AssertSame(t, "repairs", 1, m.Metric(repairs))
	})
}

func TestPortThatADelIsRemovingStaysAway(t *testing.T) {
	eachCase(t, map[string]bool{"the DEL goes on": false, "the DEL is killed": true}, func(t *testing.T, node *testbed.Node, kill bool) {
		s, file := attach(t, node, "web", node.Config)
		// Without its capabilities the monitor cannot remove the link, so the pod looks alive to the end.
		node.Sim.Agent.ClearRequests()
		if kill {
			must(t, os.Rename(testbed.StateDir+"/owners/"+filepath.Base(file), testbed.StateDir+"/owed/"+filepath.Base(file)))
			must(t, os.Remove(file))
			tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
		}
		startMonitor(t)
		if awaitPasses(t, node, 3); !kill {
			for range 20 {
				must(t, node.Del(s))
				s = node.MustPod(t, "next")
				node.MustAdd(t, s)
			}
		}
		must(t, node.Del(s))
		awaitPasses(t, node, 3)
		node.AssertClean(t)
		if posts := node.Sim.Agent.Count("POST", "/port"); kill && posts > 0 {
			t.Errorf("the port was posted %d times", posts)
		}
	})
}

func recordOf(t *testing.T, s *testbed.Sandbox) string {
	t.Helper()
	paths, err := filepath.Glob(testbed.StateDir + "/attachments/*" + s.ContainerID + "*")
	must(t, err)
	return paths[0]
}

func TestMonitorOutlastsABadNode(t *testing.T) {
	answer := func(fault contrailsim.Fault) func(*testing.T, *testbed.Node, *testbed.Sandbox, string) func() {
		return func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox, _ string) func() {
			node.Sim.Agent.SetHook(func(contrailsim.Request) contrailsim.Fault { return fault })
			return func() { node.Sim.Agent.SetHook(nil) }
		}
	}
	type trouble struct {
		begin func(*testing.T, *testbed.Node, *testbed.Sandbox, string) (end func())
		state string
	}
	eachCase(t, map[string]trouble{
		"the agent is down": {func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox, _ string) func() {
			node.Sim.Agent.Stop()
			return func() { must(t, node.Sim.Agent.Start()) }
		}, "unknown"},
		"the agent hangs":          {answer(contrailsim.Fault{Hang: true}), "unknown"},
		"the agent talks nonsense": {answer(contrailsim.Fault{Status: 200, Body: "<html>"}), "unknown"},
		"another server's 404":     {answer(contrailsim.Fault{Status: 404, Body: `{"error": "no route"}`}), "unknown"},
		"a corrupt record": {func(t *testing.T, _ *testbed.Node, s *testbed.Sandbox, _ string) func() {
			path := recordOf(t, s)
			whole := read(t, path)
			must(t, os.WriteFile(path, []byte(whole[:40]), 0o644))
			return func() { must(t, os.WriteFile(path, []byte(whole), 0o644)) }
		}, "damaged"},
		"a full disk": {func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox, _ string) func() {
			must(t, unix.Mount("tmpfs", testbed.PortsDir, "tmpfs", 0, "nr_inodes=1"))
			return func() { must(t, unix.Mount("", testbed.PortsDir, "", unix.MS_REMOUNT, "nr_inodes=10")) }
		}, "damaged"},
		"no routing instance": {func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox, file string) func() {
			node.Sim.RemoveRoutingInstance(filepath.Base(file))
			return nil
		}, "inactive"},
	}, func(t *testing.T, node *testbed.Node, c trouble) {
		s, file := attach(t, node, "web", node.Config)
		node.Sim.Agent.ClearRequests()
		end := c.begin(t, node, s, file)
		m := startMonitor(t)
		m.await(ports(c.state), 1)
		m.assertPage("/healthz", 200, "ok")
		assertOnlyRead(t, node)
		if end != nil {
			end()
			m.await(ports("ok"), 1)
			s.AssertRecovers(t, gateway)
			read(t, file)
		}
	})
}

func repairByHand(t *testing.T, status int, flags ...string) string {
	t.Helper()
	cmd := exec.Command(testbed.BuildDir+"/opencontrail", append([]string{"repair"}, flags...)...)
	out, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("repair %q: %v, want status %d\n%s", flags, err, status, out)
	}
	return string(out)
}

func assertSays(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in: %s", part, text)
		}
	}
}

func TestRepairByHand(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, webFile := attach(t, node, "web", node.Config)
		db, dbFile := attach(t, node, "db", node.Config)
		assertSays(t, repairByHand(t, 0), "Nothing to repair")
		loseEverything(t, node, webFile)
		wedge(t, node, db, dbFile)

		node.Sim.Agent.ClearRequests()
		assertSays(t, repairByHand(t, 1, "--dry-run"), "would repair demo/web", "write the port file, post the port", "demo/db")
		assertOnlyRead(t, node)
		if _, err := os.Stat(webFile); err == nil {
			t.Error("the dry run wrote the port file")
		}
		assertSays(t, repairByHand(t, 0), "repaired demo/web", "repaired demo/db", "unplug the wedged port")
		web.AssertRecovers(t, gateway)
		db.AssertRecovers(t, gateway)

		node.Sim.RemoveRoutingInstance(filepath.Base(webFile))
		assertSays(t, repairByHand(t, 1, "--json"), `"state": "inactive"`, "no routing instance")
	})
}

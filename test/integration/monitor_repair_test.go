package integration

import (
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/opencontrail/cni/internal/wholefile"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var podGateway = netip.MustParseAddr("10.47.255.254")

// loseEverything restarts the agent without its port files.
func loseEverything(t *testing.T, node *testbed.Node, files ...string) {
	t.Helper()
	node.Sim.Agent.Stop()
	for _, file := range files {
		testbed.Must(t, os.Remove(file))
	}
	testbed.Must(t, node.Sim.Agent.Start())
}

func TestLostPortsComeBackWhicheverConfigMadeThem(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		var pods []*testbed.Sandbox
		var files, contents []string
		var links []int
		for name, config := range map[string]testbed.Config{
			"installed":  node.Config,
			"apiserver":  node.Config.With("lookup", "apiserver"),
			"standalone": node.Config.With("network", podNetwork).Set("name", "blue"),
			"elsewhere":  node.Config.With("state-dir", "/var/lib/a delegate's own"),
		} {
			s, file := attachWith(t, node, name, config)
			link, err := s.HostLink("eth0")
			testbed.Must(t, err)
			pods = append(pods, s)
			files = append(files, file)
			contents = append(contents, readFile(t, file))
			links = append(links, link.Attrs().Index)
		}
		loseEverything(t, node, files...)
		pods[0].AssertCannotReach(t, podGateway)

		m := startMonitor(t)
		m.await(portsMetric("ok"), 4)
		m.await(repairsMetric, 4)
		m.awaitLog("repaired", "demo/installed")
		for i, s := range pods {
			s.AssertRecovers(t, podGateway)
			testbed.AssertSame(t, "the port file", contents[i], readFile(t, files[i]))
			link, err := s.HostLink("eth0")
			testbed.Must(t, err)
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
		s, file := attachWith(t, node, "web", node.Config)
		want := readFile(t, file)
		m := startMonitor(t)
		m.await(portsMetric("ok"), 1)
		node.Sim.Agent.ClearRequests()
		testbed.Must(t, wholefile.Write(file, []byte(spoil(want)), 0o644))
		m.await(repairsMetric, 1)
		testbed.AssertSame(t, "the port file", want, readFile(t, file))
		assertOnlyRead(t, node)
		s.AssertReaches(t, podGateway)
	})
}

func TestHealthyNodeIsOnlyRead(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		_, file := attachWith(t, node, "web", node.Config)
		attachWith(t, node, "", node.Config.With("network", podNetwork))
		before, err := os.Stat(file)
		testbed.Must(t, err)
		node.Sim.Agent.ClearRequests()
		node.Sim.API.ClearRequests()
		m := startMonitor(t)
		awaitPasses(t, node, 4)
		assertOnlyRead(t, node)
		if after, err := os.Stat(file); err != nil || !os.SameFile(before, after) {
			t.Errorf("the port file was replaced: %v", err)
		}
		m.await(portsMetric("ok"), 2)
		m.await(repairsMetric, 0)
	})
}

func TestDeleteThatLandsLateIsUndone(t *testing.T) {
	eachCase(t, introspectOnAndOff, func(t *testing.T, node *testbed.Node, introspect string) {
		s, file := attachWith(t, node, "web", node.Config.With("vrouter.introspect", introspect))
		node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: 2 * time.Second})
		m := startMonitor(t)
		m.await(portsMetric("ok"), 1)
		tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
		awaitResolved(t, node, s)
		s.AssertRecovers(t, podGateway)
		// Seeing the entry linger, the monitor has no need to wedge it first.
		if deletes := node.Sim.Agent.Count("DELETE", "/"); introspect != "off" && deletes != 1 {
			t.Errorf("the monitor sent %d DELETEs", deletes-1)
		}
	})
}

// awaitResolved allows for the time that a deleted entry may linger.
func awaitResolved(t *testing.T, node *testbed.Node, s *testbed.Sandbox) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !agentPortOf(t, node, s).Resolved; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the port of %s stays unresolved", s)
		}
	}
}

func wedge(t *testing.T, node *testbed.Node, s *testbed.Sandbox, file string) {
	t.Helper()
	node.Sim.Agent.SetTiming(contrailsim.Timing{Linger: time.Second})
	body := readFile(t, file)
	tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
	testbed.Must(t, os.WriteFile(file, []byte(body), 0o644))
	tellAgent(t, node, "POST", "/port", body)
	if !agentPortOf(t, node, s).Wedged {
		t.Fatal("the port did not wedge")
	}
}

func TestWedgedPortIsPluggedAgain(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s, file := attachWith(t, node, "web", node.Config)
		wedge(t, node, s, file)
		unplug := holdFirst(node, "DELETE", "/port")
		m := startMonitor(t)
		m.await(portsMetric("missing"), 1)
		unplug.open()
		awaitResolved(t, node, s)
		m.await(portsMetric("ok"), 1)
		m.awaitLog("repaired", "wedged")
		s.AssertRecovers(t, podGateway)
		readFile(t, file)
	})
}

func TestA404AloneNeverLeadsToADelete(t *testing.T) {
	eachCase(t, introspectOnAndOff, func(t *testing.T, node *testbed.Node, introspect string) {
		s, file := attachWith(t, node, "web", node.Config.With("vrouter.introspect", introspect))
		node.Sim.Agent.SetControlNode(false)
		loseEverything(t, node, file)
		m := startMonitor(t)
		m.await(portsMetric("missing"), 1)
		m.await("opencontrail_control_node_up", 0)
		time.Sleep(2 * longestLinger)
		testbed.AssertSame(t, "repairs", 1, m.Metric(repairsMetric))

		node.Sim.Agent.SetControlNode(true)
		m.await(portsMetric("ok"), 1)
		s.AssertRecovers(t, podGateway)
		testbed.AssertSame(t, "DELETEs", 0, node.Sim.Agent.Count("DELETE", "/"))
	})
}

func TestPortThatADelIsRemovingStaysAway(t *testing.T) {
	eachCase(t, map[string]bool{"the DEL goes on": false, "the DEL is killed": true}, func(t *testing.T, node *testbed.Node, kill bool) {
		s, file := attachWith(t, node, "web", node.Config)
		// Without its capabilities the monitor cannot remove the link, so the pod looks alive to the end.
		node.Sim.Agent.ClearRequests()
		if kill {
			testbed.Must(t, os.Rename(recordFile(s), pendingDir+"/"+filepath.Base(file)))
			testbed.Must(t, os.Remove(file))
			tellAgent(t, node, "DELETE", "/port/"+filepath.Base(file), "")
		}
		startMonitor(t)
		awaitPasses(t, node, 3)
		if !kill {
			for range 20 {
				testbed.Must(t, node.Del(s))
				s = node.MustPod(t, "next")
				node.MustAdd(t, s)
			}
		}
		testbed.Must(t, node.Del(s))
		awaitPasses(t, node, 3)
		node.AssertClean(t)
		if posts := node.Sim.Agent.Count("POST", "/port"); kill && posts > 0 {
			t.Errorf("the port was posted %d times", posts)
		}
	})
}

func TestMonitorOutlastsABadNode(t *testing.T) {
	answer := func(fault contrailsim.Fault) func(*testing.T, *testbed.Node, *testbed.Sandbox, string) func() {
		return func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox, _ string) func() {
			node.Sim.Agent.SetHook(always(fault))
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
			return func() { testbed.Must(t, node.Sim.Agent.Start()) }
		}, "unknown"},
		"the agent hangs":          {answer(contrailsim.Fault{Hang: true}), "unknown"},
		"the agent talks nonsense": {answer(contrailsim.Fault{Status: 200, Body: "<html>"}), "unknown"},
		"another server's 404":     {answer(contrailsim.Fault{Status: 404, Body: `{"error": "no route"}`}), "unknown"},
		"a corrupt record": {func(t *testing.T, _ *testbed.Node, s *testbed.Sandbox, _ string) func() {
			path := recordFile(s)
			whole := readFile(t, path)
			testbed.Must(t, os.WriteFile(path, []byte(whole[:40]), 0o644))
			return func() { testbed.Must(t, os.WriteFile(path, []byte(whole), 0o644)) }
		}, "damaged"},
		"a full disk": {func(t *testing.T, _ *testbed.Node, _ *testbed.Sandbox, _ string) func() {
			testbed.Must(t, unix.Mount("tmpfs", testbed.PortsDir, "tmpfs", 0, "nr_inodes=1"))
			return func() { testbed.Must(t, unix.Mount("", testbed.PortsDir, "", unix.MS_REMOUNT, "nr_inodes=10")) }
		}, "damaged"},
		"no routing instance": {func(_ *testing.T, node *testbed.Node, _ *testbed.Sandbox, file string) func() {
			node.Sim.RemoveRoutingInstance(filepath.Base(file))
			return nil
		}, "inactive"},
	}, func(t *testing.T, node *testbed.Node, c trouble) {
		s, file := attachWith(t, node, "web", node.Config)
		node.Sim.Agent.ClearRequests()
		end := c.begin(t, node, s, file)
		m := startMonitor(t)
		m.await(portsMetric(c.state), 1)
		m.assertPage("/healthz", 200, "ok")
		assertOnlyRead(t, node)
		if end != nil {
			end()
			m.await(portsMetric("ok"), 1)
			s.AssertRecovers(t, podGateway)
			readFile(t, file)
		}
	})
}

func TestRepairByHand(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		web, webFile := attachWith(t, node, "web", node.Config)
		db, dbFile := attachWith(t, node, "db", node.Config)
		testbed.AssertSays(t, byHand(t, 0, "repair").Output(), "Nothing to repair")
		loseEverything(t, node, webFile)
		wedge(t, node, db, dbFile)

		node.Sim.Agent.ClearRequests()
		testbed.AssertSays(t, byHand(t, 0, "repair", "--dry-run").Output(), "would repair demo/web", "write the port file, post the port", "would repair demo/db")
		assertOnlyRead(t, node)
		if _, err := os.Stat(webFile); err == nil {
			t.Error("the dry run wrote the port file")
		}
		testbed.AssertSays(t, byHand(t, 0, "repair").Output(), "repaired demo/web", "repaired demo/db", "unplug the wedged port")
		web.AssertRecovers(t, podGateway)
		db.AssertRecovers(t, podGateway)

		node.Sim.RemoveRoutingInstance(filepath.Base(webFile))
		testbed.AssertSays(t, byHand(t, 1, "repair", "--json").Output(), `"state": "inactive"`, "no routing instance")
	})
}

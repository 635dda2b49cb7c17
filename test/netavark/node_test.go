package netavark_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/testbed"
)

const containersConf = "/etc/containers/containers.conf"

// placeDriver points podman at the built binary, since /usr is the machine's own.
func placeDriver(t *testing.T) {
	t.Helper()
	write(t, containersConf, "[network]\nnetavark_plugin_dirs = [\n  # \"/opt/old\",\n  \"/opt/none\",\n  \""+testbed.BuildDir+"\",\n]\n")
}

func (a answer) fails(t *testing.T, says ...string) {
	t.Helper()
	if a.status != 1 {
		t.Errorf("%+v", a)
	}
	assertSays(t, a.stdout+a.stderr, says...)
}

func removePortFiles(t *testing.T) {
	t.Helper()
	files, _ := filepath.Glob(testbed.PortsDir + "/*-*")
	for _, file := range files {
		testbed.Must(t, os.Remove(file))
	}
}

func TestDoctor(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		placeDriver(t)
		call(nil, "doctor").fails(t, "podman network create --driver opencontrail")

		write(t, networkDir+"/a-contrail-bridge.json", `{"name": "a-contrail-bridge", "driver": "bridge"}`)
		c := newContainer(t, node, create(t, "blue", network("blue")))
		create(t, "red", network("red"))
		c.setUp(t)
		report := call(nil, "doctor").succeeds(t,
			`podman's network "blue", on default-domain:demo:blue`, `podman's network "red"`, plugin+" is version unreleased", "1 attached")
		if strings.Contains(report, "warn") || strings.Contains(report, "CNI") {
			t.Errorf("a sound node's report:\n%s", report)
		}
		call(nil, "doctor", c.ContainerID[:12]).succeeds(t, "eth0 has 10.1.0.")

		call(nil, "doctor", "--bundle", "/run/bundle.tgz").succeeds(t)
		run(exec.Command("tar", "-tf", "/run/bundle.tgz")).succeeds(t, "blue.json", "red.json")

		create(t, "red", withOption(network("red"), "state-dir", "/var/lib/red"))
		call(nil, "doctor").succeeds(t, "were not checked", "--config "+networkDir+"/red.json")
		call(nil, "doctor", "--config", networkDir+"/red.json").succeeds(t, "/var/lib/red is writable")

		write(t, networkDir+"/red.json", withOption(network("red"), "mtu", "big").String())
		call(nil, "doctor").fails(t, `red.json: config key "mtu"`, "podman network rm")
		testbed.Must(t, os.Remove(networkDir+"/red.json"))

		write(t, "/opt/none/opencontrail", "#!/bin/sh\nexit 2\n")
		testbed.Must(t, os.Chmod("/opt/none/opencontrail", 0o755))
		call(nil, "doctor").fails(t, "/opt/none/opencontrail does not work as a netavark plugin")
		write(t, containersConf+".d/50-site.conf", "[network]\nnetavark_plugin_dirs = ['/opt/empty']\n")
		call(nil, "doctor").fails(t, "podman finds no opencontrail in /opt/empty", "--role podman")
	})
}

func TestNetworksInAnotherFolder(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		write(t, containersConf, "[network]\n#network_config_dir = \"/etc/cni/net.d/\"\nnetwork_config_dir = \"/opt/networks\"\n")
		write(t, "/opt/networks/blue.json", network("blue").String())
		newContainer(t, node, network("blue")).setUp(t)
		call(nil, "ports").succeeds(t, "default-domain:demo:blue")
	})
}

func TestPortsGCAndRepairSeeEveryNetwork(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		a := newContainer(t, node, create(t, "blue", network("blue")))
		b := newContainer(t, node, create(t, "red", withOption(network("red"), "state-dir", "/var/lib/red")))
		a.setUp(t)
		b.setUp(t)
		call(nil, "ports").succeeds(t, a.ContainerID[:12], b.ContainerID[:12])

		removePortFiles(t)
		call(nil, "ports").fails(t, "BAD")
		call(nil, "repair").succeeds(t, "repaired blue:", "repaired red:")
		call(nil, "ports").succeeds(t)

		// A teardown while Contrail is down, and a container that gets none.
		node.Sim.API.Stop()
		a.with(`{"network": {"options": {"timeout": "300ms"}}}`).tearDown(t)
		testbed.Must(t, node.Sim.API.Start())
		testbed.Must(t, b.Destroy())
		call(nil, "gc").succeeds(t, "red:"+b.ContainerID)
		node.AssertClean(t)
	})
}

func TestGCOutlivesTheLastNetwork(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		placeDriver(t)
		c := newContainer(t, node, network("blue"))
		c.setUp(t)
		node.Sim.API.Stop()
		c.with(`{"network": {"options": {"timeout": "300ms"}}}`).tearDown(t)
		testbed.Must(t, node.Sim.API.Start())
		call(nil, "gc").succeeds(t)
		node.AssertClean(t)
	})
}

func TestMonitor(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		blue := create(t, "blue", network("blue"))
		m, err := testbed.StartMonitor(100 * time.Millisecond)
		testbed.Must(t, err)
		defer m.Kill()
		code, body, err := m.Get("/readyz")
		if err != nil || code != http.StatusOK {
			t.Errorf("/readyz: %d %s %v", code, body, err)
		}
		reaches := func(series string, want float64) {
			t.Helper()
			testbed.Eventually(t, series, func() bool { return m.Metric(series) == want })
		}

		c, gone := newContainer(t, node, blue), newContainer(t, node, blue)
		call(c.with(`{"network_options": {"static_ips": ["10.9.0.1"]}}`).input, "setup", c.Netns).refuses(t)
		c.setUp(t)
		reaches(`opencontrail_calls_total{code="0",verb="ADD"}`, 1)
		reaches(`opencontrail_calls_total{code="102",verb="ADD"}`, 1)
		reaches(`opencontrail_ports{state="ok"}`, 1)
		removePortFiles(t)
		reaches("opencontrail_repairs_total", 1)

		c.tearDown(t)
		reaches(`opencontrail_calls_total{code="0",verb="DEL"}`, 1)
		gone.setUp(t)
		testbed.Must(t, gone.Destroy())
		testbed.Eventually(t, "a clean node", func() bool { left, err := node.Leftovers(); return err == nil && len(left) == 0 })
		if strings.Contains(m.Log(), "subject=config") {
			t.Errorf("the monitor misses a config:\n%s", m.Log())
		}
	})
}

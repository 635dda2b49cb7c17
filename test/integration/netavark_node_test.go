package integration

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
	writeFile(t, containersConf, "[network]\nnetavark_plugin_dirs = [\n  # \"/opt/old\",\n  \"/opt/none\",\n  \""+testbed.BuildDir+"\",\n]\n")
}

func removePortFiles(t *testing.T) {
	t.Helper()
	files, _ := filepath.Glob(testbed.PortsDir + "/*-*")
	for _, file := range files {
		testbed.Must(t, os.Remove(file))
	}
}

func TestDoctor(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		placeDriver(t)
		callDriver(nil, "doctor").Fails(t, "podman network create --driver opencontrail")

		writeFile(t, podmanNetworkDir+"/a-contrail-bridge.json", `{"name": "a-contrail-bridge", "driver": "bridge"}`)
		c := newPodmanContainer(t, node, createPodmanNetwork(t, "blue", podmanNetwork("blue")))
		createPodmanNetwork(t, "red", podmanNetwork("red"))
		c.setUp(t)
		report := callDriver(nil, "doctor").Succeeds(t,
			`podman's network "blue", on default-domain:demo:blue`, `podman's network "red"`, builtPlugin+" is version unreleased", "1 attached")
		if strings.Contains(report, "warn") || strings.Contains(report, "CNI") {
			t.Errorf("a sound node's report:\n%s", report)
		}
		callDriver(nil, "doctor", c.ContainerID[:12]).Succeeds(t, "eth0 has 10.1.0.")

		writeFile(t, podmanNetworkDir+"/gone.json", podmanNetwork("gone").String())
		callDriver(nil, "doctor").Fails(t, `no container can start on the network "gone"`, "no virtual-network named default-domain:demo:gone")
		testbed.Must(t, os.Remove(podmanNetworkDir+"/gone.json"))

		callDriver(nil, "doctor", "--bundle", "/run/bundle.tgz").Succeeds(t)
		testbed.MustExecute(t, exec.Command("tar", "-tf", "/run/bundle.tgz")).Succeeds(t, "blue.json", "red.json")

		createPodmanNetwork(t, "red", withOption(podmanNetwork("red"), "state-dir", "/var/lib/red"))
		callDriver(nil, "doctor").Succeeds(t, "were not checked", "--config "+podmanNetworkDir+"/red.json")
		callDriver(nil, "doctor", "--config", podmanNetworkDir+"/red.json").Succeeds(t, "/var/lib/red is writable")

		writeFile(t, podmanNetworkDir+"/red.json", withOption(podmanNetwork("red"), "mtu", "big").String())
		callDriver(nil, "doctor").Fails(t, `red.json: config key "mtu"`, "podman network rm")
		testbed.Must(t, os.Remove(podmanNetworkDir+"/red.json"))

		writeFile(t, "/opt/none/opencontrail", "#!/bin/sh\nexit 2\n")
		testbed.Must(t, os.Chmod("/opt/none/opencontrail", 0o755))
		callDriver(nil, "doctor").Fails(t, "/opt/none/opencontrail does not work as a netavark plugin")
		writeFile(t, containersConf+".d/50-site.conf", "[network]\nnetavark_plugin_dirs = ['/opt/empty']\n")
		callDriver(nil, "doctor").Fails(t, "podman finds no opencontrail in /opt/empty", "--role podman")
	})
}

func TestNetworksInAnotherFolder(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		writeFile(t, containersConf, "[network]\n#network_config_dir = \"/etc/cni/net.d/\"\nnetwork_config_dir = \"/opt/networks\"\n")
		writeFile(t, "/opt/networks/blue.json", podmanNetwork("blue").String())
		newPodmanContainer(t, node, podmanNetwork("blue")).setUp(t)
		callDriver(nil, "ports").Succeeds(t, "default-domain:demo:blue")
	})
}

func TestPortsGCAndRepairSeeEveryNetwork(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		a := newPodmanContainer(t, node, createPodmanNetwork(t, "blue", podmanNetwork("blue"))).named("first")
		b := newPodmanContainer(t, node, createPodmanNetwork(t, "red", withOption(podmanNetwork("red"), "state-dir", "/var/lib/red"))).named("second")
		a.setUp(t)
		b.setUp(t)
		callDriver(nil, "ports").Succeeds(t, "first", "second")

		removePortFiles(t)
		callDriver(nil, "ports").Fails(t, "BAD")
		callDriver(nil, "repair").Succeeds(t, "repaired first", "repaired second")
		callDriver(nil, "ports").Succeeds(t)

		// A teardown while Contrail is down, and a container that gets none.
		node.Sim.API.Stop()
		a.with(`{"network": {"options": {"timeout": "300ms"}}}`).tearDown(t)
		testbed.Must(t, node.Sim.API.Start())
		testbed.Must(t, b.Destroy())
		callDriver(nil, "gc").Succeeds(t, "red:"+b.ContainerID)
		node.AssertClean(t)
	})
}

func TestGCOutlivesTheLastNetwork(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		placeDriver(t)
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		c.setUp(t)
		node.Sim.API.Stop()
		c.with(`{"network": {"options": {"timeout": "300ms"}}}`).tearDown(t)
		testbed.Must(t, node.Sim.API.Start())
		callDriver(nil, "gc").Succeeds(t)
		node.AssertClean(t)
	})
}

func TestMonitor(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		blue := createPodmanNetwork(t, "blue", podmanNetwork("blue"))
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

		c, gone := newPodmanContainer(t, node, blue), newPodmanContainer(t, node, blue)
		callDriver(c.with(`{"network_options": {"static_ips": ["10.9.0.1"]}}`).input, "setup", c.Netns).refuses(t)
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

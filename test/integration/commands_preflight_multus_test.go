package integration

import (
	"fmt"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func TestFileThatMultusNamesIsRenamed(t *testing.T) {
	t.Parallel()
	callers(t)
	for key, keys := range map[string]string{
		"clusterNetwork":         `"clusterNetwork": "` + configFile + `"`,
		"readinessindicatorfile": `"clusterNetwork": "opencontrail", "confDir": "/etc/cni/net.d", "readinessindicatorfile": "` + configFile + `"`,
	} {
		t.Run(key, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: threeNetworks}, func(node *testbed.Node) {
				installMultus(t)
				web, db := node.MustPod(t, "web"), node.MustPod(t, "db")
				k := serveKubernetes(t, defineBlue(t, node), web.Pod, db.Pod)
				writeFile(t, multusFile, fmt.Sprintf(`{"cniVersion": "1.0.0", "name": "multus", "type": "multus", "kubeconfig": %q, %s}`, k.kubeconfig, keys))
				m := startMonitor(t)
				testbed.Must(t, crio(t, "add", web))
				assertGreen(t, node, m)

				writeFile(t, configFile+"list", node.Config.Chain())
				testbed.Must(t, os.Remove(configFile))
				assertRed(t, node, m, multusFile, key, configFile+"list")
				if key == "clusterNetwork" && crio(t, "add", db) == nil { // for the other, Multus first waits 45 s
					t.Error("Multus starts a pod all the same")
				}
			})
		})
	}
}

func TestConfigThatHasOutlastedMultusIsRed(t *testing.T) {
	callers(t)
	onNode(t, func(node *testbed.Node) {
		installMultus(t)
		m := startMonitor(t)
		const config = `{"cniVersion": "0.3.1", "name": "multus", "type": %q, "kubeconfig": "/etc/gone", "clusterNetwork": %q}`
		writeFile(t, multusFile, fmt.Sprintf(config, "multus", configFile))
		assertRed(t, node, m, "is missing: /etc/gone")
		writeFile(t, multusFile, fmt.Sprintf(config, "multus-shim", configFile))
		assertRed(t, node, m, "is missing: /run/multus/multus.sock")
	})
}

func TestDelegateThatMultusDaemonRefuses(t *testing.T) {
	callers(t)
	onNodeWith(t, testbed.Options{Sim: threeNetworks, Tools: []string{containerTool}}, func(node *testbed.Node) {
		installMultus(t)
		node.Configure(t, node.Config.Version("0.4.0"))
		k := serveKubernetes(t, defineBlue(t, node))
		stop := startMultusDaemon(t, node, k, false)
		m := startMonitor(t)
		assertGreen(t, node, m)

		stop()
		node.Configure(t, node.Config.Version("0.3.1"))
		assertRed(t, node, m, multusFile, "--cni-version 0.4.0")
		out, _ := multusDaemon(t, node, k, false).CombinedOutput()
		testbed.AssertSays(t, string(out), "delegate cni version is 0.3.1")
	})
}

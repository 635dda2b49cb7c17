package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// elsewhere is a folder that a definition names, and where nothing may be written.
const elsewhere = "/var/lib/elsewhere"

// nodeKeys gives a value other than the node's to each spelling of each key that is the node's.
var nodeKeys = map[string]any{
	"vrouter.ip": "127.0.0.2", "vrouter-ip": "127.0.0.2", "vrouter.port": 9191, "vrouter-port": 9191, "vrouter.introspect": "127.0.0.2",
	"apiserver.address": "127.0.0.2", "apiserver.port": 9191, "apiserver.tls": true,
	"apiserver.ca-file": elsewhere + "/ca.pem", "apiserver.credentials-file": elsewhere + "/credentials.json",
	"dir": elsewhere, "config-dir": elsewhere + "/vm", "state-dir": elsewhere, "docker-socket": elsewhere + "/socket",
	"log.dir": elsewhere, "log-dir": elsewhere, "log-file": elsewhere + "/job",
	"vif-type": "macvlan", "parent-interface": "eth7",
}

func assertNothingElsewhere(t *testing.T) {
	t.Helper()
	if _, err := os.Stat(elsewhere); err == nil {
		t.Fatalf("%s was created", elsewhere)
	}
}

func TestDefinitionThatChangesANodeKeyIsRefusedByName(t *testing.T) {
	onNodeWith(t, testbed.Options{Instant: true}, func(node *testbed.Node) {
		web := node.MustPod(t, "web")
		assertRefused := func(t *testing.T, key string, definition testbed.Config) {
			t.Helper()
			node.Config = definition
			_, err := node.Add(web)
			testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"`+key+`"`, "belongs to the node", configFile)
			testbed.Must(t, node.Del(web))                           // as the runtime does next
			if !strings.Contains(definition.String(), `"network"`) { // Multus sends these to the cluster's network
				for _, verb := range []string{"GC", "STATUS"} {
					_, err := node.Call(verb, nil).Run()
					testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"`+key+`"`, "belongs to the node")
				}
			}
			assertNothingElsewhere(t)
			node.AssertClean(t)
		}
		for key, value := range nodeKeys {
			t.Run(key, func(t *testing.T) { assertRefused(t, key, bareConfig.With(key, value)) })
		}
		t.Run("dotted", func(t *testing.T) {
			assertRefused(t, "vrouter.port", bareConfig.Patch(`{"contrail": {"vrouter.port": 9191}}`))
		})
		t.Run("log at the top level", func(t *testing.T) { assertRefused(t, "log.dir", bareConfig.Set("log.dir", elsewhere)) })
		t.Run("with network", func(t *testing.T) {
			assertRefused(t, "apiserver.address", bareConfig.With("network", "a:b:c").With("apiserver.address", "127.0.0.2"))
		})
	})
}

func TestDefinitionIsRefusedWhicheverPluginRunsUs(t *testing.T) {
	onNodeWith(t, testbed.Options{Instant: true, Tools: []string{genie}}, func(node *testbed.Node) {
		add := node.Call("ADD", node.MustPod(t, "web"))
		data, err := os.ReadFile(node.Tool(genie))
		testbed.Must(t, err)
		add.Binary, add.Config = filepath.Join(t.TempDir(), "podman"), bareConfig.With("state-dir", elsewhere)
		testbed.Must(t, os.WriteFile(add.Binary, data, 0o755))
		_, err = add.Run()
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"state-dir"`, "belongs to the node")
		assertNothingElsewhere(t)
	})
}

func TestDefinitionMayRepeatTheNodesValuesAndDescribeItsNetwork(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node) {
		for name, definition := range map[string]testbed.Config{
			"copy": node.Config,
			"flat": bareConfig.With("vrouter-ip", "127.0.0.1").With("vrouter-port", "9091").With("config-dir", testbed.PortsDir+"/vm").
				With("log-file", testbed.LogFile).With("state-dir", testbed.StateDir+"/"),
			"standalone": bareConfig.With("network", "default-domain:default-project:blue").With("security-groups", "none"),
		} {
			t.Run(name, func(t *testing.T) {
				node.Config = definition.With("mtu", 1300).With("timeout", "30s").With("log.level", "warn")
				web := node.MustPod(t, name)
				added := node.MustAdd(t, web)
				testbed.AssertSame(t, "the MTU", 1300, mtuOf(t, web, "eth0"))
				testbed.Must(t, node.Check(web, added))
				testbed.Must(t, node.Del(web))
				node.AssertClean(t)
			})
		}
	})
}

func TestNodesConfigIsFoundInAFolderThatOnlyTheInstallerWasToldOf(t *testing.T) {
	onNodeWith(t, testbed.Options{Instant: true, NoInstall: true}, func(node *testbed.Node) {
		if out, _ := node.Install("--conf-dir", "/etc/site.d"); !strings.Contains(out, "/etc/site.d/") {
			t.Fatalf("the installer printed: %s", out)
		}
		node.Config = bareConfig.With("state-dir", elsewhere)
		_, err := node.Add(node.MustPod(t, "web"))
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"state-dir"`, "/etc/site.d/")
	})
}

func TestMultussBareDelegateHoldsDefinitionsToTheDefaults(t *testing.T) {
	onNodeWith(t, testbed.Options{Instant: true}, func(node *testbed.Node) {
		testbed.Must(t, os.Remove(configFile))
		testbed.Must(t, node.WriteConfig("00-multus.conf", bareConfig.Set("type", "multus").Set("delegates", []json.RawMessage{[]byte(bareConfig)})))
		node.Config = bareConfig.With("state-dir", elsewhere)
		_, err := node.Add(node.MustPod(t, "web"))
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"state-dir"`, "00-multus.conf")
	})
}

// podman 3 names a Kubernetes namespace for every container.
func TestSecondConfigThatRootInstalledMayDifferFromTheFirst(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node) {
		node.Config = node.Config.Set("name", "blue").With("network", "default-domain:default-project:blue").With("state-dir", elsewhere)
		testbed.Must(t, node.WriteConfig("20-blue.conflist", node.Config.Chain()))
		node.MustAdd(t, node.MustSandbox(t, contrailsim.Pod{Namespace: "web", Name: "web"}))
		records, err := filepath.Glob(elsewhere + "/attachments/*")
		testbed.Must(t, err)
		testbed.AssertSame(t, "records in its own folder", 1, len(records))
	})
}

// A pod can write a record into a volume, and its definition can name that folder.
func TestDELDoesNotFollowAPlantedRecord(t *testing.T) {
	onNodeWith(t, testbed.Options{Instant: true}, func(node *testbed.Node) {
		web := node.MustPod(t, "web")
		node.MustAdd(t, web)
		name := filepath.Join("attachments", "opencontrail:"+web.ContainerID+":eth0")
		record, err := os.ReadFile(filepath.Join(testbed.StateDir, name))
		testbed.Must(t, err)
		testbed.Must(t, node.Del(web))
		volume := t.TempDir()
		writeFile(t, filepath.Join(volume, name), record)
		node.Sim.Agent.ClearRequests()

		node.Config = bareConfig.With("state-dir", volume)
		testbed.Must(t, node.Del(web))
		testbed.AssertSame(t, "DELETEs", 0, node.Sim.Agent.Count("DELETE", "/"))
		files, err := filepath.Glob(volume + "/*")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the volume", []string{volume + "/attachments"}, files)
	})
}

func TestRootsOwnConfigMayHaveItsOwnFoldersAndLog(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node) {
		for caller, args := range map[string]string{
			"cnitool": "", "podman": "IgnoreUnknown=1;K8S_POD_NAME=web", "Nomad": "IgnoreUnknown=true;NOMAD_NAMESPACE=default",
		} {
			t.Run(caller, func(t *testing.T) {
				dir := t.TempDir()
				node.Config = bareConfig.With("network", "default-domain:default-project:blue").With("apiserver.address", testbed.APIAddress).
					With("state-dir", dir).With("log-file", dir+"/.log.json")
				c := newContainer(t, node)
				for _, verb := range []string{"ADD", "DEL"} {
					call := node.Call(verb, c)
					call.Args = args
					mustRun(t, call)
				}
				for _, name := range []string{"attachments", ".log.json"} {
					_, err := os.Stat(filepath.Join(dir, name))
					testbed.Must(t, err)
				}
				node.AssertClean(t)
			})
		}
	})
}

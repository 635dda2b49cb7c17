package integration

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// bareConfig is all that a real NetworkAttachmentDefinition holds.
var bareConfig = testbed.Config(`{"cniVersion": "1.1.0", "name": "opencontrail", "type": "opencontrail"}`)

func TestBareConfigTakesTheNodesSettingsInEveryVerb(t *testing.T) {
	t.Parallel()
	sim := contrailsim.Options{Cluster: "prod", Agent: "127.0.0.1:9191"}
	testbed.Run(t, testbed.Options{Sim: sim}, func(node *testbed.Node) {
		_, err := node.Install("--mtu", "1400", "--cluster-name", "prod", "--vrouter-port", "9191", "--state-dir", "/var/lib/records", "--timeout", "20s")
		testbed.Must(t, err)
		node.Config = bareConfig
		mustRun(t, node.Call("STATUS", nil))
		web, unlisted := node.MustPod(t, "web"), node.MustPod(t, "unlisted")
		added := node.MustAdd(t, web)
		node.MustAdd(t, unlisted)
		testbed.AssertSame(t, "the MTU", 1400, mtuOf(t, web, "eth0"))
		testbed.AssertSame(t, "the result's MTU, which the node's CNI version lacks", 1400, added.Interfaces[0].Mtu)
		testbed.Must(t, node.GC(web))
		testbed.AssertSame(t, "the unlisted pod's links", 0, len(kernelLinks(t, unlisted)))
		testbed.Must(t, node.Check(web, added))

		definition := filepath.Join(t.TempDir(), "blue.json")
		writeFile(t, definition, bareConfig.Set("name", "blue"))
		report, err := exec.Command(node.Plugin(), "doctor", "--config", definition, "demo/web").CombinedOutput()
		if err != nil || !strings.Contains(string(report), "its settings are those of "+configFile) {
			t.Errorf("doctor: %v\n%s", err, report)
		}
		testbed.Must(t, node.Del(web))
		node.AssertClean(t)
	})
}

func TestWhichConfigIsTheNodes(t *testing.T) {
	t.Parallel()
	const (
		first, later = testbed.ConfDir + "/00-first.conf", testbed.ConfDir + "/87-later.conf"
		k3sConfig    = "/var/lib/rancher/k3s/agent/etc/containerd/config.toml"
		k3sDir       = "/var/lib/rancher/k3s/agent/etc/cni/net.d"
	)
	mtu := func(mtu int) testbed.Config { return bareConfig.With("mtu", mtu) }
	multus := func(key string, value any) testbed.Config {
		return bareConfig.Set("type", "multus-shim").Set(key, value)
	}
	delegating := func(c testbed.Config) testbed.Config { return multus("delegates", []json.RawMessage{[]byte(c)}) }
	podmans, k3s := mtu(1300).With("network", "a:b:c").With("apiserver.address", testbed.APIAddress), testbed.Config(`plugins.cri.cni.conf_dir = "`+k3sDir+`"`)
	type files = map[string]testbed.Config

	testbed.Run(t, testbed.Options{Instant: true}, func(node *testbed.Node) {
		testbed.Must(t, os.Remove(configFile))
		for i, tc := range []struct {
			name   string
			files  files
			config testbed.Config // bare, if unset
			want   int
		}{
			{"none at all", nil, nil, 1500},
			{"the first of ours", files{configFile: mtu(1400), later: mtu(1300)}, nil, 1400},
			{"in a chain", files{configFile + "list": mtu(1400).Chain(`{"type": "portmap"}`)}, nil, 1400},
			{"the official plugin's", files{configFile: testbed.FlatConfig.With("mtu", 1400)}, nil, 1400},
			{"behind another plugin's", files{first: bareConfig.Set("type", "calico"), configFile: mtu(1400)}, nil, 1400},
			{"itself bare", files{configFile: bareConfig, later: mtu(1300)}, nil, 1500},
			{"not podman's", files{first: podmans, configFile: mtu(1400)}, nil, 1400},
			{"not podman's alone", files{later: podmans}, nil, 1500},
			{"not podman's when broken", files{first: podmans.With("mtu", 1), later: podmans[:len(podmans)-1]}, nil, 1500},
			{"Multus's delegate", files{first: delegating(mtu(1400)), configFile: mtu(1300)}, nil, 1400},
			{"behind Multus's bare delegate", files{first: delegating(bareConfig), configFile: mtu(1400)}, nil, 1400},
			{"Multus's by path", files{first: multus("clusterNetwork", "/host"+later), later: mtu(1400), configFile: mtu(1300)}, nil, 1400},
			{"Multus's by folder", files{first: multus("clusterNetwork", "/host/run/multus/net.d"), "/run/multus/net.d/a.conf": mtu(1400)}, nil, 1400},
			{"Multus's by name", files{first: multus("clusterNetwork", "opencontrail"), "/etc/cni/multus/net.d/a.conf": mtu(1400)}, nil, 1400},
			{"in the runtime's folder", files{k3sConfig: k3s, k3sDir + "/a.conf": mtu(1400), configFile: mtu(1300)}, nil, 1400},
			{"only in the usual folder", files{k3sConfig: k3s, configFile: mtu(1400)}, nil, 1400},
			{"for a null object", files{configFile: mtu(1400)}, testbed.Config(strings.Replace(bareConfig.String(), "{", `{"contrail": null,`, 1)), 1400},
			{"for an empty object", files{configFile: mtu(1400)}, bareConfig.Patch(`{"contrail": {}}`), 1400},
			{"for a key that is left out", files{configFile: mtu(1400)}, bareConfig.With("timeout", "30s"), 1400},
			{"not for a key that is given", files{configFile: mtu(1400)}, mtu(1300), 1300},
		} {
			t.Run(tc.name, func(t *testing.T) {
				for path, data := range tc.files {
					writeFile(t, path, data)
					defer os.Remove(path)
				}
				node.Config = bareConfig
				if tc.config != nil {
					node.Config = tc.config
				}
				web := node.MustPod(t, fmt.Sprint("web-", i))
				node.MustAdd(t, web)
				testbed.AssertSame(t, "the MTU", tc.want, mtuOf(t, web, "eth0"))
			})
		}
	})
}

func TestBarePodIsCheckedAndRemovedWhateverBecomesOfTheNodesConfig(t *testing.T) {
	t.Parallel()
	settings := bareConfig.With("vrouter.port", 9191).With("state-dir", "/var/lib/records")
	testbed.Run(t, testbed.Options{Sim: contrailsim.Options{Agent: "127.0.0.1:9191"}, Instant: true}, func(node *testbed.Node) {
		node.Config = bareConfig
		rewrite := func(data []byte) func() error { return func() error { return os.WriteFile(configFile, data, 0o644) } }
		for _, tc := range []struct {
			name    string
			change  func() error // after the file is removed
			refusal string       // of an ADD and STATUS
		}{
			{"removed", func() error { return nil }, ""},
			{"moved on", rewrite(bareConfig.With("vrouter.port", 9).With("dir", "/var/lib/other/ports")), ""},
			{"bad-value", rewrite(settings.With("mtu", "large")), `"mtu"`},
			{"torn", rewrite(settings[:30]), "not JSON"},
			{"pipe", func() error { return syscall.Mkfifo(configFile, 0o644) }, "not a regular file"},
		} {
			t.Run(tc.name, func(t *testing.T) {
				writeFile(t, configFile, settings)
				web := node.MustPod(t, strings.ReplaceAll(tc.name, " ", "-"))
				added := node.MustAdd(t, web)
				testbed.Must(t, os.Remove(configFile))
				testbed.Must(t, tc.change())
				defer os.Remove(configFile)

				if tc.refusal != "" {
					_, err := node.Add(node.MustSandbox(t, web.Pod))
					testbed.AssertCNIError(t, err, testbed.CodeBadConfig, configFile, tc.refusal)
					_, err = node.Call("STATUS", nil).Run()
					testbed.AssertCNIError(t, err, testbed.CodeBadConfig, configFile, tc.refusal)
				}
				testbed.Must(t, node.Check(web, added))
				testbed.Must(t, node.Del(web))
				testbed.Must(t, node.Del(web))
				node.AssertClean(t)
				records, _ := filepath.Glob("/var/lib/records/attachments/*")
				testbed.AssertSame(t, "records", nil, records)
			})
		}
	})
}

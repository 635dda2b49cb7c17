//go:build e2e

// These tests need helm, promtool, bandwidth and opencontrail-installer on PATH.
// The scenario "manifests" of make e2e runs them, under Helm 3 and Helm 4.

package manifests_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

const chart = deploy + "/helm/opencontrail-cni"

// onNode is the node's path for one in a container, or "" if that is no file of the node's.
func onNode(pod corev1.PodSpec, container int, path string) (hostPath string, writable bool) {
	longest := ""
	for _, mount := range pod.Containers[container].VolumeMounts {
		if !strings.HasPrefix(path+"/", mount.MountPath+"/") || len(mount.MountPath) < len(longest) {
			continue
		}
		for _, volume := range pod.Volumes {
			if volume.Name == mount.Name && volume.HostPath != nil {
				longest = mount.MountPath
				hostPath, writable = filepath.Join(volume.HostPath.Path, strings.TrimPrefix(path, longest)), !mount.ReadOnly
			}
		}
	}
	return hostPath, writable
}

// essentials leaves out what has to differ: each tool's labels, the pod of helm test,
// and the ConfigMaps in which a kustomization carries a site's settings.
func essentials(objects []runtime.Object) map[string]runtime.Object {
	byName := map[string]runtime.Object{}
	for _, object := range objects {
		switch typed := object.(type) {
		case *corev1.ConfigMap, *corev1.Pod:
			continue
		case *appsv1.DaemonSet:
			typed.Spec.Template.Spec.Containers[0].EnvFrom = nil
		}
		meta := object.(metav1.Object)
		meta.SetLabels(nil)
		byName[fmt.Sprintf("%T %s", object, meta.GetName())] = object
	}
	return byName
}

var inAnyOrder = cmp.Options{
	cmpopts.SortSlices(func(a, b corev1.EnvVar) bool { return a.Name < b.Name }),
	cmpopts.SortSlices(func(a, b corev1.Volume) bool { return a.Name < b.Name }),
	cmpopts.SortSlices(func(a, b corev1.VolumeMount) bool { return a.MountPath < b.MountPath }),
}

func TestChartAndKustomizeAreInStep(t *testing.T) {
	for _, c := range []struct {
		resource     string
		components   []string
		values, kube string
	}{
		{"base", nil, "", "1.19.0"},
		{"base", []string{"before-1.19"}, "", "1.14.10"},
		{"base", []string{"metrics"}, "monitor: {expose: true}", "1.34.0"},
		{"overlays/workers-only", nil, "workersOnly: true", "1.34.0"},
		{"overlays/kube-manager", nil, managerWithHostConfig, "1.34.0"},
		{"overlays/kube-manager-opensdn", nil, managerOfOpenSDN, "1.34.0"},
	} {
		same(t, fmt.Sprint("the chart against ", c.resource, c.components),
			essentials(kustomize(t, c.resource, c.components...)), essentials(render(t, c.values, "--kube-version="+c.kube)), inAnyOrder)
	}
}

func TestChartUninstallsAsThePatchDoes(t *testing.T) {
	installed, err := json.Marshal(all[*appsv1.DaemonSet](kustomize(t, "base"))[0])
	must(t, err)
	patch, err := yaml.YAMLToJSON(read(t, deploy+"/uninstall-patch.yaml"))
	must(t, err)
	patched, err := strategicpatch.StrategicMergePatch(installed, patch, appsv1.DaemonSet{})
	must(t, err)
	// The Secret may be gone by then, and must not hold the removal up.
	uninstalling := render(t, "uninstall: {enabled: true}\ncredentials: {secretName: keystone}")
	same(t, "the chart against the patch", essentials(decode(t, patched)), essentials(uninstalling), inAnyOrder)
}

func TestEveryKeyReachesTheConfig(t *testing.T) {
	values := read(t, "testdata/every-key.yaml")
	var given struct{ Config map[string]any }
	must(t, yaml.Unmarshal(values, &given))
	var schema schemaNode
	must(t, json.Unmarshal(read(t, chart+"/values.schema.json"), &schema))
	var official map[string]json.RawMessage
	must(t, yaml.Unmarshal([]byte(officialConfig), &official))
	for name, key := range schema.Properties["config"].Properties {
		if _, isOfficial := official[name]; isOfficial {
			continue
		}
		group, _ := given.Config[name].(map[string]any)
		if given.Config[name] == nil || len(group) != len(key.Properties) {
			t.Errorf("testdata/every-key.yaml lacks some of config.%s", name)
		}
	}

	var written struct{ Contrail, Log map[string]any }
	must(t, json.Unmarshal(installer(t, pod(t, render(t, string(values))), "render", "config"), &written))
	written.Contrail["log"] = written.Log
	given.Config["gateway-wait"] = "off" // which YAML took for false
	same(t, "the config", given.Config, written.Contrail)
}

// A template easily takes false for not given, and then credentials would turn TLS on.
func TestTLSThatIsTurnedOffReachesTheConfig(t *testing.T) {
	values := `config: {apiserver: {address: [192.0.2.10], credentials-file: /etc/contrail/keystone.json, tls: false}}`
	var written struct {
		Contrail struct{ APIServer struct{ TLS *bool } }
	}
	must(t, json.Unmarshal(installer(t, pod(t, render(t, values)), "render", "config"), &written))
	same(t, "apiserver.tls", new(false), written.Contrail.APIServer.TLS)
}

func TestAnAddressChangesNeitherVersionNorLogLevel(t *testing.T) {
	for values, want := range map[string]string{
		"":                                "{0.3.1 {info}}",
		"installer: {cni-version: 1.0.0}": "{1.0.0 {info}}",
		"installer: {env: {OPENCONTRAIL_LOG_LEVEL: warn}}": "{0.3.1 {warn}}",
	} {
		var written struct {
			CNIVersion string
			Log        struct{ Level string }
		}
		pod := pod(t, render(t, values, "--set=config.apiserver.address=192.0.2.10"))
		must(t, json.Unmarshal(installer(t, pod, "render", "config"), &written))
		same(t, "the config for "+values, want, fmt.Sprint(written))
	}
}

func TestInstallerSettingsReachTheNode(t *testing.T) {
	root := t.TempDir()
	confDir := filepath.Join(root, "etc/cni/net.d")
	must(t, os.MkdirAll(confDir, 0o755))
	must(t, os.WriteFile(filepath.Join(confDir, "00-other.conf"), []byte(`{"cniVersion": "0.3.1", "name": "other", "type": "ptp"}`), 0o644))
	bandwidth, err := exec.LookPath("bandwidth")
	must(t, err)
	must(t, os.MkdirAll(root+"/opt/cni/bin", 0o755))
	must(t, os.WriteFile(root+"/opt/cni/bin/bandwidth", read(t, bandwidth), 0o755))
	installer(t, pod(t, render(t, `installer: {name: blue, cni-version: 0.4.0, conf-name: 05-blue.conflist, chain: [portmap, bandwidth], displace: true}`)),
		"install", "--root", root)

	var written struct {
		CNIVersion, Name string
		Plugins          []struct{ Type string }
	}
	must(t, json.Unmarshal(read(t, filepath.Join(confDir, "05-blue.conflist")), &written))
	same(t, "the conflist", "{0.4.0 blue [{opencontrail} {portmap} {bandwidth}]}", fmt.Sprint(written))
	read(t, filepath.Join(confDir, "00-other.conf.displaced"))
}

// The installer must write the node's folders, and the monitor find every path that the config holds.
func TestBothContainersSeeTheNodesFolders(t *testing.T) {
	var presets map[string]struct{ BinDir, ConfDir string }
	must(t, yaml.Unmarshal(read(t, chart+"/presets.yaml"), &presets))
	for name, preset := range presets {
		pod := pod(t, render(t, string(read(t, "testdata/every-key.yaml")), "--set=preset="+name))
		sees := func(container int, path, want string, writes bool) {
			t.Helper()
			if got, writable := onNode(pod, container, path); got != want || writable != writes {
				t.Errorf("%s: %s in the %s is the node's %q, writable %t; want %q, %t", name, path, pod.Containers[container].Name, got, writable, want, writes)
			}
		}
		root := t.TempDir()
		installer(t, pod, "install", "--root", root)
		for _, file := range []string{preset.BinDir + "/opencontrail", preset.ConfDir + "/11-opencontrail.conf"} {
			read(t, root+file)
			sees(0, "/host"+file, file, true)
		}
		sees(0, "/node/srv/state", "/srv/state", false)
		sees(1, "/opt/cni/bin", preset.BinDir, false)
		sees(1, "/etc/cni/net.d", preset.ConfDir, false)
		for _, path := range []string{"/srv/ports", "/srv/state", "/srv/log", "/run/opencontrail-cni"} {
			sees(1, path, path, true)
		}
		for _, path := range []string{
			"/etc/contrail/ca.pem", "/etc/contrail/cni.json", preset.ConfDir + "/opencontrail.d", "/srv/certs/node.crt", "/srv/keys/node.key",
		} {
			sees(1, path, path, false)
		}
	}

	pod := pod(t, render(t, "config: {dir: /srv/agent/ports/}\nextraHostPaths: [{path: /var/lib/blue}]"))
	for _, path := range []string{"/etc/contrail/ssl/certs/server.pem", "/etc/contrail/ssl/private/server-privkey.pem"} {
		got, _ := onNode(pod, 1, path)
		same(t, "the monitor's "+path, path, got)
	}
	for _, path := range []string{"/srv/agent/cni", "/var/lib/blue"} {
		if got, writable := onNode(pod, 1, path); got != path || !writable {
			t.Errorf("the monitor cannot write the state folder %s", path)
		}
	}
}

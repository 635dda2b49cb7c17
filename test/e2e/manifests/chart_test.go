//go:build e2e

// These tests need helm, promtool, bandwidth and opencontrail-installer on PATH.
// The scenario "manifests" of make e2e runs them, under Helm 3 and Helm 4.

package manifests_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/yaml"
)

const chart = deploy + "/helm/opencontrail-cni"

func output(t *testing.T, command *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, &stderr)
	}
	return stdout
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func same(t *testing.T, what string, want, got any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.EquateEmpty())...); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// chartWithTag copies the chart, and gives it a default tag as make image does, or none.
func chartWithTag(t *testing.T, tag string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "opencontrail-cni")
	must(t, os.CopyFS(dir, os.DirFS(chart)))
	must(t, os.RemoveAll(dir+"/image-tag"))
	if tag != "" {
		must(t, os.WriteFile(dir+"/image-tag", []byte(tag+"\n"), 0o644))
	}
	return dir
}

// helmTemplate renders the chart with the tag that the kustomize files have.
func helmTemplate(t *testing.T, values string, flags ...string) *exec.Cmd {
	t.Helper()
	return helmTemplateOf(chartWithTag(t, "latest"), values, flags...)
}

func helmTemplateOf(dir, values string, flags ...string) *exec.Cmd {
	args := []string{"template", "cni", dir, "--namespace=kube-system", "--kube-version=1.34.0", "--values=-"}
	command := exec.Command("helm", append(args, flags...)...)
	command.Stdin = strings.NewReader(values)
	return command
}

func render(t *testing.T, values string, flags ...string) []runtime.Object {
	t.Helper()
	return decode(t, output(t, helmTemplate(t, values, flags...)))
}

func pod(t *testing.T, objects []runtime.Object) corev1.PodSpec {
	t.Helper()
	return daemonSet(t, objects, "opencontrail-cni").Spec.Template.Spec
}

func daemonSet(t *testing.T, objects []runtime.Object, name string) *appsv1.DaemonSet {
	t.Helper()
	sets := all[*appsv1.DaemonSet](objects)
	i := slices.IndexFunc(sets, func(set *appsv1.DaemonSet) bool { return set.Name == name })
	if i < 0 {
		t.Fatal("there is no DaemonSet", name)
	}
	return sets[i]
}

// installer runs the real one, with the environment that the kubelet would give it.
func installer(t *testing.T, pod corev1.PodSpec, args ...string) []byte {
	t.Helper()
	command := exec.Command("opencontrail-installer", args...)
	for _, variable := range pod.Containers[0].Env {
		if variable.Name != "OPENCONTRAIL_NODE_VIEW" && variable.Name != "OPENCONTRAIL_STATUS_FILE" { // these name the pod's mounts
			command.Env = append(command.Env, variable.Name+"="+strings.ReplaceAll(variable.Value, "$$", "$"))
		}
	}
	return output(t, command)
}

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

type schemaNode struct{ Properties map[string]schemaNode }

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

func TestValuesStayText(t *testing.T) {
	for _, text := range []string{"007", "true", "1e3", "null", "a: b", "a #b", `"'\`, "{{ .Chart }}", "$(HOME)", "a\n      hostPID: true", "é\t"} {
		values, err := json.Marshal(map[string]any{
			"config":            map[string]any{"cluster-name": text},
			"image":             map[string]any{"tag": text},
			"podAnnotations":    map[string]any{"note": text},
			"priorityClassName": text,
			"kubeManager":       map[string]any{"enabled": true, "image": text, "env": map[string]any{"NOTE": text}},
		})
		must(t, err)
		sets := all[*appsv1.DaemonSet](render(t, string(values)))
		ours, manager := sets[0].Spec.Template, sets[1].Spec.Template.Spec.Containers[0]
		escaped := strings.ReplaceAll(text, "$", "$$")
		same(t, "the values",
			[]string{escaped, "opencontrail-cni:" + text, text, text, text, escaped, escaped},
			[]string{ours.Spec.Containers[0].Env[0].Value, ours.Spec.Containers[1].Image, ours.Annotations["note"], ours.Spec.PriorityClassName,
				manager.Image, manager.Env[1].Value, manager.Env[2].Value})
	}
}

func TestBadValuesAreRefused(t *testing.T) {
	bad := map[string]string{
		"config: {cluster-name: [a]}":              "cluster-name",
		"config: {cluster-name: 007}":              "cluster-name",
		"image: {tag: 1.10}":                       "tag",
		"config: {vrouter_ip: a}":                  "vrouter_ip",
		"config: {config-dir: /srv/ports}":         "config-dir must end in /vm",
		"config: {log-file: /srv/cni.log}":         "log-file must end in /opencontrail.log",
		"config: {meta-plugin: danm}":              "set config.interfaces",
		"config: {poll-timeout: soon}":             "poll-timeout",
		"workersOnly: maybe":                       "workersOnly",
		"monitor: {port: http}":                    "port",
		"maxUnavailable: '0'":                      "maxUnavailable",
		"imagePullSecrets: [{secret: a}]":          "secret",
		"affinity: {nodeAffinity: {required: {}}}": "required",
		"config: {mtu: jumbo}":                     "mtu",
		"config: {gateway-wait: on}":               "gateway-wait",
		"config: {vrouter: {prot: 1}}":             "prot",
		"config: {apiserver: {host: a}}":           "host",
		"config: {log: {file: /a}}":                "file",
		"preset: k8s":                              "preset",
		"binDir: opt/cni":                          "binDir",
		"workerOnly: true":                         "workerOnly",
		"kubeManager: {enabled: true}":             "kubeManager.image is required",
		"kubeManager: {enabled: true, image: a, env: {KUBERNETES_CLUSTER_NAME: prod}}\nconfig: {cluster-name: east}": "differs from config.cluster-name",
		"ca: {secretName: a}\nconfig: {apiserver: {ca-file: /a/b}}":                                                  "not both",
		"monitor: {enabled: false}\npodMonitor: {enabled: true}":                                                     "need monitor.enabled",
		"monitor: {enabled: false}\ngrafanaDashboard: {enabled: true}":                                               "needs monitor.enabled",
	}
	var schema schemaNode
	must(t, json.Unmarshal(read(t, chart+"/values.schema.json"), &schema))
	for _, group := range []string{"credentials", "ca"} {
		bad[group+": {misspelt: a}"] = "misspelt"
	}
	for group, node := range schema.Properties {
		if node.Properties != nil {
			bad[group+": {misspelt: a}"] = "misspelt"
		}
	}
	for _, values := range slices.Sorted(maps.Keys(bad)) {
		if said, err := helmTemplate(t, values).CombinedOutput(); err == nil || !bytes.Contains(said, []byte(bad[values])) {
			t.Errorf("%s: got %v, want a refusal that says %q:\n%.300s", values, err, bad[values], said)
		}
	}
}

func TestPodMonitorFindsTheMonitor(t *testing.T) {
	objects := render(t, "podMonitor: {enabled: true}\nmonitor: {port: 9800}")
	scrape, template := all[*monitoringv1.PodMonitor](objects)[0].Spec, all[*appsv1.DaemonSet](objects)[0].Spec.Template
	selector, err := metav1.LabelSelectorAsSelector(&scrape.Selector)
	must(t, err)
	if !selector.Matches(labels.Set(template.Labels)) {
		t.Errorf("%s does not select the pod", selector)
	}
	same(t, "the ports", []corev1.ContainerPort{{Name: *scrape.PodMetricsEndpoints[0].Port, ContainerPort: 9800}}, template.Spec.Containers[1].Ports)
}

// The scenario "helm" runs the dashboard's queries.
func TestDashboardGoesWhereTheSidecarLooks(t *testing.T) {
	same(t, "ConfigMaps by default", 0, len(all[*corev1.ConfigMap](render(t, ""))))
	const values = `grafanaDashboard: {enabled: true, namespace: grafana, labels: {grafana_dashboard: true, team: 7}, annotations: {grafana_folder: "Net: CNI"}}`
	dashboard := all[*corev1.ConfigMap](render(t, values))[0]
	same(t, "the namespace", "grafana", dashboard.Namespace)
	same(t, "the site's labels", []string{"true", "7"}, []string{dashboard.Labels["grafana_dashboard"], dashboard.Labels["team"]})
	same(t, "the annotations", map[string]string{"grafana_folder": "Net: CNI"}, dashboard.Annotations)
	same(t, "the files", map[string]string{"opencontrail-cni.json": string(read(t, chart+"/dashboard.json"))}, dashboard.Data)
}

// promtool gets the rules as the Prometheus Operator would hand them on.
func TestAlerts(t *testing.T) {
	rules, err := yaml.Marshal(all[*monitoringv1.PrometheusRule](render(t, "prometheusRule: {enabled: true}"))[0].Spec)
	must(t, err)
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), rules, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "test.yaml"), read(t, "testdata/alerts-test.yaml"), 0o644))
	output(t, exec.Command("promtool", "test", "rules", filepath.Join(dir, "test.yaml")))
}

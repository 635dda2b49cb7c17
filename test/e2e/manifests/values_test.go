//go:build e2e

package manifests_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// officialConfig has each key that is the official plugin's alone.
const officialConfig = `{
	"vrouter-ip": "192.0.2.1", "vrouter-port": 9191, "config-dir": "/srv/ports/vm", "poll-timeout": 5, "poll-retries": 15,
	"mode": "k8s", "network-name": "default", "mesos-ip": "192.0.2.2", "mesos-port": 6991,
	"log-dir": "/srv/log", "log-file": "/srv/log/opencontrail.log", "log-level": "4", "meta-plugin": "multus"}`

// Each pair is how someone writes it, and the plain way to say the same.
func TestValuesAsPeopleWriteThem(t *testing.T) {
	for written, plain := range map[string]string{
		"imagePullSecrets: [a, b]": "imagePullSecrets: [{name: a}, {name: b}]",
		"global: {site: east}":     "",

		`config: {mtu: "1400", vrouter: {port: "9191"}, apiserver: {tls: "false"}}`: "config: {mtu: 1400, vrouter: {port: 9191}, apiserver: {tls: false}}",
		`config: {gateway-wait: "false"}`:                                           `config: {gateway-wait: "off"}`,
		`{workersOnly: "false", installer: {displace: "false"}}`:                    "",
		`{workersOnly: "true", uninstall: {enabled: "True"}}`:                       "{workersOnly: true, uninstall: {enabled: true}}",
		`monitor: {enabled: "false"}`:                                               "monitor: {enabled: false}",
		`monitor: {port: "9800", intervalSeconds: "5"}`:                             "monitor: {port: 9800, intervalSeconds: 5}",
		`{maxUnavailable: "2", minReadySeconds: "0"}`:                               "{maxUnavailable: 2, minReadySeconds: 0}",
		`extraHostPaths: [{path: /srv/a, readOnly: "false"}]`:                       "extraHostPaths: [{path: /srv/a}]",
		`tolerations: [{key: a, value: true, tolerationSeconds: "30"}]`:             `tolerations: [{key: a, value: "true", tolerationSeconds: 30}]`,

		"image: {tag: 20270101}":                             `image: {tag: "20270101"}`,
		"podAnnotations: {scrape: true, port: 9746}":         `podAnnotations: {scrape: "true", port: "9746"}`,
		"{podLabels: {a: 1, b: }, nodeSelector: {a: false}}": `{podLabels: {a: "1"}, nodeSelector: {a: "false"}}`,

		"config: " + officialConfig:                      `config: {vrouter: {ip: 192.0.2.1, port: 9191}, dir: /srv/ports, timeout: 75s, log: {dir: /srv/log, level: 4}}`,
		"config: {log-file: /srv/log/opencontrail.log}":  "config: {log: {dir: /srv/log}}",
		"config: {poll-retries: 10}":                     "config: {timeout: 30s}",
		"config: {log-level: 5, log: {level: warn}}":     "config: {log: {level: warn}}",
		"config: {config-dir: /srv/a/vm, dir: /srv/b/c}": "config: {dir: /srv/b/c}",
	} {
		same(t, written, render(t, plain), render(t, written))
	}
}

func TestEveryKeyMayBeLeftEmpty(t *testing.T) {
	var schema schemaNode
	must(t, json.Unmarshal(read(t, chart+"/values.schema.json"), &schema))
	// These three mean none when they are empty.
	optional := []string{"tolerations", "priorityClassName", "resources"}

	// emptied leaves every key at that depth empty.
	var emptied func(node schemaNode, depth int) string
	emptied = func(node schemaNode, depth int) string {
		if depth == 0 || node.Properties == nil {
			return "null"
		}
		var members []string
		for name, member := range node.Properties {
			if !slices.Contains(optional, name) {
				members = append(members, name+": "+emptied(member, depth-1))
			}
		}
		return "{" + strings.Join(members, ", ") + "}"
	}
	want := render(t, "")
	for depth := 1; depth <= 3; depth++ {
		values := emptied(schema, depth)
		same(t, values, want, render(t, values))
		same(t, "as a subchart, "+values, want, decode(t, output(t, helmTemplateOf(parentChart(t), "opencontrail-cni: "+values))))
	}

	bare := pod(t, render(t, "tolerations:\npriorityClassName:\ninstaller: {resources: }"))
	same(t, "the priority class", "", bare.PriorityClassName)
	same(t, "the resources", corev1.ResourceRequirements{}, bare.Containers[0].Resources)
	same(t, "the tolerations", []corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists}}, bare.Tolerations)
}

func parentChart(t *testing.T) string {
	dir := t.TempDir()
	must(t, os.CopyFS(filepath.Join(dir, "charts/opencontrail-cni"), os.DirFS(chartWithTag(t, "latest"))))
	const metadata = "{apiVersion: v2, name: site, version: 1.0.0, dependencies: [{name: opencontrail-cni, version: 0.0.0, condition: opencontrail-cni.enabled}]}"
	must(t, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte(metadata), 0o644))
	return dir
}

func TestAsASubchart(t *testing.T) {
	const ours = "workersOnly: true, config: {mtu: 1400}"
	values := fmt.Sprintf("global: {site: east}\nopencontrail-cni: {enabled: true, %s}", ours)
	same(t, "the objects", render(t, "{"+ours+"}"), decode(t, output(t, helmTemplateOf(parentChart(t), values))))
}

func TestEveryPodHasThePullSecrets(t *testing.T) {
	objects := render(t, "imagePullSecrets: [{name: a}, b]\nkubeManager: {enabled: true, image: manager}")
	for _, spec := range []corev1.PodSpec{pod(t, objects), daemonSet(t, objects, "kube-manager").Spec.Template.Spec, all[*corev1.Pod](objects)[0].Spec} {
		same(t, spec.Containers[0].Name, []corev1.LocalObjectReference{{Name: "a"}, {Name: "b"}}, spec.ImagePullSecrets)
	}
}

func TestTheDefaultTagIsThatOfMakeImage(t *testing.T) {
	built := chartWithTag(t, "v1.0.0-0123456789ab")
	for values, want := range map[string]string{"": "v1.0.0-0123456789ab", "image: {tag: v2}": "v2"} {
		same(t, "the image", "opencontrail-cni:"+want, pod(t, decode(t, output(t, helmTemplateOf(built, values)))).Containers[0].Image)
	}
	said, err := helmTemplateOf(chartWithTag(t, ""), "").CombinedOutput()
	if err == nil || !bytes.Contains(said, []byte(`run "make image" in this checkout, or set image.tag`)) {
		t.Errorf("with no tag: got %v, want a refusal that says what to do:\n%.300s", err, said)
	}
}

func TestPresetsSetWhatTheirDistributionNeeds(t *testing.T) {
	for values, want := range map[string]string{
		"preset: openshift": "0.4.0",
		"{preset: openshift, config: {apiserver: {address: 192.0.2.10}}}":          "0.4.0",
		"{preset: openshift, installer: {cni-version: 1.0.0}}":                     "1.0.0",
		"{preset: openshift, installer: {env: {OPENCONTRAIL_CNI_VERSION: 1.1.0}}}": "1.1.0",
	} {
		var written struct{ CNIVersion string }
		must(t, json.Unmarshal(installer(t, pod(t, render(t, values)), "render", "config"), &written))
		same(t, "the version for "+values, want, written.CNIVersion)
	}

	manager := daemonSet(t, render(t, "{preset: microk8s, kubeManager: {enabled: true, image: manager}}"), "kube-manager")
	if env := manager.Spec.Template.Spec.Containers[0].Env; !slices.Contains(env, corev1.EnvVar{Name: "KUBERNETES_API_SECURE_PORT", Value: "16443"}) {
		t.Errorf("kube-manager is not told MicroK8s's port: %v", env)
	}
}

func TestValuesStayText(t *testing.T) {
	for _, text := range []string{"007", "true", "1e3", "null", "a: b", "a #b", `"'\`, "{{ .Chart }}", "$(HOME)", "a\n      hostPID: true", "é\t"} {
		quoted, err := json.Marshal(text)
		must(t, err)
		values := fmt.Sprintf(`{
			"config": {"cluster-name": %[1]s},
			"image": {"tag": %[1]s},
			"podAnnotations": {"note": %[1]s},
			"priorityClassName": %[1]s,
			"kubeManager": {"enabled": true, "image": %[1]s, "env": {"NOTE": %[1]s}}
		}`, quoted)
		sets := all[*appsv1.DaemonSet](render(t, values))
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
		"config: {log-level: loud}":                "log-level",
		"config: {log: {level: loud}}":             "level",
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

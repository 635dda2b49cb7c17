//go:build e2e

package manifests_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"sigs.k8s.io/kustomize/kyaml/kio"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

var update = flag.Bool("update", false, "write the generated files, as make manifests does")

const (
	generatedNote = "# Generated from the chart by \"make manifests\". Do not edit.\n"

	// The values of the two overlays for kube-manager.
	managerWithHostConfig = "workersOnly: true\nkubeManager: {enabled: true, image: contrail-kube-manager, hostConfig: true}"
	managerOfOpenSDN      = "workersOnly: true\nkubeManager: {enabled: true, image: contrail-kube-manager}"

	uninstallNote = `# Turns the running DaemonSet into its own uninstaller, with the same image and
# settings. Each pod waits until its node has no attached pods, removes the
# plugin, and then turns ready. OPENCONTRAIL_FORCE=true on the DaemonSet ends the wait.
`
	defaultsNote = "# A copy of values.yaml, which a template cannot read.\n"
)

func TestGeneratedFilesAreCurrent(t *testing.T) {
	plugin := func(values string, flags ...string) *appsv1.DaemonSet {
		return daemonSet(t, render(t, values, flags...), "opencontrail-cni")
	}
	manager := func(values string) *appsv1.DaemonSet { return daemonSet(t, render(t, values), "kube-manager") }
	base := plugin("")
	comments := regexp.MustCompile(`(?m)^ *(#.*)?\n`)

	for path, text := range map[string]string{
		"base/daemonset.yaml":                       baseFile(t),
		"overlays/kube-manager/daemonset.yaml":      managerFile(t),
		"components/before-1.19/seccomp.yaml":       patchFile(t, base, plugin("", "--kube-version=1.18.0")),
		"components/metrics/listen.yaml":            patchFile(t, base, plugin("monitor: {expose: true}")),
		"overlays/workers-only/affinity.yaml":       patchFile(t, base, plugin("workersOnly: true")),
		"overlays/kube-manager-opensdn/mounts.yaml": patchFile(t, manager(managerWithHostConfig), manager(managerOfOpenSDN)),
		"uninstall-patch.yaml":                      uninstallNote + format(t, patch(t, withoutNodeView(base), plugin("uninstall: {enabled: true}"))),
		"helm/opencontrail-cni/defaults.yaml":       defaultsNote + comments.ReplaceAllString(string(read(t, chart+"/values.yaml")), ""),
	} {
		path = filepath.Join(deploy, path)
		if *update {
			must(t, os.WriteFile(path, []byte(generatedNote+text), 0o644))
		}
		same(t, path+" is out of date; run make manifests", generatedNote+text, string(read(t, path)))
	}
}

// baseFile takes a site's settings from a ConfigMap, and its namespace from the kustomization.
func baseFile(t *testing.T) string {
	set := rendered(t, "", "daemonset.yaml")[0]
	must(t, set.PipeE(kyaml.Lookup("metadata"), kyaml.Clear("namespace")))
	setEnvFrom(t, set, "[{configMapRef: {name: opencontrail-cni}}]")
	return format(t, set)
}

// managerFile is also what "opencontrail-installer render kube-manager" prints,
// for the addon manager's folder.
func managerFile(t *testing.T) string {
	objects := rendered(t, managerWithHostConfig, "kube-manager.yaml")
	isSet := func(object *kyaml.RNode) bool { return object.GetKind() == "DaemonSet" }
	set := objects[slices.IndexFunc(objects, isSet)]
	must(t, set.PipeE(kyaml.SetLabel("kubernetes.io/cluster-service", "true")))
	must(t, set.PipeE(kyaml.SetLabel("addonmanager.kubernetes.io/mode", "Reconcile")))
	setEnvFrom(t, set, "[{configMapRef: {name: kube-manager, optional: true}}, {secretRef: {name: kube-manager, optional: true}}]")
	return format(t, slices.Insert(slices.DeleteFunc(objects, isSet), 0, set)...)
}

// rendered returns one template's objects with their comments, and without Helm's labels.
func rendered(t *testing.T, values, template string) []*kyaml.RNode {
	documents := output(t, helmTemplate(t, values, "--show-only=templates/"+template))
	documents = regexp.MustCompile(`(?m)^# Source: .*\n`).ReplaceAll(documents, nil)
	objects, err := (&kio.ByteReader{Reader: bytes.NewReader(documents), OmitReaderAnnotations: true}).Read()
	must(t, err)
	for _, object := range objects {
		for _, label := range []string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by", "helm.sh/chart"} {
			must(t, object.PipeE(kyaml.Lookup("metadata", "labels"), kyaml.Clear(label)))
		}
		must(t, object.PipeE(kyaml.Lookup("metadata"), kyaml.FieldClearer{Name: "labels", IfEmpty: true}))
	}
	return objects
}

func setEnvFrom(t *testing.T, set *kyaml.RNode, sources string) {
	must(t, set.PipeE(kyaml.Lookup("spec", "template", "spec", "containers", "0"), kyaml.SetField("envFrom", kyaml.MustParse(sources))))
}

// withoutNodeView makes the uninstall patch carry that volume whole, since the
// DaemonSet that is to be removed may have been applied from an earlier checkout.
func withoutNodeView(set *appsv1.DaemonSet) *appsv1.DaemonSet {
	set = set.DeepCopy()
	pod := &set.Spec.Template.Spec
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == "node" })
	// A patch holds only what differs, so every field but the mount's key must.
	mounts := pod.Containers[0].VolumeMounts
	i := slices.IndexFunc(mounts, func(mount corev1.VolumeMount) bool { return mount.Name == "node" })
	mounts[i] = corev1.VolumeMount{MountPath: mounts[i].MountPath, ReadOnly: true}
	return set
}

// patchFile is a patch that names its target, as a kustomization needs.
func patchFile(t *testing.T, from, to *appsv1.DaemonSet) string {
	file := kyaml.MustParse("{apiVersion: apps/v1, kind: DaemonSet}")
	must(t, file.SetName(to.Name))
	must(t, file.SetNamespace(to.Namespace))
	must(t, file.PipeE(kyaml.SetField("spec", patch(t, from, to).Field("spec").Value)))
	return format(t, file)
}

// patch is the strategic merge patch from one DaemonSet to the other.
func patch(t *testing.T, from, to *appsv1.DaemonSet) *kyaml.RNode {
	before, err := json.Marshal(from)
	must(t, err)
	after, err := json.Marshal(to)
	must(t, err)
	difference, err := strategicpatch.CreateTwoWayMergePatch(before, after, appsv1.DaemonSet{})
	must(t, err)
	root, err := kyaml.Parse(string(difference))
	must(t, err)

	// Kustomize does not know Kubernetes' directives for the order of a list, and
	// puts the elements that a patch names first. So every container is named.
	walk(root.YNode(), func(node *kyaml.Node) {
		for i := len(node.Content) - 2; i >= 0 && node.Kind == kyaml.MappingNode; i -= 2 {
			if strings.HasPrefix(node.Content[i].Value, "$setElementOrder/") {
				node.Content = slices.Delete(node.Content, i, i+2)
			}
		}
	})
	changed, err := root.Pipe(kyaml.Lookup("spec", "template", "spec", "containers"))
	must(t, err)
	if changed == nil {
		return root
	}
	var ordered []*kyaml.Node
	for _, container := range to.Spec.Template.Spec.Containers {
		element, err := changed.Pipe(kyaml.LookupCreate(kyaml.MappingNode, "[name="+container.Name+"]"))
		must(t, err)
		ordered = append(ordered, element.YNode())
	}
	changed.YNode().Content = ordered
	return root
}

// format prints block style, with quotes only where YAML needs them.
func format(t *testing.T, objects ...*kyaml.RNode) string {
	var documents []string
	for _, object := range objects {
		walk(object.YNode(), func(node *kyaml.Node) { node.Style = 0 })
		text, err := kyaml.MarshalWithOptions(object.Document(), &kyaml.EncoderOptions{SeqIndent: kyaml.WideSequenceStyle})
		must(t, err)
		documents = append(documents, string(text))
	}
	return strings.Join(documents, "---\n")
}

func walk(node *kyaml.Node, visit func(*kyaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

//go:build e2e

package manifests_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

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

type schemaNode struct{ Properties map[string]schemaNode }

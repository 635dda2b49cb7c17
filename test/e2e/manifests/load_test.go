package manifests_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const deploy = "../../../installer/deploy"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// decode ends the test on any kind or field that Kubernetes and the Prometheus Operator do not know.
func decode(t *testing.T, documents []byte) (objects []runtime.Object) {
	t.Helper()
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(appsv1.AddToScheme, corev1.AddToScheme, rbacv1.AddToScheme, monitoringv1.AddToScheme)
	must(t, builder.AddToScheme(scheme))
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(documents))); ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		object, _, err := decoder.Decode(text, nil, nil)
		must(t, err)
		objects = append(objects, object)
	}
}

// kustomize builds a site's kustomization of one resource and any components.
func kustomize(t *testing.T, resource string, components ...string) []runtime.Object {
	t.Helper()
	site := t.TempDir()
	must(t, os.CopyFS(filepath.Join(site, "deploy"), os.DirFS(deploy)))
	text := fmt.Sprintf("resources: [deploy/%s]\ncomponents:\n", resource)
	for _, component := range components {
		text += fmt.Sprintf("  - deploy/components/%s\n", component)
	}
	must(t, os.WriteFile(filepath.Join(site, "kustomization.yaml"), []byte(text), 0o644))
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), site)
	must(t, err)
	documents, err := built.AsYaml()
	must(t, err)
	return decode(t, documents)
}

func all[T runtime.Object](objects []runtime.Object) (found []T) {
	for _, object := range objects {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

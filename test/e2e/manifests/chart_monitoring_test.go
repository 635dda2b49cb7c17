//go:build e2e

package manifests_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	monitoringv1 "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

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

// Package manifests_test has Kubernetes' own code build, decode, schedule and
// admit the shipped manifests. It is a module of its own, which keeps that code out of ours.
package manifests_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

// newNode is a node that has no pod network yet. Each role is a label and a taint.
func newNode(os string, roles ...string) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelOSStable: os}}}
	node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}}
	for _, role := range roles {
		node.Labels[role] = ""
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: role, Effect: corev1.TaintEffectNoSchedule})
	}
	return node
}

func labelled(node *corev1.Node, key, value string) *corev1.Node {
	node.Labels[key] = value
	return node
}

func runsOn(t *testing.T, set *appsv1.DaemonSet, node *corev1.Node) bool {
	t.Helper()
	// The kubelet starts no other pod on a node that has no pod network.
	return set.Spec.Template.Spec.HostNetwork && fits(t, &corev1.Pod{Spec: set.Spec.Template.Spec}, node)
}

func fits(t *testing.T, pod *corev1.Pod, node *corev1.Node) bool {
	t.Helper()
	wanted, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	must(t, err)
	_, repelled := scheduling.FindMatchingUntoleratedTaint(node.Spec.Taints, pod.Spec.Tolerations, nil)
	return wanted && !repelled
}

func TestEachNodeGetsItsPods(t *testing.T) {
	plugin, manager := []string{"kube-system/opencontrail-cni"}, []string{"kube-system/kube-manager"}
	for dir, onMasters := range map[string][]string{
		"base": plugin, "overlays/workers-only": nil, "overlays/kube-manager": manager, "overlays/kube-manager-opensdn": manager,
	} {
		sets := all[*appsv1.DaemonSet](kustomize(t, dir))
		for name, c := range map[string]struct {
			node *corev1.Node
			want []string
		}{
			"a worker":          {newNode("linux"), plugin},
			"a reserved worker": {newNode("linux", "example.com/gpu"), plugin},
			"a Windows worker":  {newNode("windows"), nil},
			"a master":          {newNode("linux", "node-role.kubernetes.io/control-plane"), onMasters},
			"a MicroK8s master": {labelled(newNode("linux"), "node.kubernetes.io/microk8s-controlplane", "microk8s-controlplane"), onMasters},
			"a MicroK8s worker": {labelled(newNode("linux"), "node.kubernetes.io/microk8s-worker", "microk8s-worker"), plugin},
			"an older master":   {newNode("linux", "node-role.kubernetes.io/master"), onMasters},
		} {
			var got []string
			for _, set := range sets {
				if runsOn(t, set, c.node) {
					got = append(got, set.Namespace+"/"+set.Name)
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("with %s, %s runs %q, want %q", dir, name, got, c.want)
			}
		}
	}
}

// objections are those of the strictest Pod Security level.
func objections(t *testing.T, pod corev1.PodTemplateSpec) (details []string) {
	t.Helper()
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks())
	must(t, err)
	for _, result := range evaluator.EvaluatePod(api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec) {
		if !result.Allowed {
			details = append(details, result.ForbiddenDetail)
		}
	}
	slices.Sort(details)
	return details
}

// The pod writes the host's folders as root, before there is a pod
// network. The strictest Pod Security level must object to nothing else.
func TestThePodHasOnlyTheRightsItNeeds(t *testing.T) {
	sets := all[*appsv1.DaemonSet](kustomize(t, "base"))
	if len(sets) != 1 {
		t.Fatalf("want one DaemonSet, got %d", len(sets))
	}
	got := objections(t, sets[0].Spec.Template)
	want := []string{
		`containers "installer", "monitor" must not include "DAC_OVERRIDE" in securityContext.capabilities.add`,
		`containers "installer", "monitor" must not set runAsUser=0`,
		`hostNetwork=true`,
		`pod or containers "installer", "monitor" must set securityContext.runAsNonRoot=true`,
		`pod set forbidden securityContext.seLinuxOptions: type "spc_t"`,
		`volumes "cni-bin", "cni-conf", "contrail-state", "cni-log", "cni-locks", "contrail-ssl", "manifest", "node" use restricted volume type "hostPath"`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("the objections are\n%q, want\n%q", got, want)
	}
}

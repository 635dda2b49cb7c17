//go:build e2e

package manifests_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// ready is the node once it has the plugin.
func ready(node *corev1.Node) *corev1.Node {
	node = node.DeepCopy()
	node.Spec.Taints = node.Spec.Taints[1:]
	return node
}

func tainted(node *corev1.Node, key string) *corev1.Node {
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	return node
}

func TestThePluginAndItsTestGoWhereTheValuesSay(t *testing.T) {
	const (
		master = "node-role.kubernetes.io/control-plane"
		zones  = `affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: zone, operator: In, values: [east]}]},
  {matchExpressions: [{key: zone, operator: In, values: [west]}]}]}}}
`
	)
	in := func(zone string, roles ...string) *corev1.Node {
		return labelled(newNode("linux", roles...), "zone", zone)
	}
	for name, c := range map[string]struct {
		values       string
		node         *corev1.Node
		plugin, test bool
	}{
		"a worker":                           {"", in("east"), true, true},
		"a master":                           {"", in("east", master), true, true},
		"a Windows worker":                   {"", newNode("windows"), false, false},
		"a node that is down":                {"", tainted(in("east"), corev1.TaintNodeUnreachable), true, false},
		"a cordoned node":                    {"", tainted(in("east"), corev1.TaintNodeUnschedulable), true, false},
		"a master, with workersOnly":         {"workersOnly: true", in("east", master), false, false},
		"a node that is selected":            {"nodeSelector: {zone: east}", in("east"), true, true},
		"a node that is not selected":        {"nodeSelector: {zone: east}", in("west"), false, false},
		"a taint that is tolerated":          {"tolerations: [{key: gpu, operator: Exists}]", in("east", "gpu"), true, true},
		"a taint that is not tolerated":      {"tolerations: [{key: gpu, operator: Exists}]", in("east", master), false, false},
		"a master in the affinity":           {zones, in("west", master), true, true},
		"a worker outside the affinity":      {zones, in("north"), false, false},
		"both, and a worker in the affinity": {zones + "workersOnly: true", in("west"), true, true},
		"both, and a worker outside it":      {zones + "workersOnly: true", in("north"), false, false},
		"both, and a master in one term":     {zones + "workersOnly: true", in("east", master), false, false},
		"both, and a master in the other":    {zones + "workersOnly: true", in("west", master), false, false},
	} {
		objects := render(t, c.values)
		same(t, name+": the plugin runs there", c.plugin, runsOn(t, daemonSet(t, objects, "opencontrail-cni"), c.node))
		same(t, name+": the test may run there", c.test, fits(t, all[*corev1.Pod](objects)[0], ready(c.node)))
	}
}

func TestThePodOfHelmTestHasNoRights(t *testing.T) {
	test := all[*corev1.Pod](render(t, ""))[0]
	same(t, "the objections", []string(nil), objections(t, corev1.PodTemplateSpec{ObjectMeta: test.ObjectMeta, Spec: test.Spec}))
}

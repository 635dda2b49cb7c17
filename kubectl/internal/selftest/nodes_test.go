package selftest

import (
	"errors"
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
)

func TestRankPrefersPlainNodesAndRespectsTaints(t *testing.T) {
	tainted := func(name, key string, effect corev1.TaintEffect) node {
		return node{Name: name, ready: true, taints: []corev1.Taint{{Key: key, Effect: effect}}}
	}
	fit, passedOver := rank([]node{
		tainted("master", "node-role.kubernetes.io/control-plane", corev1.TaintEffectNoSchedule),
		tainted("gpu", "gpu", corev1.TaintEffectNoSchedule),
		tainted("edge", "edge", corev1.TaintEffectNoExecute),
		tainted("spare", "spare", corev1.TaintEffectPreferNoSchedule),
		{Name: "ailing"},
		{Name: "down", unfit: errors.New("it is not ready")},
		{Name: "plain", ready: true},
	}, []corev1.Toleration{{Operator: corev1.TolerationOpExists}, {Key: "edge"}})
	var names []string
	for _, n := range fit {
		names = append(names, n.Name)
	}
	if diff := cmp.Diff([]string{"plain", "master", "edge", "spare", "ailing"}, names); diff != "" {
		t.Errorf("the order: %s", diff)
	}
	if diff := cmp.Diff([]string{"gpu (it has the taint gpu; --node takes it all the same)", "down (it is not ready)"}, passedOver); diff != "" {
		t.Errorf("those passed over: %s", diff)
	}
}

func TestOnlyANodeThatSaysItIsReadyIsFit(t *testing.T) {
	for status, want := range map[corev1.ConditionStatus]string{"True": "<nil>", "False": "it is not ready", "Unknown": "it is not ready"} {
		var object corev1.Node
		object.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeMemoryPressure, Status: "True"}, {Type: corev1.NodeReady, Status: status}}
		if got := fmt.Sprint(whyUnfit(&object)); got != want {
			t.Errorf("Ready=%s: got %s, want %s", status, got, want)
		}
	}
}

package command

import (
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/opencontrail/cni/internal/flows"
	"github.com/opencontrail/cni/kubectl/internal/standin"
	"github.com/opencontrail/cni/test/testbed"
)

// The real binary would have to be followed for as long as names last.
func TestAReusedAddressGetsItsNewPodsNameOnceTheNamesAreOld(t *testing.T) {
	testbed.Isolate(t, func() {
		api := standin.Start(standin.Options{})
		defer api.Close()
		_, err := api.Install("kube-system", 1)
		testbed.Must(t, err)
		s := &session{kubeconfig: genericclioptions.NewConfigFlags(true), stderr: t.Output()}
		*s.kubeconfig.KubeConfig = filepath.Join(t.TempDir(), "config")
		testbed.Must(t, api.WriteKubeconfig(*s.kubeconfig.KubeConfig, "demo"))
		c, err := s.connect(t.Context())
		testbed.Must(t, err)

		pod := func(name string, phase corev1.PodPhase) *corev1.Pod {
			return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "demo", Name: name}, Status: corev1.PodStatus{Phase: phase, PodIP: "10.0.0.2"}}
		}
		var printed strings.Builder
		out := &flowOutput{session: s, cluster: c, printer: flows.Printer{Out: &printed}}
		flow := flows.Flow{Source: flows.End{Address: netip.MustParseAddr("10.0.0.2")}}
		api.Put(pod("old", corev1.PodRunning))
		testbed.Must(t, out.print(t.Context(), flow))
		api.Put(pod("old", corev1.PodSucceeded), pod("new", corev1.PodRunning))
		out.namesExpire = out.namesExpire.Add(-time.Hour)
		testbed.Must(t, out.print(t.Context(), flow))
		testbed.AssertSays(t, printed.String(), "demo/old", "demo/new")
	})
}

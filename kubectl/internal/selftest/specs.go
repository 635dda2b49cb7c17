package selftest

import (
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/opencontrail/cni/internal/podprobe/protocol"
)

// The labels have no prefix. kube-manager rewrites a slash in a pod's labels, but not in those by
// which a policy selects its pods, and so they would not match.
const (
	runLabel  = "opencontrail-test"
	roleLabel = "opencontrail-test-role"
)

const (
	program     = "/opencontrail-monitor"
	container   = "probe"
	servicePort = 80
	nobody      = 65534
)

func (o *objects) labels(role string) map[string]string {
	return map[string]string{runLabel: o.id, roleLabel: role}
}

// meta makes the Job the owner of an object, so that the cluster deletes the object with the Job.
func (o *objects) meta(name string, labels map[string]string) metav1.ObjectMeta {
	owner := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: o.name, UID: o.jobUID}
	return metav1.ObjectMeta{Namespace: o.namespace, Name: name, Labels: labels, OwnerReferences: []metav1.OwnerReference{owner}}
}

// pod answers every probe with its own name.
func (o *objects) pod(role string, on node) *corev1.Pod {
	name := o.name + "-" + role
	pod := &corev1.Pod{ObjectMeta: o.meta(name, o.labels(role)), Spec: o.podSpec(name)}
	pod.Spec.NodeName = on.Name
	for _, taint := range on.taints {
		toleration := corev1.Toleration{Key: taint.Key, Operator: corev1.TolerationOpExists, Effect: taint.Effect}
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
	}
	return pod
}

// podSpec meets the Pod Security level restricted. It has no readiness probe, which a policy would block.
func (o *objects) podSpec(name string) corev1.PodSpec {
	ours := o.cluster.DaemonSet.Spec.Template.Spec
	return corev1.PodSpec{
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: new(int64(5)),
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		ImagePullSecrets:              ours.ImagePullSecrets,
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:   new(true),
			RunAsUser:      new(int64(nobody)),
			RunAsGroup:     new(int64(nobody)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			// Lets that group ping with no capability.
			Sysctls: []corev1.Sysctl{{Name: "net.ipv4.ping_group_range", Value: "65534 65534"}},
		},
		Containers: []corev1.Container{{
			Name:                     container,
			Image:                    o.image.Image,
			ImagePullPolicy:          o.image.ImagePullPolicy,
			Command:                  []string{program, "probe", "serve", name},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
			Resources:                corev1.ResourceRequirements{Requests: resources("10m", "32Mi"), Limits: resources("500m", "64Mi")},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false),
				ReadOnlyRootFilesystem:   new(true),
				Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
		}},
	}
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

// service has another port than its pod, so that the port's translation is tested too.
func (o *objects) service(role string) *corev1.Service {
	return &corev1.Service{
		ObjectMeta: o.meta(o.name, map[string]string{runLabel: o.id}),
		Spec: corev1.ServiceSpec{
			Selector: o.labels(role),
			Ports:    []corev1.ServicePort{{Port: servicePort, TargetPort: intstr.FromInt32(protocol.Port)}},
		},
	}
}

// policy selects by matchLabels alone. With matchExpressions, kube-manager would apply it to the whole
// namespace.
func (o *objects) policy(guarded, allowed string) *networkingv1.NetworkPolicy {
	return &networkingv1.NetworkPolicy{
		ObjectMeta: o.meta(o.name, map[string]string{runLabel: o.id}),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: o.labels(guarded)},
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{{
				From:  []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{MatchLabels: o.labels(allowed)}}},
				Ports: []networkingv1.NetworkPolicyPort{{Protocol: new(corev1.ProtocolTCP), Port: new(intstr.FromInt32(protocol.Port))}},
			}},
		},
	}
}

package selftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingclient "k8s.io/client-go/kubernetes/typed/networking/v1"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// removalTimeout allows for an ADD that is still waiting, which the kubelet lets end first.
const removalTimeout = 3 * time.Minute

// objects makes and removes what one run has in the cluster. The names are random, so that two runs do not
// collide.
type objects struct {
	cluster             *cluster.Cluster
	namespace, id, name string
	image               corev1.Container // the DaemonSet's

	pods     coreclient.PodInterface
	services coreclient.ServiceInterface
	policies networkingclient.NetworkPolicyInterface
	jobs     batchclient.JobInterface

	jobUID   types.UID
	began    time.Time
	podNames []string
}

// newObjects makes the Job that will own the others.
func newObjects(ctx context.Context, c *cluster.Cluster, namespace string) (*objects, error) {
	batch, batchErr := batchclient.NewForConfig(c.Config)
	networking, networkingErr := networkingclient.NewForConfig(c.Config)
	if err := cmp.Or(batchErr, networkingErr); err != nil {
		return nil, err
	}
	containers := c.DaemonSet.Spec.Template.Spec.Containers
	monitor := slices.IndexFunc(containers, func(ours corev1.Container) bool { return ours.Name == cluster.Container })
	if monitor < 0 {
		return nil, fmt.Errorf("the DaemonSet has no container %q, whose image the test's pods run", cluster.Container)
	}
	id := rand.String(5)
	o := &objects{
		cluster: c, namespace: namespace, id: id, name: runLabel + "-" + id, image: containers[monitor],
		pods: c.Core.Pods(namespace), services: c.Core.Services(namespace),
		policies: networking.NetworkPolicies(namespace), jobs: batch.Jobs(namespace),
	}
	if err := o.removeExpired(ctx); err != nil {
		return nil, err
	}
	return o, o.createJob(ctx)
}

func (o *objects) selector() string { return runLabel + "=" + o.id }

// create lets a request that has begun finish, or the object could appear after its removal.
func create[T any](ctx context.Context, send func(context.Context, *T, metav1.CreateOptions) (*T, error), object *T) (*T, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return send(context.WithoutCancel(ctx), object, metav1.CreateOptions{})
}

func (o *objects) createPod(ctx context.Context, pod *corev1.Pod) error {
	o.podNames = append(o.podNames, pod.Name)
	_, err := create(ctx, o.pods.Create, pod)
	return err
}

func (o *objects) createService(ctx context.Context, role string) (*corev1.Service, error) {
	return create(ctx, o.services.Create, o.service(role))
}

func (o *objects) createPolicy(ctx context.Context, guarded, allowed string) error {
	_, err := create(ctx, o.policies.Create, o.policy(guarded, allowed))
	return err
}

type deleter func(ctx context.Context, name string, options metav1.DeleteOptions) error

func remove(ctx context.Context, send deleter, name string) error {
	// A Job's default is to leave what it owns behind.
	err := send(ctx, name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete %s: %w", name, err)
	}
	return nil
}

// removePod returns once the pod is gone, which is when kube-manager frees its address.
func (o *objects) removePod(ctx context.Context, name string) error {
	if err := remove(ctx, o.pods.Delete, name); err != nil {
		return err
	}
	return o.awaitGone(ctx, name)
}

// removeAll deletes each object itself, and waits for the pods to go. The garbage collector would do it too,
// but the test could not tell when.
func (o *objects) removeAll(ctx context.Context) error {
	errs := []error{remove(ctx, o.policies.Delete, o.name), remove(ctx, o.services.Delete, o.name)}
	for _, name := range o.podNames {
		errs = append(errs, remove(ctx, o.pods.Delete, name))
	}
	errs = append(errs, remove(ctx, o.jobs.Delete, o.name))
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return o.awaitGone(ctx, o.podNames...)
}

func (o *objects) awaitGone(ctx context.Context, pods ...string) error {
	var err error
	repeat(ctx, removalTimeout, func() bool {
		for ; len(pods) > 0; pods = pods[1:] {
			_, err = o.pods.Get(ctx, pods[0], metav1.GetOptions{})
			if !apierrors.IsNotFound(err) {
				return false
			}
		}
		return true
	})
	if len(pods) == 0 {
		return nil
	}
	if err != nil {
		return cluster.Explain(err, "get", "pods", o.namespace)
	}
	return fmt.Errorf("pod %s is still there %v after its deletion; see kubectl -n %s describe pod %[1]s", pods[0], removalTimeout, o.namespace)
}

package selftest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

// A run that is killed can remove nothing, so the cluster has to. All that a run makes belongs to a Job
// that starts no pod, and whose deadline the run keeps moving. Once it stops, the Job fails, Kubernetes
// deletes it, and the garbage collector takes the rest.
const (
	lease      = time.Minute
	renewEvery = 10 * time.Second
)

var errLeaseLost = errors.New("the test's Job is gone, and its pods with it: it was deleted, or the test was held up for a minute")

func (o *objects) createJob(ctx context.Context) error {
	o.began = time.Now()
	job, err := create(ctx, o.jobs.Create, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: o.name, Labels: map[string]string{runLabel: o.id}},
		Spec: batchv1.JobSpec{
			Parallelism:             new(int32(0)),
			ActiveDeadlineSeconds:   new(int64(lease.Seconds())),
			TTLSecondsAfterFinished: new(int32(0)),
			Template:                corev1.PodTemplateSpec{Spec: o.podSpec(o.name)},
		},
	})
	if err != nil {
		return fmt.Errorf("create a Job in namespace %s: %w", o.namespace, err)
	}
	o.jobUID = job.UID
	return nil
}

// keepLease renews the lease until stop is called. The context that it returns ends if the lease is lost.
func (o *objects) keepLease(ctx context.Context) (leased context.Context, stop func()) {
	leased, cancel := context.WithCancelCause(ctx)
	go wait.UntilWithContext(leased, func(ctx context.Context) {
		// The deadline counts from the Job's start, so the two clocks need not agree.
		patch := fmt.Appendf(nil, `{"spec": {"activeDeadlineSeconds": %.0f}}`, (time.Since(o.began) + lease).Seconds())
		job, err := o.jobs.Patch(ctx, o.name, types.MergePatchType, patch, metav1.PatchOptions{})
		if apierrors.IsNotFound(err) || err == nil && hasExpired(*job) {
			cancel(errLeaseLost)
		}
	}, renewEvery)
	return leased, func() { cancel(nil) }
}

// removeExpired is for Kubernetes before 1.21, which deletes no finished Job.
func (o *objects) removeExpired(ctx context.Context) error {
	jobs, err := o.jobs.List(ctx, metav1.ListOptions{LabelSelector: runLabel})
	if err != nil {
		return cluster.Explain(err, "list", "jobs", o.namespace)
	}
	for _, job := range jobs.Items {
		if !hasExpired(job) {
			continue
		}
		if err := remove(ctx, o.jobs.Delete, job.Name); err != nil {
			return err
		}
	}
	return nil
}

func hasExpired(job batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
	})
}

package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
)

// EachPod visits the pods of a namespace, or of all if it is empty.
func (c *Cluster) EachPod(ctx context.Context, namespace string, options metav1.ListOptions, visit func(*corev1.Pod)) error {
	return Explain(each(ctx, c.Core.Pods(namespace).List, options, visit), "list", "pods", namespace)
}

// EachService visits the Services of a namespace, or of all if it is empty.
func (c *Cluster) EachService(ctx context.Context, namespace string, visit func(*corev1.Service)) error {
	return Explain(each(ctx, c.Core.Services(namespace).List, metav1.ListOptions{}, visit), "list", "services", namespace)
}

// EachNode visits all the cluster's nodes.
func (c *Cluster) EachNode(ctx context.Context, visit func(*corev1.Node)) error {
	return Explain(each(ctx, c.Core.Nodes().List, metav1.ListOptions{}, visit), "list", "nodes", "")
}

// each reads a list page by page, so that a large cluster's is never in memory at once.
func each[List, Item runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error),
	options metav1.ListOptions, visit func(Item),
) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	pages.PageSize = 250
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(Item))
		return nil
	})
}

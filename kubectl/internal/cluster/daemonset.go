package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
)

// DaemonSetName is the same in the chart and in the kustomize files.
const DaemonSetName = "opencontrail-cni"

// findDaemonSet looks in the given namespace, or else in all. If the user may not, it tries the likely ones.
func findDaemonSet(ctx context.Context, apps appsclient.AppsV1Interface, given, usersNamespace string) (*appsv1.DaemonSet, error) {
	if given != "" {
		found, err := apps.DaemonSets(given).Get(ctx, DaemonSetName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil, fmt.Errorf("namespace %s has no DaemonSet %s", given, DaemonSetName)
		}
		return found, Explain(err, "get", "daemonsets", given)
	}
	list, err := apps.DaemonSets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + DaemonSetName})
	switch {
	case apierrors.IsForbidden(err):
		return findInLikely(ctx, apps, slices.Compact([]string{metav1.NamespaceSystem, usersNamespace}))
	case err != nil:
		return nil, Explain(err, "list", "daemonsets", "")
	case len(list.Items) == 0:
		return nil, fmt.Errorf("the cluster has no DaemonSet %s, through whose pods the nodes are reached; "+
			"install the chart, or run opencontrail on the node itself", DaemonSetName)
	case len(list.Items) > 1:
		var namespaces []string
		for _, found := range list.Items {
			namespaces = append(namespaces, found.Namespace)
		}
		return nil, fmt.Errorf("there is a DaemonSet %s in each of %s; choose one with --daemonset-namespace",
			DaemonSetName, strings.Join(namespaces, ", "))
	}
	return &list.Items[0], nil
}

func findInLikely(ctx context.Context, apps appsclient.AppsV1Interface, namespaces []string) (*appsv1.DaemonSet, error) {
	var reasons []string
	for _, namespace := range namespaces {
		found, err := apps.DaemonSets(namespace).Get(ctx, DaemonSetName, metav1.GetOptions{})
		switch {
		case err == nil:
			return found, nil
		case apierrors.IsNotFound(err):
			reasons = append(reasons, "it is not in namespace "+namespace)
		case apierrors.IsForbidden(err):
			reasons = append(reasons, "you may not get daemonsets in namespace "+namespace)
		default:
			return nil, Explain(err, "get", "daemonsets", namespace)
		}
	}
	return nil, fmt.Errorf("cannot find the DaemonSet %s: you may not list daemonsets in all namespaces, and %s; "+
		"ask for the right, or name its namespace with --daemonset-namespace",
		DaemonSetName, strings.Join(reasons, ", and "))
}

package selftest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/opencontrail/cni/kubectl/internal/cluster"
)

type right struct{ namespace, group, resource, verbs string }

// checkRights names every missing right in one error. It runs first, so that the test makes nothing that it
// could not remove.
func checkRights(ctx context.Context, c *cluster.Cluster, namespace string) error {
	client, err := authorizationclient.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	needed := slices.Compact([]right{
		{"", "", "nodes", "list"},
		{c.DaemonSet.Namespace, "", "pods", "list"},
		{c.DaemonSet.Namespace, "", "pods/exec", "create"},
		{namespace, "", "pods/exec", "create"},
		{namespace, "", "pods", "create get delete"},
		{namespace, "", "events", "list"},
		{namespace, "", "services", "create delete"},
		{namespace, "networking.k8s.io", "networkpolicies", "create delete"},
		{namespace, "batch", "jobs", "create list patch delete"},
	})
	var missing []string
	for _, r := range needed {
		verbs, err := r.missingVerbs(ctx, client)
		if err != nil {
			return err
		}
		if len(verbs) == 0 {
			continue
		}
		text := strings.Join(verbs, ", ") + " " + r.resource
		if r.namespace != "" {
			text += " in namespace " + r.namespace
		}
		missing = append(missing, text)
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w to %s", cluster.ErrForbidden, strings.Join(missing, "; to "))
	}
	return nil
}

func (r right) missingVerbs(ctx context.Context, client authorizationclient.AuthorizationV1Interface) ([]string, error) {
	resource, subresource, _ := strings.Cut(r.resource, "/")
	var missing []string
	for verb := range strings.FieldsSeq(r.verbs) {
		var review authorizationv1.SelfSubjectAccessReview
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Namespace: r.namespace, Group: r.group, Resource: resource, Subresource: subresource, Verb: verb,
		}
		answer, err := client.SelfSubjectAccessReviews().Create(ctx, &review, metav1.CreateOptions{})
		if err != nil {
			return nil, cluster.Explain(err, "create", "selfsubjectaccessreviews", "")
		}
		if !answer.Status.Allowed {
			missing = append(missing, verb)
		}
	}
	return missing, nil
}

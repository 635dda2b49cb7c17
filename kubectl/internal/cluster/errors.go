package cluster

import (
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// ErrForbidden is in every error that names a missing right.
var ErrForbidden = errors.New("you lack the right")

// Explain says which request failed, as in "list", "pods", and whether it was for lack of that right. The
// namespace is empty for a request across the cluster.
func Explain(err error, verb, resource, namespace string) error {
	request := verb + " " + resource
	if namespace != "" {
		request += " in namespace " + namespace
	}
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w to %s (%w)", ErrForbidden, request, err)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the API server does not accept your credentials; log in again (%w)", err)
	}
	return fmt.Errorf("%s: %w", request, err)
}

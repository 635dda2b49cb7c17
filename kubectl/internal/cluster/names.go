package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Kind says what a Name is of.
type Kind string

// The kinds.
const (
	Either  Kind = "pod or Service"
	Pod     Kind = "pod"
	Service Kind = "Service"
)

// kinds are the words that kubectl takes for them.
var kinds = map[string]Kind{"pod": Pod, "pods": Pod, "po": Pod, "svc": Service, "service": Service, "services": Service}

// Name is a pod or a Service as the user has named it.
type Name struct {
	Kind      Kind
	Namespace string // empty for the user's
	Name      string
}

// ParseName reads [KIND/][NAMESPACE/]NAME.
func ParseName(text string) (Name, error) {
	name := Name{Kind: Either}
	parts := strings.Split(text, "/")
	if kind, isKind := kinds[parts[0]]; isKind && len(parts) > 1 {
		name.Kind = kind
		parts = parts[1:]
	}
	name.Name = parts[len(parts)-1]
	valid := len(parts) <= 2 && len(validation.IsDNS1123Subdomain(name.Name)) == 0
	if len(parts) == 2 {
		name.Namespace = parts[0]
		valid = valid && len(validation.IsDNS1123Label(name.Namespace)) == 0
	}
	if !valid {
		return Name{}, fmt.Errorf("%q names no pod or Service; write NAME or NAMESPACE/NAME, with pod/ or svc/ in front if you like", text)
	}
	return name, nil
}

// Object is a pod or a Service. One of the two is set.
type Object struct {
	Pod     *corev1.Pod
	Service *corev1.Service
}

// ErrNotFound ends the error for a name that stands for nothing.
var ErrNotFound = errors.New("does not exist")

// Find gets what a name stands for. Where it could be either, a pod comes first.
func (c *Cluster) Find(ctx context.Context, name Name) (Object, error) {
	namespace := cmp.Or(name.Namespace, c.Namespace)
	if name.Kind != Service {
		pod, err := c.Core.Pods(namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			return Object{Pod: pod}, Explain(err, "get", "pods", namespace)
		}
	}
	if name.Kind != Pod {
		service, err := c.Core.Services(namespace).Get(ctx, name.Name, metav1.GetOptions{})
		if name.Kind == Either && apierrors.IsForbidden(err) {
			return Object{}, fmt.Errorf("pod %s/%s does not exist, and %w", namespace, name.Name, Explain(err, "get", "services", namespace))
		}
		if !apierrors.IsNotFound(err) {
			return Object{Service: service}, Explain(err, "get", "services", namespace)
		}
	}
	return Object{}, fmt.Errorf("%s %s/%s %w", name.Kind, namespace, name.Name, ErrNotFound)
}

// NameOf is namespace/name, as the nodes' commands take it.
func NameOf(object metav1.Object) string {
	return object.GetNamespace() + "/" + object.GetName()
}

// ListSome lists the first few of many names.
func ListSome(names []string) string {
	const shown = 8
	if len(names) > shown {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

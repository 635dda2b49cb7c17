package standin

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Put adds objects, in place of any of the same name. Do not change one afterwards.
func (a *API) Put(objects ...metav1.Object) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for _, object := range objects {
		resource := resourceOf(object)
		others := slices.DeleteFunc(slices.Clone(a.objects[resource]), func(other metav1.Object) bool {
			return other.GetNamespace() == object.GetNamespace() && other.GetName() == object.GetName()
		})
		a.objects[resource] = append(others, object)
	}
}

func resourceOf(object metav1.Object) string {
	switch object.(type) {
	case *corev1.Pod:
		return "pods"
	case *corev1.Service:
		return "services"
	case *corev1.Endpoints: //nolint:staticcheck // kube-manager reads these
		return "endpoints"
	case *corev1.Node:
		return "nodes"
	case *appsv1.DaemonSet:
		return "daemonsets"
	}
	panic(fmt.Sprintf("the stand-in has no resource for a %T", object))
}

func (a *API) all(resource string) []metav1.Object {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.objects[resource]
}

// find answers a request for an object that does not exist, and returns nil.
func (a *API) find(w http.ResponseWriter, r *http.Request, resource string) metav1.Object {
	for _, object := range a.all(resource) {
		if object.GetNamespace() == r.PathValue("namespace") && object.GetName() == r.PathValue("name") {
			return object
		}
	}
	refuse(w, apierrors.NewNotFound(schema.GroupResource{Resource: resource}, r.PathValue("name")))
	return nil
}

func (a *API) get(w http.ResponseWriter, r *http.Request) {
	if !a.admits(w, r, "get", r.PathValue("resource")) {
		return
	}
	if object := a.find(w, r, r.PathValue("resource")); object != nil {
		reply(w, http.StatusOK, object)
	}
}

type list struct {
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []metav1.Object `json:"items"`
}

func (a *API) list(w http.ResponseWriter, r *http.Request) {
	if !a.admits(w, r, "list", r.PathValue("resource")) {
		return
	}
	byLabel, labelErr := labels.Parse(r.FormValue("labelSelector"))
	byField, fieldErr := fields.ParseSelector(r.FormValue("fieldSelector"))
	start, startErr := strconv.Atoi(cmp.Or(r.FormValue("continue"), "0"))
	limit, limitErr := strconv.Atoi(cmp.Or(r.FormValue("limit"), "0"))
	if err := cmp.Or(labelErr, fieldErr, startErr, limitErr); err != nil {
		refuse(w, apierrors.NewBadRequest(err.Error()))
		return
	}
	var page list
	namespace := r.PathValue("namespace")
	for i, object := range a.all(r.PathValue("resource"))[start:] {
		if limit > 0 && len(page.Items) == limit {
			page.Metadata.Continue = strconv.Itoa(start + i)
			break
		}
		inScope := namespace == "" || namespace == object.GetNamespace()
		if inScope && byLabel.Matches(labels.Set(object.GetLabels())) && byField.Matches(fieldsOf(object)) {
			page.Items = append(page.Items, object)
		}
	}
	reply(w, http.StatusOK, page)
}

func fieldsOf(object metav1.Object) fields.Set {
	set := fields.Set{"metadata.name": object.GetName()}
	if pod, isPod := object.(*corev1.Pod); isPod {
		set["spec.nodeName"] = pod.Spec.NodeName
		set["status.podIP"] = pod.Status.PodIP
	}
	return set
}

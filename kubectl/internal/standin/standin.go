// Package standin is a stand-in for Kubernetes' API server and its kubelets, for the tests and the benchmark.
// It serves gets and lists over TLS, and exec with Kubernetes' own server code for the streams.
package standin

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"
)

const token = "stand-in-token"

// Request is what a right is asked for. Namespace is empty across the cluster.
type Request struct{ Verb, Resource, Namespace string }

// Options describe a cluster.
type Options struct {
	// OnlySPDY is Kubernetes before 1.30, whose kubelet gets the WebSocket and lacks the protocol that clients ask for.
	OnlySPDY bool
	Forbids  func(Request) bool // may be nil
	Run      Runner
}

// API is a running stand-in.
type API struct {
	options Options
	server  *httptest.Server
	closing context.Context
	stop    context.CancelFunc

	mutex   sync.Mutex
	objects map[string][]metav1.Object // by resource
	silent  map[string]bool            // by node
}

// Start starts a stand-in with no objects, on the loopback link.
func Start(options Options) *API {
	a := &API{options: options, objects: map[string][]metav1.Object{}, silent: map[string]bool{}}
	a.closing, a.stop = context.WithCancel(context.Background())
	routes := http.NewServeMux()
	for _, group := range []string{"/api/v1", "/apis/apps/v1"} {
		routes.HandleFunc("GET "+group+"/{resource}", a.list)
		routes.HandleFunc("GET "+group+"/{resource}/{name}", a.get)
		routes.HandleFunc("GET "+group+"/namespaces/{namespace}/{resource}", a.list)
		routes.HandleFunc("GET "+group+"/namespaces/{namespace}/{resource}/{name}", a.get)
	}
	routes.HandleFunc("/api/v1/namespaces/{namespace}/pods/{name}/exec", a.exec)
	a.server = httptest.NewUnstartedServer(routes)
	// Clients hang up on purpose.
	a.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	klog.SetLogger(logr.Discard())
	a.server.StartTLS()
	return a
}

// Close stops it.
func (a *API) Close() {
	a.stop()
	a.server.Close()
}

// WriteKubeconfig writes a config with a context for each namespace, named after it. The first is the current one.
func (a *API) WriteKubeconfig(path string, namespaces ...string) error {
	config := clientapi.NewConfig()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.server.Certificate().Raw})
	config.Clusters["stand-in"] = &clientapi.Cluster{Server: a.server.URL, CertificateAuthorityData: authority}
	config.AuthInfos["operator"] = &clientapi.AuthInfo{Token: token}
	for _, namespace := range namespaces {
		config.Contexts[namespace] = &clientapi.Context{Cluster: "stand-in", AuthInfo: "operator", Namespace: namespace}
	}
	config.CurrentContext = namespaces[0]
	return clientcmd.WriteToFile(*config, path)
}

// admits answers a request that it does not admit.
func (a *API) admits(w http.ResponseWriter, r *http.Request, verb, resource string) bool {
	switch {
	case r.Header.Get("Authorization") != "Bearer "+token:
		refuse(w, apierrors.NewUnauthorized("Unauthorized"))
	case a.options.Forbids != nil && a.options.Forbids(Request{verb, resource, r.PathValue("namespace")}):
		refuse(w, apierrors.NewForbidden(schema.GroupResource{Resource: resource}, r.PathValue("name"), errors.New("no rule allows it")))
	default:
		return true
	}
	return false
}

func refuse(w http.ResponseWriter, err *apierrors.StatusError) {
	status := err.Status()
	status.Kind = "Status"
	status.APIVersion = "v1"
	reply(w, int(status.Code), status)
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

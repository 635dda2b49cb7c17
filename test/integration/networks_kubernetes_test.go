package integration

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// networkStatus is one entry of the annotation that Multus makes from our results.
type networkStatus struct {
	Interface, MAC string
	IPs            []string
	Default        bool
}

// kubernetes stands in for the API server, as far as Multus uses it.
type kubernetes struct {
	address string
	// account is a folder like a service account's, which also has a kubeconfig.
	account, kubeconfig string
	statuses            chan []networkStatus // each one that Multus gives a pod
}

// serveKubernetes serves the definition "blue" and some pods, all in the namespace "demo".
func serveKubernetes(t *testing.T, blue []byte, pods ...contrailsim.Pod) *kubernetes {
	t.Helper()
	k := &kubernetes{account: t.TempDir(), statuses: make(chan []networkStatus, 16)}
	const group = "k8s.cni.cncf.io/v1"
	blue = testbed.Config(blue).Set("metadata.namespace", "demo")
	objects := map[string][]byte{
		"/apis/" + group + "/namespaces/demo/network-attachment-definitions/blue": blue,
		"/apis/" + group + "/network-attachment-definitions":                      listOf(group, "NetworkAttachmentDefinition", blue),
	}
	var all [][]byte
	for _, pod := range pods {
		data := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "demo", "name": %q, "uid": %q,
			"annotations": {"k8s.v1.cni.cncf.io/networks": %q}}}`, pod.Name, pod.UID, pod.Networks)
		path := "/api/v1/namespaces/demo/pods/" + pod.Name
		objects[path], objects[path+"/status"], all = data, data, append(all, data)
	}
	objects["/api/v1/pods"] = listOf("v1", "Pod", all...)

	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") { // nothing ever changes
			<-r.Context().Done()
			return
		}
		// The pod comes as protobuf, in which the annotation's JSON is plain to see.
		body, _ := io.ReadAll(r.Body)
		if start := bytes.Index(body, []byte("[{\n")); r.Method == http.MethodPut && start >= 0 {
			var status []networkStatus
			if err := json.NewDecoder(bytes.NewReader(body[start:])).Decode(&status); err != nil {
				t.Errorf("the pod's status: %v", err)
			}
			k.statuses <- status
		}
		w.Header().Set("Content-Type", "application/json")
		if objects[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(objects[r.URL.Path])
	}))
	t.Cleanup(server.Close)

	k.address, k.kubeconfig = server.Listener.Addr().String(), filepath.Join(k.account, "kubeconfig")
	writeFile(t, filepath.Join(k.account, "token"), []byte("any"))
	writeFile(t, filepath.Join(k.account, "ca.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	writeFile(t, k.kubeconfig, fmt.Appendf(nil, `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": "ca.crt"}}]}`, server.URL))
	return k
}

func listOf(apiVersion, kind string, items ...[]byte) []byte {
	return fmt.Appendf(nil, `{"apiVersion": %q, "kind": "%sList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`,
		apiVersion, kind, bytes.Join(items, []byte(",")))
}

// assertStatus checks the one status that Multus has set since the last look.
func (k *kubernetes) assertStatus(t *testing.T, s *testbed.Sandbox, names ...string) {
	t.Helper()
	if len(k.statuses) != 1 {
		t.Fatalf("Multus set the pod's status %d times", len(k.statuses))
	}
	var want []networkStatus
	for i, name := range names {
		want = append(want, networkStatus{name, s.Pod.Interfaces[i].MAC, []string{s.IPs()[i].String()}, i == 0})
	}
	testbed.AssertSame(t, "network-status", want, <-k.statuses)
}

package main

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func podJSON(name, spec string) string {
	return fmt.Sprintf(`{"metadata": {"namespace": "demo", "name": %q, "uid": %q}, "spec": {%s}}`, name, uuid.NewMD5(uuid.Nil, []byte(name)), spec)
}

func TestServeFollowsKubernetes(t *testing.T) {
	const scheduled = `"nodeName": "node1"`
	events := make(chan string, 2)
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == attachmentsPath:
			fmt.Fprint(w, `{"items": [{"metadata": {"namespace": "demo", "name": "blue", "annotations": {"opencontrail.org/cidr": "10.1.0.0/24"}},
				"spec": {"config": "{\"type\": \"contrail-k8s-cni\"}"}}]}`)
		case r.FormValue("resourceVersion") != "7":
			fmt.Fprintf(w, `{"metadata": {"resourceVersion": "7"}, "items": [%s, %s, %s]}`,
				podJSON("host", scheduled+`, "hostNetwork": true`), podJSON("pending", ""), podJSON("web", scheduled))
		default:
			for r.Context().Err() == nil {
				select {
				case event := <-events:
					fmt.Fprintln(w, event)
					w.(http.Flusher).Flush()
				case <-r.Context().Done():
				}
			}
		}
	}))
	defer api.Close()

	dir := t.TempDir()
	kube := kubeWatcher{URL: api.URL, CAFile: filepath.Join(dir, "ca"), TokenFile: filepath.Join(dir, "token")}
	testbed.Must(t, os.WriteFile(kube.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}), 0o600))
	testbed.Must(t, os.WriteFile(kube.TokenFile, []byte("secret\n"), 0o600))
	serve := serveCmd{Agent: "127.0.0.1:0", API: []string{"127.0.0.1:0"}, PortsDir: dir, NoDatapath: true, Kube: kube}
	socket := control(filepath.Join(dir, "s"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- serve.Run(ctx, socket) }()
	defer func() {
		cancel()
		testbed.Must(t, <-done)
	}()

	expect := func(want string) {
		testbed.Eventually(t, "the pods are: "+want, func() bool {
			var pods []contrailsim.Pod
			err := socket.call(ctx, http.MethodGet, "/pods", nil, &pods)
			var names []string
			for _, pod := range pods {
				names = append(names, pod.Name+strings.Repeat("+", len(pod.Interfaces)-1))
			}
			return err == nil && strings.Join(names, " ") == want
		})
	}
	expect("web")
	onBlue := strings.Replace(podJSON("new", scheduled), `"name"`, `"annotations": {"k8s.v1.cni.cncf.io/networks": "blue"}, "name"`, 1)
	events <- `{"type": "MODIFIED", "object": ` + onBlue + `}`
	events <- `{"type": "DELETED", "object": ` + podJSON("web", scheduled) + `}`
	expect("new+")
	events <- `{"type": "ERROR", "object": {"code": 410}}`
	expect("web")
}

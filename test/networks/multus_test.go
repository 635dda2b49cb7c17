package networks_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// envMultus hands the binary to the copies of this process that run in
// namespaces, where Go could not download anything.
const envMultus = "NETWORKS_TEST_MULTUS"

// buildMultus builds from a module of its own, which keeps client-go out of ours.
func buildMultus(t *testing.T, checkout string) string {
	t.Helper()
	if path := os.Getenv(envMultus); path != "" {
		return path
	}
	path := filepath.Join(checkout, ".cache", "multus")
	build := exec.Command("go", "build", "-C", "multus", "-ldflags=-s -w", "-o", path, "tool")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build Multus: %v\n%s", err, out)
	}
	testbed.Must(t, os.Setenv(envMultus, path))
	return path
}

// documentedAttachment is the NetworkAttachmentDefinition "blue" of the manual, as JSON.
func documentedAttachment(t *testing.T, checkout string) []byte {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(checkout, "docs", "networks.md"))
	testbed.Must(t, err)
	block := regexp.MustCompile("```yaml\n([^`]*kind: NetworkAttachmentDefinition[^`]*)```").FindSubmatch(page)
	if block == nil {
		t.Fatal("docs/networks.md shows no NetworkAttachmentDefinition")
	}
	definition, err := yaml.YAMLToJSON(block[1])
	testbed.Must(t, err)
	return definition
}

// networkStatus is one entry of the annotation that Multus makes from our results.
type networkStatus struct {
	Interface, MAC string
	IPs            []string
	Default        bool
}

// serveKubernetes serves one pod and one definition. It returns a kubeconfig's
// path, and passes on each status that Multus gives the pod.
func serveKubernetes(t *testing.T, pod contrailsim.Pod, networks string, blue []byte) (string, <-chan []networkStatus) {
	t.Helper()
	statuses := make(chan []networkStatus, 16)
	podPath := "/api/v1/namespaces/demo/pods/" + pod.Name
	podJSON := fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "demo", "name": %q, "uid": %q,
		"annotations": {"k8s.v1.cni.cncf.io/networks": %q}}}`, pod.Name, pod.UID, networks)
	objects := map[string][]byte{
		podPath: podJSON, podPath + "/status": podJSON,
		"/apis/k8s.cni.cncf.io/v1/namespaces/demo/network-attachment-definitions/blue": blue,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The pod comes as protobuf, in which the annotation's JSON is plain to see.
		body, _ := io.ReadAll(r.Body)
		if start := bytes.Index(body, []byte("[{")); r.Method == http.MethodPut && start >= 0 {
			var status []networkStatus
			if err := json.NewDecoder(bytes.NewReader(body[start:])).Decode(&status); err != nil {
				t.Errorf("the pod's status: %v", err)
			}
			statuses <- status
		}
		w.Header().Set("Content-Type", "application/json")
		if objects[r.URL.Path] == nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(objects[r.URL.Path])
	}))
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	testbed.Must(t, os.WriteFile(path, fmt.Appendf(nil, `{"current-context": "c",
		"contexts": [{"name": "c", "context": {"cluster": "c"}}], "clusters": [{"name": "c", "cluster": {"server": %q}}]}`, server.URL), 0o600))
	return path, statuses
}

func TestRealMultusDelegatesToUs(t *testing.T) {
	t.Parallel()
	checkout, err := testbed.Checkout()
	testbed.Must(t, err)
	binary, blue := buildMultus(t, checkout), documentedAttachment(t, checkout)

	testbed.EachRelease(t, testbed.Options{Sim: threeNetworks}, func(t *testing.T, node *testbed.Node) {
		// The site's own file on the older release, and the newest CNI version on the other.
		defaultNetwork := node.Config
		if node.Sim.Release == contrailsim.R51 {
			defaultNetwork = testbed.FlatConfig.Set("type", "opencontrail")
		}
		old := addPod(t, node, backwards("pods", "blue", "blue"))
		kubeconfig, statuses := serveKubernetes(t, old.Pod, "blue,blue@storage", blue)
		multus := func(verb string, s *testbed.Sandbox) *testbed.Call {
			c := node.Call(verb, s)
			c.Binary = binary
			c.Config = fmt.Appendf(nil, `{"cniVersion": "1.0.0", "name": "multus", "type": "multus", "kubeconfig": %q, "delegates": [%s]}`,
				kubeconfig, defaultNetwork)
			return c
		}

		fresh, names := node.MustSandbox(t, old.Pod), []string{"eth0", "net1", "storage"}
		var want []networkStatus
		for i, name := range names {
			want = append(want, networkStatus{name, old.Pod.Interfaces[i].MAC, []string{old.IPs()[i].String()}, i == 0})
		}
		for _, s := range []*testbed.Sandbox{old, fresh} {
			added := must(t, multus("ADD", s))
			testbed.AssertSame(t, "the pod's links", planned(s, names...), kernelLinks(t, s))
			testbed.AssertSame(t, "the pod's routes", defaultRoute(s), kernelRoutes(t, s))
			testbed.AssertSame(t, "reported links", planned(s, "eth0"), reportedLinks(s, added))
			if len(statuses) != 1 {
				t.Fatalf("Multus set the pod's status %d times", len(statuses))
			}
			testbed.AssertSame(t, "network-status", want, <-statuses)
		}
		must(t, multus("DEL", old))
		fresh.AssertReaches(t, fresh.Gateways()...)
		if node.Sim.Release == contrailsim.R2008 {
			must(t, multus("CHECK", fresh))
		}
		must(t, multus("DEL", fresh))
		node.AssertClean(t)
	}, contrailsim.R51, contrailsim.R2008)
}

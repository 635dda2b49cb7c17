package integration

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func unpackBundle(t *testing.T, bundle io.Reader) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(bundle)
	testbed.Must(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		testbed.Must(t, err)
		data, err := io.ReadAll(archive)
		testbed.Must(t, err)
		files[strings.TrimPrefix(header.Name, "opencontrail/")] = string(data)
	}
}

func TestBundleHasTheNodeAndNoSecret(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: withKeystone}, func(node *testbed.Node) {
		logIn(t, node, keystonePassword)
		web := attach(t, node, "web")
		cached, err := filepath.Glob(testbed.StateDir + "/token-*")
		testbed.Must(t, err)
		token, err := os.ReadFile(cached[0])
		testbed.Must(t, err)
		secrets := []string{keystonePassword, string(token), "calico-token", "in-a-url", "mistyped", "cut-short"}
		node.Configure(t, node.Config.With("apiserver.admin_password", "mistyped").With("note", keystonePassword))
		writeFile(t, testbed.ConfDir+"/90-calico.conf", `{"type": "calico", "k8s_auth_token": "calico-token", "etcd": "https://root:in-a-url@etcd"}`)
		writeFile(t, testbed.ConfDir+"/91-torn.conf", `{"Password" : "cut-short`)
		writeFile(t, testbed.LogFile, strings.Repeat("old line\n", 200_000)+node.Log()+"somebody logged "+string(token)+"\n")

		path := filepath.Join(t.TempDir(), "bundle.tar.gz")
		testbed.AssertSays(t, byHand(t, 0, "doctor", "--bundle", path).Stdout, path)
		file, err := os.Open(path)
		testbed.Must(t, err)
		defer file.Close()
		files := unpackBundle(t, file)
		link, err := web.HostLink("eth0")
		testbed.Must(t, err)
		for name, says := range map[string]string{
			"findings.json": `"config API"`, "ports.json": "demo/web", "configs/0-11-opencontrail.conf": testbed.APIAddress,
			"configs/1-90-calico.conf": "calico", "records/" + attachmentKey(web): web.VMI(), "port-files/" + web.VMI(): "cni-owner",
			"links.txt": link.Attrs().Name, "versions.txt": "Linux", "opencontrail.log": "msg=done",
		} {
			testbed.AssertSays(t, files[name], says)
		}
		if size := len(files["opencontrail.log"]); size > 1<<20 {
			t.Errorf("the log's tail has %d bytes", size)
		}
		for _, secret := range secrets {
			if strings.Contains(fmt.Sprint(files), secret) {
				t.Errorf("the bundle holds %q", secret)
			}
		}
	})
}

func TestBundleIsWrittenOnANodeThatIsBroken(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("mtu", "jumbo"))
		out := byHand(t, 1, "doctor", "--bundle", "-")
		testbed.AssertSays(t, out.Stderr, "FAIL")
		testbed.AssertSays(t, unpackBundle(t, strings.NewReader(out.Stdout))["findings.json"], "jumbo")
		testbed.AssertSays(t, byHand(t, 1, "doctor", "--bundle", "/nowhere/b.tar.gz").Stderr, "/nowhere")
	})
}

func TestBundleReplacesNothingButAFile(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		testbed.Must(t, os.Symlink("/proc/self/fd/1", "/run/stdout"))
		testbed.AssertSays(t, byHand(t, 1, "doctor", "--bundle", "/run/stdout").Stderr, "not a regular file", "- for stdout")
		_, err := os.Readlink("/run/stdout")
		testbed.Must(t, err)
	})
}

package diagnose_test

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

func unpack(t *testing.T, bundle io.Reader) map[string]string {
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
	t.Parallel()
	testbed.Run(t, testbed.Options{Sim: secured}, func(node *testbed.Node) {
		logIn(t, node, password)
		web := attach(t, node, "web")
		cached, err := filepath.Glob(testbed.StateDir + "/token-*")
		testbed.Must(t, err)
		token, err := os.ReadFile(cached[0])
		testbed.Must(t, err)
		secrets := []string{password, string(token), "calico-token", "in-a-url", "mistyped", "cut-short"}
		node.Configure(t, node.Config.With("apiserver.admin_password", "mistyped").With("note", password))
		write(t, testbed.ConfDir+"/90-calico.conf", `{"type": "calico", "k8s_auth_token": "calico-token", "etcd": "https://root:in-a-url@etcd"}`)
		write(t, testbed.ConfDir+"/91-torn.conf", `{"Password" : "cut-short`)
		write(t, testbed.LogFile, strings.Repeat("old line\n", 200_000)+node.Log()+"somebody logged "+string(token)+"\n")

		path := filepath.Join(t.TempDir(), "bundle.tar.gz")
		assertSays(t, run(t, 0, "doctor", "--bundle", path).stdout, path)
		file, err := os.Open(path)
		testbed.Must(t, err)
		defer file.Close()
		files := unpack(t, file)
		link, err := web.HostLink("eth0")
		testbed.Must(t, err)
		for name, says := range map[string]string{
			"findings.json": `"config API"`, "ports.json": "demo/web", "configs/0-11-opencontrail.conf": testbed.APIAddress,
			"configs/1-90-calico.conf": "calico", "records/" + key(web): vmi(web), "port-files/" + vmi(web): "cni-owner",
			"links.txt": link.Attrs().Name, "versions.txt": "Linux", "opencontrail.log": "msg=done",
		} {
			assertSays(t, files[name], says)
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
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("mtu", "jumbo"))
		out := run(t, 1, "doctor", "--bundle", "-")
		assertSays(t, out.stderr, "FAIL")
		assertSays(t, unpack(t, strings.NewReader(out.stdout))["findings.json"], "jumbo")
		assertSays(t, run(t, 1, "doctor", "--bundle", "/nowhere/b.tar.gz").stderr, "/nowhere")
	})
}

func TestBundleReplacesNothingButAFile(t *testing.T) {
	t.Parallel()
	testbed.Run(t, testbed.Options{}, func(*testbed.Node) {
		testbed.Must(t, os.Symlink("/proc/self/fd/1", "/run/stdout"))
		assertSays(t, run(t, 1, "doctor", "--bundle", "/run/stdout").stderr, "not a regular file", "- for stdout")
		_, err := os.Readlink("/run/stdout")
		testbed.Must(t, err)
	})
}

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func afterEachRelease(t *testing.T, opts testbed.Options, body func(t *testing.T, node *testbed.Node, commit string)) {
	t.Helper()
	t.Parallel()
	for _, commit := range releasedCommits {
		t.Run(commit, func(t *testing.T) {
			t.Parallel()
			buildReleases(t)
			testbed.Run(t, opts, func(node *testbed.Node) {
				installRelease(t, node, commit)
				body(t, node, commit)
			})
		})
	}
}

// The releases let a definition choose its folders and its log.
func TestPodOfADefinitionThatIsNowRefusedCanBeCheckedAndRemoved(t *testing.T) {
	afterEachRelease(t, upgradeOptions, func(t *testing.T, node *testbed.Node, _ string) {
		dir := t.TempDir()
		node.Config = node.Config.Set("log", nil).With("state-dir", dir).With("log-file", dir+"/log")
		running, gone := upgradeKind{}.attachReleased(t, node, "running"), upgradeKind{}.attachReleased(t, node, "gone")
		stop := running.KeepPinging(t, running.gateways()...)
		upgrade(t, node)

		_, err := node.Add(node.MustPod(t, "next"))
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `"state-dir"`, "belongs to the node")
		node.Config = node.Config.With("vrouter.port", 9) // as Multus sends it, if it has lost its cache and the author has edited it
		running.check(t)
		testbed.Must(t, gone.Destroy())
		gone.del(t)
		stop()
		running.del(t)
		node.AssertClean(t)
		records, err := filepath.Glob(dir + "/attachments/*")
		testbed.Must(t, err)
		testbed.AssertSame(t, "records", nil, records)
	})
}

// The releases gave a standalone port no group, and spoke TLS only when told to.
func TestUnfilteredContainerOfAPlainServerKeepsWhatItHas(t *testing.T) {
	opts := upgradeOptions
	opts.Sim.Keystone = &contrailsim.Credentials{User: "cni", Password: "secret", Project: "demo"}
	afterEachRelease(t, opts, func(t *testing.T, node *testbed.Node, commit string) {
		credentials := filepath.Join(t.TempDir(), "credentials.json")
		login := fmt.Appendf(nil, `{"auth-url": "%s/v3", "username": "cni", "password": "secret", "project": "demo"}`, node.Sim.Keystone.URL())
		testbed.Must(t, os.WriteFile(credentials, login, 0o600))
		node.Config = node.Config.With("network", blue).With("apiserver.credentials-file", credentials)
		web := upgradeKind{standalone: true}.attachReleased(t, node, "web")
		objects := node.Sim.Objects()
		stop := web.KeepPinging(t, web.gateways()...)
		upgrade(t, node)

		web.check(t)
		byHandWithConfig(t, node, "repair")
		testbed.AssertSame(t, "Contrail's objects", objects, node.Sim.Objects())
		stop()
		web.del(t)
		if commit == releasedCommits[0] {
			// Its record does not say that TLS was off, so the delete waits for the changelog's upgrade step.
			node.Config = node.Config.With("apiserver.tls", false)
			byHandWithConfig(t, node, "gc")
		}
		node.AssertClean(t)
	})
}

package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// assertInstallRefused also checks that the node's config is as it was.
func assertInstallRefused(t *testing.T, node *testbed.Node, why string, flags ...string) {
	t.Helper()
	out, err := node.Install(flags...)
	if err == nil || !strings.Contains(out, "nothing is changed") || !strings.Contains(out, why) {
		t.Fatalf("install %q: %v; want a refusal that says %q in:\n%s", flags, err, why, out)
	}
	config, err := os.ReadFile(testbed.ConfDir + "/11-opencontrail.conf")
	testbed.Must(t, err)
	testbed.AssertSame(t, "the node's config", string(node.Installed), string(config))
}

func TestInstallKeepsTheAgentThatAnswers(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		_, err := node.Install()
		testbed.Must(t, err)
		assertInstallRefused(t, node, "127.0.0.1:9099", "--vrouter-port=9099")
		assertInstallRefused(t, node, "127.0.0.1:9099", "--vrouter-port=9099", "--conf-name=05-first.conf")

		// A DaemonSet refuses them even while the present servers fail too.
		node.Sim.Agent.Stop()
		assertInstallRefused(t, node, "127.0.0.1:9099", "--vrouter-port=9099", "--node-view=/")
		_, err = node.Install("--vrouter-port=9099")
		testbed.Must(t, err)
	})
}

func TestInstallKeepsTheCredentialsThatWork(t *testing.T) {
	t.Parallel()
	sim := contrailsim.Options{Networks: standaloneNetworks, TLS: true, Keystone: &contrailsim.Credentials{User: "cni", Password: password, Project: "demo"}}
	testbed.Run(t, testbed.Options{Sim: sim, NoInstall: true}, func(node *testbed.Node) {
		putCredentials := func(password string) []byte {
			data, err := json.Marshal(map[string]string{"auth-url": node.Sim.Keystone.URL() + "/v3", "username": "cni", "password": password, "project": "demo"})
			testbed.Must(t, err)
			testbed.Must(t, os.WriteFile(credentialsFile, data, 0o644))
			return data
		}
		working := putCredentials(password)
		testbed.Must(t, os.WriteFile(caFile, node.Sim.CA, 0o644))
		flags := []string{"--network", blue, "--credentials-from", credentialsFile, "--ca-from", caFile}
		_, err := node.Install(flags...)
		testbed.Must(t, err)

		assertInstallRefused(t, node, "bleu", append(flags, "--network", "default-domain:demo:bleu")...)
		putCredentials("mistyped")
		assertInstallRefused(t, node, "401", flags...)
		assertInstallRefused(t, node, "401", append(flags, "--replace-official")...)
		copied, err := os.ReadFile(testbed.ConfDir + "/opencontrail.d/credentials.json")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the node's credentials", string(working), string(copied))

		// Other credentials that work are taken.
		testbed.Must(t, os.WriteFile(credentialsFile, append(working, '\n'), 0o644))
		_, err = node.Install(flags...)
		testbed.Must(t, err)
		testbed.Must(t, exec.Command(testbed.Installer, append([]string{"verify", "--apiserver", testbed.APIAddress}, flags...)...).Run())
	})
}

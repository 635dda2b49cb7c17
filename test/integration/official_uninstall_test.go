package integration

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func refusesToUninstall(t *testing.T, why string, flags ...string) {
	t.Helper()
	out, err := exec.Command(testbed.Installer, append([]string{"uninstall"}, flags...)...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), why) || strings.Count(string(out), "pods are attached") != 1 {
		t.Fatalf("uninstall gave %v; want it to count the pod once, as %q:\n%s", err, why, out)
	}
}

// A config that root hands to a runtime can name folders that no file on the node does.
func TestUninstallSeesAContainerWithFoldersOfItsOwn(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{NoInstall: true}, func(t *testing.T, node *testbed.Node) {
		const blue, green = "--conf-name=20-blue.conf", "--conf-name=21-green.conf"
		output(t, testbed.Installer, "install", blue, "--name=blue")
		output(t, testbed.Installer, "install", green, "--name=green")
		stateDir := "/run/blue/state"
		node.Config = testbed.NestedConfig.Set("name", "blue").With("network", podNetwork).
			With("state-dir", stateDir).With("dir", "/run/blue/ports")
		pod := newContainer(t, node)
		mustRun(t, node.Call("ADD", pod))

		refusesToUninstall(t, "1 in "+stateDir, blue)
		testbed.Must(t, os.Rename(stateDir, stateDir+".unmounted"))
		refusesToUninstall(t, "1 by a host link", blue)
		output(t, testbed.Installer, "uninstall", green)
		refusesToUninstall(t, "1 by a host link", blue)

		testbed.Must(t, os.Rename(stateDir+".unmounted", stateDir))
		mustRun(t, node.Call("DEL", pod))
		output(t, testbed.Installer, "uninstall", blue)
	}, contrailsim.R2008)
}

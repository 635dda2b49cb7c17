package migration_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	officialPath = testbed.BinDir + "/contrail-k8s-cni"
	// standIn plays the official binary, which the installer only has to keep.
	standIn    = testbed.BuildDir + "/loopback"
	metaPlugin = "./test/networks/genie"
)

var (
	// layouts has a release for each way of filing a port under ports/vm.
	layouts       = []contrailsim.Release{contrailsim.R41, contrailsim.R51, contrailsim.R2008}
	multiNetworks = layouts[1:]
)

// site is a node that has the official plugin and its config.
type site struct{ *testbed.Node }

func onSites(t *testing.T, releases []contrailsim.Release, body func(*testing.T, site)) {
	t.Helper()
	t.Parallel()
	options := testbed.Options{NoInstall: true, Tools: []string{metaPlugin}, Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: "pods", Subnets: contrailsim.Subnets("10.32.0.0/12")},
		{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
		{Name: "dual", Subnets: contrailsim.Subnets("10.2.0.0/24", "fd02::/64"), DualStackPods: true},
	}}}
	testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
		writeFile(t, officialPath, readFile(t, standIn))
		testbed.Must(t, errors.Join(os.Chmod(officialPath, 0o755), node.WriteConfig("10-contrail.conf", testbed.FlatConfig)))
		node.Config = testbed.FlatConfig
		body(t, site{node})
	}, releases...)
}

func (site) replace(t *testing.T) {
	t.Helper()
	mustRun(t, testbed.Installer, "install", "--replace-official")
}

// call goes to the official plugin's name, as the site's config has it.
func (s site) call(verb string, sandbox *testbed.Sandbox) *testbed.Call {
	call := s.Call(verb, sandbox)
	call.Binary = officialPath
	if verb != "ADD" && verb != "DEL" {
		call.Config = call.Config.Version("1.1.0")
	}
	return call
}

// delegated is a meta-plugin's call for one attachment.
func (s site) delegated(verb string, sandbox *testbed.Sandbox, network, ifName string) *testbed.Call {
	call := s.call(verb, sandbox)
	call.Binary, call.IfName, call.Config = s.Tool(metaPlugin), ifName, call.Config.Set("name", network)
	return call
}

func (s site) check(pod *oldPod) error {
	_, err := s.call("CHECK", pod.Sandbox).After(pod.results[0]).Run()
	return err
}

// assertClean also minds empty folders, since the official plugin has one for each pod.
func (s site) assertClean(t *testing.T) {
	t.Helper()
	s.AssertClean(t)
	if entries, err := os.ReadDir(vmDir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v (%v)", vmDir, entries, err)
	}
}

func must(t *testing.T, call *testbed.Call) {
	t.Helper()
	if _, err := call.Run(); err != nil {
		t.Fatalf("%s %s: %v", call.Verb, call.IfName, err)
	}
}

func mustRun(t *testing.T, program string, args ...string) []byte {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return out
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testbed.Must(t, err)
	return data
}

// filesUnder maps each file's path to its content.
func filesUnder(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testbed.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path] = string(readFile(t, path))
		}
		return err
	}))
	return files
}

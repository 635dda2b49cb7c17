package integration

import (
	"errors"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	officialPath = testbed.BinDir + "/contrail-k8s-cni"
	// officialStandIn plays the official binary, which the installer only has to keep.
	officialStandIn = testbed.BuildDir + "/loopback"
)

// officialSite is a node that has the official plugin and its config.
type officialSite struct{ *testbed.Node }

func onOfficialSites(t *testing.T, releases []contrailsim.Release, body func(*testing.T, officialSite)) {
	t.Helper()
	t.Parallel()
	options := testbed.Options{NoInstall: true, Tools: []string{genie}, Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: "pods", Subnets: contrailsim.Subnets("10.32.0.0/12")},
		{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
		{Name: "dual", Subnets: contrailsim.Subnets("10.2.0.0/24", "fd02::/64"), DualStackPods: true},
	}}}
	testbed.EachRelease(t, options, func(t *testing.T, node *testbed.Node) {
		writeFile(t, officialPath, readFile(t, officialStandIn))
		testbed.Must(t, errors.Join(os.Chmod(officialPath, 0o755), node.WriteConfig("10-contrail.conf", testbed.FlatConfig)))
		node.Config = testbed.FlatConfig
		body(t, officialSite{node})
	}, releases...)
}

func (officialSite) replace(t *testing.T) {
	t.Helper()
	output(t, testbed.Installer, "install", "--replace-official")
}

// call goes to the official plugin's name, as the site's config has it.
func (s officialSite) call(verb string, sandbox *testbed.Sandbox) *testbed.Call {
	call := s.Call(verb, sandbox)
	call.Binary = officialPath
	if verb != "ADD" && verb != "DEL" {
		call.Config = call.Config.Version("1.1.0")
	}
	return call
}

// delegated is a meta-plugin's call for one attachment.
func (s officialSite) delegated(verb string, sandbox *testbed.Sandbox, network, ifName string) *testbed.Call {
	call := s.call(verb, sandbox)
	call.Binary = s.Tool(genie)
	call.IfName = ifName
	call.Config = call.Config.Set("name", network)
	return call
}

func (s officialSite) check(pod *oldPod) error {
	_, err := s.call("CHECK", pod.Sandbox).After(pod.results[0]).Run()
	return err
}

// assertClean also minds empty folders, since the official plugin has one for each pod.
func (s officialSite) assertClean(t *testing.T) {
	t.Helper()
	s.AssertClean(t)
	if entries, err := os.ReadDir(officialVMDir); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v (%v)", officialVMDir, entries, err)
	}
}

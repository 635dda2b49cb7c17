package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	upgradePods = "default-domain:demo:pods" // IPv4 only, and the default
)

var upgradeOptions = testbed.Options{
	NoInstall: true,
	Tools:     []string{genie},
	Sim: contrailsim.Options{Networks: []contrailsim.Network{
		{Name: upgradePods, Subnets: contrailsim.Subnets("10.32.0.0/24")},
		{Name: blue, Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64")},
	}},
}

// installReleased installs the first release, which is the furthest from today's.
func installReleased(t *testing.T, node *testbed.Node) {
	t.Helper()
	installRelease(t, node, releasedCommits[0])
}

// installRelease runs a released installer, and takes the config that it writes.
func installRelease(t *testing.T, node *testbed.Node, commit string) {
	t.Helper()
	output(t, releasedProgram(commit, "installer"), "install", "--apiserver", testbed.APIAddress)
	config, err := os.ReadFile(configFile)
	testbed.Must(t, err)
	node.Config = testbed.Config(config).Version("1.1.0")
	testbed.AssertSame(t, "the installed version", "opencontrail released\n", output(t, node.Plugin(), "--version"))
}

// upgrade runs today's installer. Calls keep the old config, as a runtime's cache does.
func upgrade(t *testing.T, node *testbed.Node) {
	t.Helper()
	config := node.Config
	_, err := node.Install()
	testbed.Must(t, err)
	node.Config = config
	testbed.AssertSame(t, "the installed version",
		output(t, builtPlugin, "--version"), output(t, node.Plugin(), "--version"))
}

// byHandWithConfig runs one of the installed plugin's commands for people, with the node's config.
func byHandWithConfig(t *testing.T, node *testbed.Node, args ...string) string {
	t.Helper()
	config := filepath.Join(t.TempDir(), "opencontrail.conf")
	testbed.Must(t, os.WriteFile(config, node.Config, 0o644))
	return output(t, node.Plugin(), append(args, "--config", config)...)
}

// afterMigration is an inventory without what only the earlier releases keep.
func afterMigration(inventory []string) []string {
	kept := slices.DeleteFunc(slices.Clone(inventory), func(item string) bool {
		return item == "file "+testbed.StateDir+"/lock" || strings.HasPrefix(item, "file "+testbed.StateDir+"/owners/")
	})
	if len(kept) == 0 {
		return nil
	}
	return kept
}

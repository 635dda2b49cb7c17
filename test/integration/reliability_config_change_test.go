package integration

import (
	"errors"
	"maps"
	"os"
	"testing"

	"github.com/containernetworking/cni/pkg/types"

	"github.com/opencontrail/cni/internal/netconf"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// invalidEdits are merge patches, each of which would make ADD fail.
var invalidEdits = []string{
	`{"contrail": {"mtu": 7}}`,
	`{"log": null, "contrail": {"log-level": "loud"}}`,
	`{"log": null, "contrail": {"log-file": "relative"}}`,
	`{"contrail": {"timeout": "-1s"}}`,
	`{"contrail": {"poll-retries": "many"}}`,
	`{"contrail": {"dir": "relative"}}`,
	`{"contrail": {"state-dir": "relative"}}`,
	`{"contrail": {"state-dir": "` + testbed.PortsDir + `"}}`,
	`{"contrail": {"network": "demo:blue"}}`,
	`{"contrail": {"vrouter": {"port": 70000}}}`,
	`{"contrail": {"vrouter": 7}}`,
	`{"contrail": {"lookup": "apiserver", "apiserver": null}}`,
	`{"contrail": {"apiserver": {"tls": true, "ca-file": "/etc/contrail/missing.pem"}, "lookup": "apiserver"}}`,
	`{"contrail": 7}`,
	`{"log": 7}`,
	`{"name": null}`,
	`{"name": "../up"}`,
	`{"name": 7}`,
	`{"type": 7}`,
	`{"cniVersion": "9.9.9"}`,
	`{"cniVersion": 7}`,
	`{"prevResult": {"ips": [null]}}`,
}

func TestDelCleansUpWhateverKeyHasBecomeInvalid(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, prepare podKind) {
		prepare(t, node)
		var configs []testbed.Config
		for _, edit := range invalidEdits {
			configs = append(configs, node.Config.Patch(edit))
		}
		for _, key := range netconf.Keys() {
			configs = append(configs, node.Config.With(key.Name, [][]int{{7}}))
		}
		for _, config := range configs {
			s, invalid := prepare(t, node), caller{node, config}
			if run(invalid.addCall(t, s)) == nil {
				t.Fatalf("ADD accepts %s", config)
			}
			caller{node, node.Config}.add(t, s)
			node.ReplaceInstalled(t, config)
			if err := run(invalid.call("DEL", s)); err != nil {
				t.Errorf("DEL with %s: %v", config, err)
			} else if left := inventory(t, node); len(left) > 0 {
				t.Errorf("DEL with %s leaves %q", config, left)
			}
			testbed.Must(t, errors.Join(node.Del(s), s.Destroy()))
		}
	})
}

func TestDelHeedsTheValidKeysBesideAnInvalidOne(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("state-dir", otherStateDir).With("dir", otherPortsDir))
		// One key that is read before the folders, and one after them.
		for _, key := range []string{"vrouter.port", "mtu"} {
			testbed.Must(t, run(with(bareDel(node, attach(t, node, key)), key, "many")))
			assertAllFoldersClean(t, node)
		}
	})
}

func TestDelFailsOnStdinThatIsNoObject(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := attach(t, node, "web")
		for _, stdin := range []string{"", "[]", "7", `{"name": "opencontrail"`} {
			testbed.AssertCNIError(t, run(caller{node, testbed.Config(stdin)}.call("DEL", s)), types.ErrDecodingFailure)
		}
		assertOnly(t, node, s)
	})
}

// delForm prepares a DEL with more or less of what the ADD had.
type delForm func(*testing.T, *testbed.Node, *testbed.Sandbox) *testbed.Call

var delForms = map[string]delForm{
	"with its namespace": func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call { return node.Call("DEL", s) },
	"bare":               func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call { return bareDel(node, s) },
	"namespace destroyed": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call {
		testbed.Must(t, s.Destroy())
		return node.Call("DEL", s)
	},
}

func podKindsAndTwoInterfaces() map[string]podKind {
	kinds := maps.Clone(podKinds)
	kinds["two interfaces"] = func(t *testing.T, node *testbed.Node) *testbed.Sandbox {
		if len(node.Sim.Pods()) > 0 {
			return podKinds["managed"](t, node) // only the first pod has two
		}
		_, err := node.Sim.AddNetwork(contrailsim.Network{Name: "side", Subnets: contrailsim.Subnets("10.99.0.0/24")})
		testbed.Must(t, err)
		return node.MustPod(t, "web", "", "side")
	}
	return kinds
}

func TestDelUnderAnotherNameLeavesTheLinkToGC(t *testing.T) {
	eachCase(t, crossed(podKindsAndTwoInterfaces(), delForms), func(t *testing.T, node *testbed.Node, c rowPair[podKind, delForm]) {
		s, bystander := c.first(t, node), c.first(t, node)
		node.MustAdd(t, s)
		node.MustAdd(t, bystander)
		node.Configure(t, node.Config.Set("name", "renamed"))
		del := c.second(t, node, s)
		before := inventory(t, node)
		testbed.Must(t, run(del))
		assertInventory(t, node, before)

		testbed.Must(t, s.Destroy())
		housekeep(t, node)
		assertOnly(t, node, bystander)
	})
}

func TestLateDelUnderAnotherNameSparesARestartedContainer(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, kind podKind) {
		old := kind(t, node)
		node.MustAdd(t, old)
		late := node.Call("DEL", old)
		testbed.Must(t, node.Del(old))
		node.Configure(t, node.Config.Set("name", "renamed"))
		restarted := node.MustSandbox(t, old.Pod)
		restarted.ContainerID = old.ContainerID
		node.MustAdd(t, restarted)
		testbed.Must(t, run(late))
		assertConnected(t, node, restarted)
	})
}

// The later ADD fills the state folder again, so nothing there shows that it was ever wiped.
func TestDelFindsItsLinkAfterTheStateFolderIsWiped(t *testing.T) {
	eachCase(t, podKindsAndTwoInterfaces(), func(t *testing.T, node *testbed.Node, kind podKind) {
		s, later := kind(t, node), kind(t, node)
		node.MustAdd(t, s)
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		node.MustAdd(t, later)
		testbed.Must(t, node.Del(s))
		assertOnly(t, node, later)
	})
}

func TestPortThatHasLostItsRecordIsClearedOnceItsSandboxIsGone(t *testing.T) {
	eachCase(t, crossed(podKindsAndTwoInterfaces(), delForms), func(t *testing.T, node *testbed.Node, c rowPair[podKind, delForm]) {
		s, bystander := c.first(t, node), c.first(t, node)
		node.MustAdd(t, s)
		node.MustAdd(t, bystander)
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		testbed.Must(t, errors.Join(run(c.second(t, node, s)), s.Destroy()))
		housekeep(t, node)
		testbed.AssertSame(t, "the agent's ports", 1, len(node.Sim.Agent.Ports()))
		assertConnected(t, node, bystander)
		testbed.Must(t, node.Del(bystander))
		node.AssertClean(t)
	})
}

func TestStandaloneDelNeedsNoneOfTheNodesFiles(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		s := podKinds["standalone"](t, node)
		node.MustAdd(t, s)
		testbed.Must(t, errors.Join(os.RemoveAll(testbed.StateDir), os.RemoveAll(testbed.PortsDir), node.Reboot()))
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

// The refusal comes before the plugin has looked at the pod, or at anything else.
func TestDelAfterAnAddWithABadConfigSparesAnotherNetworksLink(t *testing.T) {
	eachCase(t, podKinds, func(t *testing.T, node *testbed.Node, kind podKind) {
		s := kind(t, node)
		node.MustAdd(t, s)
		other := caller{node, node.Config.Set("name", "other").With("mtu", 7)}
		testbed.AssertCNIError(t, run(other.call("ADD", s)), testbed.CodeBadConfig, "mtu")
		testbed.Must(t, run(other.call("DEL", s)))
		assertOnly(t, node, s)
	})
}

// A runtime follows the refused ADD of a second eth0 with a DEL.
func TestDelForAnotherStandaloneNetworkSparesTheAttachment(t *testing.T) {
	eachCase(t, map[string]bool{"with its record": false, "with the state folder wiped": true}, func(t *testing.T, node *testbed.Node, wiped bool) {
		const red = "default-domain:default-project:red"
		_, err := node.Sim.AddNetwork(contrailsim.Network{Name: red, Subnets: contrailsim.Subnets("10.99.0.0/24")})
		testbed.Must(t, err)
		s := podKinds["standalone"](t, node)
		node.MustAdd(t, s)
		if wiped {
			testbed.Must(t, os.RemoveAll(testbed.StateDir))
		}
		before := inventory(t, node)
		node.Configure(t, node.Config.Set("name", "red").With("network", red))
		testbed.AssertCNIError(t, run(node.Call("ADD", s)), testbed.CodeBadEnvironment)
		testbed.Must(t, errors.Join(node.Del(s), run(bareDel(node, s))))
		assertInventory(t, node, before)
		assertConnected(t, node, s)
	})
}

func TestDelAfterARefusedAddUnderAnotherNameSparesThePod(t *testing.T) {
	eachCase(t, map[string]string{"one state folder": testbed.StateDir, "two": "/var/lib/other"}, func(t *testing.T, node *testbed.Node, stateDir string) {
		s := node.MustPod(t, "web")
		node.MustAdd(t, s)
		node.Configure(t, node.Config.Set("name", "second").With("state-dir", stateDir))
		testbed.AssertCNIError(t, run(node.Call("ADD", s)), testbed.CodeBadEnvironment, "CNI_IFNAME", "already has")
		testbed.Must(t, errors.Join(node.Del(s), run(bareDel(node, s))))
		s.AssertReaches(t, s.Gateways()...)
	})
}

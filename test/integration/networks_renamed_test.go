package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// thinMultus is the real Multus, with its config in the node's folder.
type thinMultus struct {
	node   *testbed.Node
	binary string
	config testbed.Config
}

// onMultusNode runs body with a Multus that is yet to be configured.
func onMultusNode(t *testing.T, options testbed.Options, body func(*testbed.Node, *thinMultus)) {
	t.Helper()
	binary := filepath.Join(callers(t), "multus")
	onNodeWith(t, options, func(node *testbed.Node) {
		installMultus(t)
		body(node, &thinMultus{node: node, binary: binary})
	})
}

// configure names the default network, with the key "delegates" or "clusterNetwork".
func (m *thinMultus) configure(t *testing.T, k *kubernetes, key string, value any) {
	t.Helper()
	m.config = testbed.Config(`{"cniVersion": "1.0.0", "name": "multus", "type": "multus"}`).
		Set("kubeconfig", k.kubeconfig).Set("confDir", testbed.ConfDir).Set(key, value)
	writeFile(t, multusFile, m.config)
}

func (m *thinMultus) call(verb string, s *testbed.Sandbox) *testbed.Call {
	c := m.node.Call(verb, s)
	c.Binary, c.Config = m.binary, m.config
	return c
}

func inline(config testbed.Config) []json.RawMessage { return []json.RawMessage{[]byte(config)} }

func podOnBlue(t *testing.T, node *testbed.Node, name string) *testbed.Sandbox {
	t.Helper()
	return addPod(t, node, contrailsim.Pod{Namespace: "demo", Name: name, Networks: "blue"})
}

// renameAsLinkerd turns the node's .conf into a list with the name that Linkerd's installer
// gives it, and returns the list's path. Linkerd's own entry is left out.
func renameAsLinkerd(t *testing.T, node *testbed.Node) string {
	t.Helper()
	list := testbed.Config(`{"cniVersion": "0.3.0", "name": "k8s-pod-network"}`).Set("plugins", inline(node.Installed.Set("cniVersion", nil)))
	writeFile(t, configFile+"list", list)
	testbed.Must(t, os.Remove(configFile))
	return configFile + "list"
}

func TestNodesConfigIsTheDefaultNetworkUnderMultusWhateverItsName(t *testing.T) {
	t.Parallel()
	named := func(t *testing.T, node *testbed.Node, name string) testbed.Config {
		_, err := node.Install("--name", name, "--cni-version", "1.0.0")
		testbed.Must(t, err)
		return node.Installed
	}
	for name, rename := range map[string]func(*testing.T, *testbed.Node) (key string, value any){
		"an inline delegate": func(t *testing.T, node *testbed.Node) (string, any) {
			return "delegates", inline(named(t, node, "site-pods"))
		},
		"by path": func(t *testing.T, node *testbed.Node) (string, any) {
			named(t, node, "site-pods")
			return "clusterNetwork", configFile
		},
		"by name": func(t *testing.T, node *testbed.Node) (string, any) {
			named(t, node, "site-pods")
			return "clusterNetwork", "site-pods"
		},
		"a stale copy": func(t *testing.T, node *testbed.Node) (string, any) {
			stale := named(t, node, "site-pods")
			named(t, node, "newer-pods")
			return "delegates", inline(stale)
		},
		"a bare delegate": func(*testing.T, *testbed.Node) (string, any) {
			return "delegates", inline(bareConfig.Version("1.0.0").Set("name", "site-pods"))
		},
		"named like the pod's other network": func(t *testing.T, node *testbed.Node) (string, any) {
			return "delegates", inline(named(t, node, "blue"))
		},
		"renamed by Linkerd": func(t *testing.T, node *testbed.Node) (string, any) {
			return "clusterNetwork", renameAsLinkerd(t, node)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onMultusNode(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node, multus *thinMultus) {
				blue := defineBlue(t, node)
				before, after := podOnBlue(t, node, "before"), podOnBlue(t, node, "after")
				k := serveKubernetes(t, blue, before.Pod, after.Pod)
				multus.configure(t, k, "delegates", inline(node.Installed))
				mustRun(t, multus.call("ADD", before))

				key, value := rename(t, node)
				multus.configure(t, k, key, value)
				mustRun(t, multus.call("ADD", after))
				for _, s := range []*testbed.Sandbox{before, after} {
					testbed.AssertSame(t, "the pod's links", plannedLinks(s, "eth0", "net1"), kernelLinks(t, s))
					s.AssertReaches(t, s.Gateways()...)
				}
				byHand(t, 0, "ports")
				mustRun(t, multus.call("CHECK", after))
				mustRun(t, multus.call("DEL", before))
				mustRun(t, multus.call("DEL", after))
				node.AssertClean(t)
			})
		})
	}
}

// The new name is also that of the pods' other network, so GC's list has a say in those attachments.
func TestGCThroughMultusSparesPodsFromBeforeAndAfterARename(t *testing.T) {
	onMultusNode(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node, multus *thinMultus) {
		blue := defineBlue(t, node)
		pods := map[string]*testbed.Sandbox{"site-pods": podOnBlue(t, node, "before"), "blue": podOnBlue(t, node, "after")}
		k := serveKubernetes(t, blue, pods["site-pods"].Pod, pods["blue"].Pod)
		for _, name := range []string{"site-pods", "blue"} {
			multus.configure(t, k, "delegates", inline(node.Config.Set("name", name).Chain()))
			multus.config = multus.config.Version("1.1.0")
			mustRun(t, multus.call("ADD", pods[name]))
		}
		mustRun(t, multus.call("GC", nil))
		testbed.AssertSays(t, node.Log(), "msg=done command=GC network=blue")
		for _, s := range pods {
			s.AssertReaches(t, s.Gateways()...)
			mustRun(t, multus.call("DEL", s))
		}
		node.AssertClean(t)
	})
}

func TestThickMultusTakesTheNodesConfigWhateverItsName(t *testing.T) {
	onCRIONode(t, []string{"--name", "site-pods"}, func(node *testbed.Node) {
		installMultus(t)
		blue := defineBlue(t, node)
		web := podOnBlue(t, node, "web")
		startMultusDaemon(t, node, serveKubernetes(t, blue, web.Pod), false)
		web = node.MustSandbox(t, web.Pod) // after the daemon's start
		testbed.Must(t, crio(t, "add", web))
		testbed.AssertSame(t, "the pod's links", plannedLinks(web, "eth0", "net1"), kernelLinks(t, web))
		testbed.Must(t, crio(t, "del", web))
		node.AssertClean(t)
	})
}

// The manager passes over a definition that Multus still calls us for.
func TestDefinitionThatNamesNoNetworkOfThePodNeverGetsTheDefaultOne(t *testing.T) {
	onMultusNode(t, testbed.Options{Sim: threeNetworks, Instant: true}, func(node *testbed.Node, multus *thinMultus) {
		_, err := node.Install("--name", "site-pods")
		testbed.Must(t, err)
		green := node.Installed.Set("name", "green")
		testbed.Must(t, node.WriteConfig("20-green.conf", green))
		web := node.MustPod(t, "web")
		web.Pod.Networks = "blue"

		for name, want := range map[string]string{"blue": `no interface on network "blue"`, "green": `no interface on network "green"`, "site-pods": "already has VMI"} {
			definition := definitionOfBlue(green.Set("name", name))
			multus.configure(t, serveKubernetes(t, definition, web.Pod), "clusterNetwork", configFile)
			_, err = multus.call("ADD", web).Run()
			if err == nil {
				t.Fatalf("a definition with the name %s was attached", name)
			}
			testbed.AssertSays(t, err.Error(), want)
			node.AssertClean(t)
		}

		// A pod's annotation can also have Multus use a definition for eth0.
		first := node.Call("ADD", web)
		first.Config = green.With("interfaces", "one")
		_, err = first.Run()
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, `no interface on network "green"`)
	})
}

// definitionOfBlue is the NetworkAttachmentDefinition "blue" with a config of one's choice.
func definitionOfBlue(config testbed.Config) []byte {
	return testbed.Config(`{"apiVersion": "k8s.cni.cncf.io/v1", "kind": "NetworkAttachmentDefinition", "metadata": {"name": "blue"}}`).
		Set("spec.config", config.String())
}

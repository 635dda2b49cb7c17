package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// chainedPortmap is an entry with more keys, each followed by a comma.
func chainedPortmap(keys string) string {
	return `{"type": "portmap", ` + keys + `"capabilities": {"portMappings": true}}`
}

// addByList runs the node's conflist for a new pod, as a runtime does.
func (n *hostPortNode) addByList(name string) *testbed.Sandbox {
	n.t.Helper()
	s := n.MustPod(n.t, name)
	_, err := n.LibCNI().AddNetworkList(n.t.Context(), n.Installed.List(), runtimeWith(s))
	testbed.Must(n.t, err)
	serveID(n.t, s)
	return s
}

func TestSiteThatChainsPortmap(t *testing.T) {
	t.Parallel()
	buildReleases(t)
	for name, entry := range map[string]string{
		"by the installer's flag": "",
		"by hand":                 chainedPortmap(`"snat": true, "markMasqBit": 12, `),
		"with masqAll":            chainedPortmap(`"masqAll": true, `),
		"without snat":            chainedPortmap(`"masqAll": true, "snat": false, `),
		"with another backend":    chainedPortmap(`"backend": "nftables", `),
	} {
		t.Run(name, func(t *testing.T) {
			onEachBackend(t, func(t *testing.T, n *hostPortNode) {
				// The released installer wrote no capability on our entry.
				flags := []string{"--chain", "portmap", "--cni-version", "1.0.0"}
				output(t, releasedProgram(releasedCommits[1], "installer"), append([]string{"install"}, flags...)...)
				if entry != "" {
					flags = flags[2:]
					writeFile(t, configFile+"list", n.Config.Version("1.0.0").Set("capabilities", nil).Chain(entry).String())
				}
				_, err := n.Install(flags...)
				testbed.Must(t, err)
				testbed.AssertSame(t, "the entries of the list", 2, len(testbed.Config(readFile(t, configFile+"list")).List().Plugins))
				if strings.Contains(entry, "nftables") {
					n.backend = "nftables"
				}
				setSysctl(t, "ipv6/conf/all/forwarding", "1")

				web := n.addByList("web")
				n.assertServes(web)
				assertAnswers(t, web, n.outside, "tcp", webPort6)
				n.assertRulesOnlyFor(web)
				testbed.Must(t, n.LibCNI().CheckNetworkList(t.Context(), n.Installed.List(), runtimeWith(web)))

				// The chained one's rules go too where no DEL comes.
				testbed.Must(t, web.Destroy())
				heir := n.addByList("heir")
				n.assertRulesOnlyFor(heir)
				n.assertServes(heir)
				testbed.Must(t, n.LibCNI().DelNetworkList(t.Context(), n.Installed.List(), runtimeWith(heir)))
				n.assertNothingLeft()
			}, "10.1.0.0/24", "fd00:1::/64")
		})
	}
}

func TestChainedPortmapsConditionsHold(t *testing.T) {
	onEachBackend(t, func(t *testing.T, n *hostPortNode) {
		conditions := `["-d", "198.51.100.1"]`
		if n.backend == "nftables" {
			conditions = `["ip", "daddr", "198.51.100.1"]`
		}
		n.Installed = n.Config.Chain(chainedPortmap(`"conditionsV4": ` + conditions + `, `))
		testbed.Must(t, os.Remove(configFile))
		testbed.Must(t, n.WriteConfig("10-site.conflist", n.Installed))
		n.assertServes(n.addByList("web"))
		n.assertClosed("tcp", "198.51.100.3:8080")
	})
}

func TestConfigWithoutTheCapabilityGivesNoHostPorts(t *testing.T) {
	onHostPortNode(t, "iptables", func(n *hostPortNode) {
		official := testbed.FlatConfig.With("mtu", nil)
		n.ReplaceInstalled(t, official)
		testbed.AssertSays(t, doctor(t, n.Node, 0).with("warn").of("host ports"), "the runtime ignores them", configFile)

		n.Config = testbed.Config(`{"cniVersion": "1.1.0", "name": "default", "type": "opencontrail", "capabilities": {"portMappings": true}}`)
		testbed.AssertCNIError(t, run(n.mapping("ADD", n.MustPod(t, "web"), webPorts)), testbed.CodeBadConfig, configFile+" does not declare")
		n.assertNothingLeft()

		testbed.Must(t, os.Remove(configFile))
		writeFile(t, configFile+"list", official.Chain(chainedPortmap("")).String())
		testbed.AssertSays(t, doctor(t, n.Node, 0).with("warn").of("host ports"), "only the node itself", "without masqAll")
	})
}

func TestDoctorWarnsOfCRIOsOwnHostPorts(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.Must(t, os.MkdirAll("/etc/crio", 0o755))
		writeFile(t, "/etc/crio/crio.conf", "[crio.network]\nnetwork_dir = \"/etc/cni/net.d\"\n")
		testbed.AssertSays(t, doctor(t, node, 0).with("warn").of("host ports"), "CRI-O maps them itself")
	})
}

func TestHostPortsUnderMultus(t *testing.T) {
	t.Parallel()
	binary := filepath.Join(callers(t), "multus")
	const theirs = `{"portMappings": [{"hostPort": 22, "containerPort": 80, "protocol": "tcp"}]}`
	for name, c := range map[string]struct {
		definition, annotation string
		refused                bool
	}{
		"an ordinary definition":            {`{}`, "blue", false},
		"one that declares the capability":  {`{"capabilities": {"portMappings": true}}`, "blue", false},
		"one that writes its runtimeConfig": {`{"runtimeConfig": ` + theirs + `}`, "blue", true},
		"a pod's annotation":                {`{"capabilities": {"portMappings": true}}`, `[{"name": "blue", ` + theirs[1:] + `]`, true},
	} {
		t.Run(name, func(t *testing.T) {
			onHostPortNode(t, "iptables", func(n *hostPortNode) {
				config := testbed.Config(`{"cniVersion": "0.4.0", "type": "contrail-k8s-cni"}`).Patch(c.definition)
				blue := testbed.Config(defineBlue(t, n.Node)).Set("spec.config", config.String())
				web := addPod(t, n.Node, contrailsim.Pod{Namespace: "demo", Name: "web", Networks: "blue"})
				web.Pod.Networks = c.annotation
				k := serveKubernetes(t, blue, web.Pod)
				n.Config = fmt.Appendf(nil, `{"cniVersion": "1.0.0", "name": "multus", "type": "multus", "kubeconfig": %q, "delegates": [%s]}`,
					k.kubeconfig, n.Config)
				multus := func(verb string) error {
					call := n.mapping(verb, web, webPorts)
					call.Binary = binary
					return run(call)
				}

				err := multus("ADD")
				if c.refused {
					testbed.AssertSays(t, fmt.Sprint(err), "host port 22/tcp is requested for net1")
				} else {
					testbed.Must(t, err)
					serveID(t, web)
					n.assertServes(web)
					n.assertRulesOnlyFor(web)
				}
				testbed.Must(t, multus("DEL"))
				n.assertNothingLeft()
			})
		})
	}
}

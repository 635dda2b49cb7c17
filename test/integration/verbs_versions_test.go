package integration

import (
	"cmp"
	"debug/elf"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	types100 "github.com/containernetworking/cni/pkg/types/100"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var cniVersions = []string{"0.1.0", "0.2.0", "0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0"}

// viaRuntime calls the plugin, with a verb in cnitool's spelling.
type viaRuntime func(t *testing.T, node *testbed.Node, verb string, config testbed.Config, pod *testbed.Sandbox) (*types100.Result, error)

func viaCNITool(t *testing.T, node *testbed.Node, verb string, config testbed.Config, pod *testbed.Sandbox) (*types100.Result, error) {
	testbed.Must(t, node.WriteConfig("11-opencontrail.conf", config))
	var header struct{ Name string }
	testbed.Must(t, json.Unmarshal(config, &header))
	return node.CNITool(verb, header.Name, pod)
}

func viaLibCNI(t *testing.T, node *testbed.Node, verb string, config testbed.Config, pod *testbed.Sandbox) (*types100.Result, error) {
	list := config.List()
	switch verb {
	case "check":
		return nil, node.LibCNI().CheckNetworkList(t.Context(), list, pod.Runtime())
	case "del":
		return nil, node.LibCNI().DelNetworkList(t.Context(), list, pod.Runtime())
	}
	result, err := node.LibCNI().AddNetworkList(t.Context(), list, pod.Runtime())
	if err != nil {
		return nil, err
	}
	testbed.AssertSame(t, "the result's version", cmp.Or(list.CNIVersion, "0.1.0"), result.Version())
	return types100.NewResultFromResult(result)
}

// inVersion takes "" for a config with no cniVersion.
func inVersion(config testbed.Config, version string) testbed.Config {
	if version == "" {
		return config.Set("cniVersion", nil)
	}
	return config.Version(version)
}

func TestEveryVersionConnectsPodsOnEveryRelease(t *testing.T) {
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{Tools: []string{testbed.CNITool}}, func(t *testing.T, node *testbed.Node) {
		peer := node.MustPod(t, "peer")
		node.MustAdd(t, peer)
		for name, run := range map[string]viaRuntime{"cnitool": viaCNITool, "libcni": viaLibCNI} {
			for _, version := range append([]string{""}, cniVersions...) {
				podName := name + "-" + cmp.Or(version, "none")
				t.Run(podName, func(t *testing.T) {
					pod, config := node.MustPod(t, podName), inVersion(node.Installed, version)
					result, err := run(t, node, "add", config, pod)
					testbed.Must(t, err)
					testbed.AssertSame(t, "the result's address", pod.IPs()[0].String(), result.IPs[0].Address.IP.String())
					assertAttached(t, pod)
					pod.AssertReaches(t, peer.IPs()...)
					if version >= "0.4.0" {
						_, err = run(t, node, "check", config, pod)
						testbed.Must(t, err)
					}
					for range 2 {
						_, err = run(t, node, "del", config, pod)
						testbed.Must(t, err)
					}
				})
			}
		}
		testbed.Must(t, node.Del(peer))
		node.AssertClean(t)
	})
}

// The libraries repair and convert a result, so this test reads stdout itself.
func TestResultHasTheShapeOfTheVersionAskedFor(t *testing.T) {
	t.Parallel()
	const (
		routes = `"routes": [{"dst": "0.0.0.0/0", "gw": "10.1.0.254"}]`
		ip4    = `"ip4": {"ip": "$IP/24", "gateway": "10.1.0.254", ` + routes + `}`
		ip     = `"interface": 0, "address": "$IP/24", "gateway": "10.1.0.254"`
		links  = `"interfaces": [{"name": "eth0", "mac": "$MAC", "sandbox": "$NETNS"}, {"name": "$TAP", "mac": "$HOSTMAC"}], ` + routes
		from03 = links + `, "ips": [{"version": "4", ` + ip + `}]`
		from10 = links + `, "ips": [{` + ip + `}]`
	)
	shapes := map[string]string{
		"": ip4, "0.1.0": ip4, "0.2.0": ip4, "0.3.0": from03, "0.3.1": from03, "0.4.0": from03, "1.0.0": from10,
		"1.1.0": strings.NewReplacer(`"mac"`, `"mtu": 1500, "mac"`, `"dst"`, `"mtu": 1450, "dst"`).Replace(from10),
	}
	opts := withNetworks(contrailsim.Network{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")})
	testbed.Run(t, opts, func(node *testbed.Node) {
		for version, shape := range shapes {
			pod := node.MustPod(t, "web"+version)
			call := node.Call("ADD", pod)
			call.Config = inVersion(node.Config, version)
			stdout, err := call.Command().Output()
			if err != nil {
				t.Fatalf("ADD in version %q: %v: %s", version, err, stdout)
			}
			_, hostEnd := vethEnds(t, pod)
			filled := strings.NewReplacer("$IP", pod.IPs()[0].String(), "$MAC", pod.Pod.Interfaces[0].MAC, "$NETNS", pod.Netns,
				"$TAP", hostEnd.Attrs().Name, "$HOSTMAC", hostEnd.Attrs().HardwareAddr.String()).Replace(shape)
			var want, got any
			testbed.Must(t, json.Unmarshal(
				[]byte(`{"cniVersion": "`+cmp.Or(version, "0.1.0")+`", "dns": {"nameservers": ["10.1.0.253"]}, `+filled+`}`), &want))
			testbed.Must(t, json.Unmarshal(stdout, &got))
			testbed.AssertSame(t, "the result in version "+version, want, got)
		}
	})
}

func TestVERSIONAndErrorsAnswerInTheVersionAskedFor(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		type answer struct {
			CNIVersion        string
			SupportedVersions []string
			Code              int
		}
		ask := func(verb, stdin string) (got answer) {
			call := node.Call(verb, nil)
			call.Config = testbed.Config(stdin)
			stdout, err := call.Command().Output()
			testbed.Must(t, json.Unmarshal(stdout, &got))
			testbed.AssertSame(t, verb+" exits with 0", got.Code == 0, err == nil)
			return got
		}
		for _, version := range cniVersions {
			testbed.AssertSame(t, "VERSION", answer{version, cniVersions, 0}, ask("VERSION", `{"cniVersion": "`+version+`"}`))
			testbed.AssertSame(t, "ADD with no container", answer{version, nil, 4}, ask("ADD", node.Config.Version(version).String()))
		}
		for _, stdin := range []string{"", `{}`, `{"cniVersion": "9.0.0"}`} {
			testbed.AssertSame(t, "VERSION for "+stdin, answer{"1.1.0", cniVersions, 0}, ask("VERSION", stdin))
		}
		info, err := node.LibCNI().GetVersionInfo(t.Context(), "opencontrail")
		testbed.Must(t, err)
		testbed.AssertSame(t, "the versions that libcni reads", cniVersions, info.SupportedVersions())
		testbed.AssertSame(t, "requests to Contrail", 0, len(node.Sim.Agent.Requests())+len(node.Sim.API.Requests()))
	})
}

func TestMakeBuildLeavesAStaticPluginUnder10MB(t *testing.T) {
	t.Parallel()
	checkout, err := testbed.Checkout()
	testbed.Must(t, err)
	bin := t.TempDir()
	if out, err := exec.Command("make", "-C", checkout, "build-node", "BIN="+bin, "VERSION=v7.8.9").CombinedOutput(); err != nil {
		t.Fatalf("make build-node: %v\n%s", err, out)
	}
	plugin := filepath.Join(bin, "opencontrail")
	info, err := os.Stat(plugin)
	testbed.Must(t, err)
	if info.Size() >= 10_000_000 {
		t.Errorf("the plugin has %d bytes", info.Size())
	}
	file, err := elf.Open(plugin)
	testbed.Must(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC }) {
		t.Error("the plugin is linked dynamically")
	}
	if out, err := exec.Command(plugin, "--version").Output(); err != nil || !strings.Contains(string(out), "v7.8.9") {
		t.Errorf("--version printed %q: %v", out, err)
	}
}

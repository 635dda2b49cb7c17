package integration

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The agent's port types, which tell the two Kubernetes sources apart.
const (
	fromConfigAPI = 0
	fromAgent     = 1
)

// assertPlugged checks how the agent got its only port, and that it was never
// sent a request that would harm other ports.
func assertPlugged(t *testing.T, node *testbed.Node, pod *testbed.Sandbox, portType int) {
	t.Helper()
	_, hostEnd := vethEnds(t, pod)
	ports := node.Sim.Agent.Ports()
	want := contrailsim.Port{VMI: pod.VMI(), Link: hostEnd.Attrs().Name, Route: "/port", Type: portType, Resolved: true}
	if portType == fromConfigAPI && len(ports) == 1 {
		want.DisplayName = ports[0].DisplayName // only on type 1 would it register a DNS name
	}
	testbed.AssertSame(t, "the agent's ports", []contrailsim.Port{want}, ports)
	testbed.AssertSame(t, "the config API was asked", portType == fromConfigAPI, len(node.Sim.API.Requests()) > 0)
	_, err := os.Stat(portFile(pod))
	testbed.Must(t, err)
}

func assertOnlyPortsWereWritten(t *testing.T, node *testbed.Node) {
	t.Helper()
	for _, r := range node.Sim.Agent.Requests() {
		if r.Path == "/syncports" || r.Method != "GET" && !r.Is("POST", "/port") && !r.Is("DELETE", "/port/") {
			t.Errorf("the agent was sent %s %s", r.Method, r.Path)
		}
	}
	for _, r := range node.Sim.API.Requests() {
		if r.Method != "GET" && r.Path != "/fqname-to-id" {
			t.Errorf("the config API was sent %s %s", r.Method, r.Path)
		}
	}
}

func TestShippedConfigsWorkThroughTheRightSource(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name     string
		config   testbed.Config
		releases []contrailsim.Release
		portType int
	}{
		{"nested on 3", testbed.NestedConfig, []contrailsim.Release{contrailsim.R32}, fromConfigAPI},
		{"nested", testbed.NestedConfig, laterReleases, fromAgent},
		{"flat", testbed.FlatConfig, laterReleases, fromAgent},
		{"lookup apiserver", testbed.NestedConfig.With("lookup", "apiserver"), laterReleases, fromConfigAPI},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			testbed.EachRelease(t, testbed.Options{Tools: []string{testbed.CNITool}}, func(t *testing.T, node *testbed.Node) {
				pod := node.MustPod(t, "web")
				_, err := viaCNITool(t, node, "add", tc.config, pod)
				testbed.Must(t, err)
				assertAttached(t, pod)
				assertPlugged(t, node, pod, tc.portType)

				_, err = viaCNITool(t, node, "del", tc.config, pod)
				testbed.Must(t, err)
				node.AssertClean(t)
				assertOnlyPortsWereWritten(t, node)
			}, tc.releases...)
		})
	}
}

func TestPodsReachTheirOwnNetworkOnly(t *testing.T) {
	t.Parallel()
	// One range for both, so that only Contrail can keep them apart.
	opts := withNetworks(
		contrailsim.Network{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
		contrailsim.Network{Name: "red", Subnets: []contrailsim.Subnet{{Prefix: netip.MustParsePrefix("10.1.0.0/24"), FromStart: true}}},
	)
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		web, db, other := node.MustPod(t, "web", "blue"), node.MustPod(t, "db", "blue"), node.MustPod(t, "other", "red")
		for _, pod := range []*testbed.Sandbox{web, db, other} {
			node.MustAdd(t, pod)
			assertAttached(t, pod)
		}
		web.AssertReaches(t, db.IPs()...)
		web.AssertCannotReach(t, other.IPs()...)
	})
}

func TestUnusualSubnetsGiveAWorkingDefaultRoute(t *testing.T) {
	t.Parallel()
	opts := withNetworks(
		contrailsim.Network{Name: "flat", Flat: true, Subnets: contrailsim.Subnets("10.32.0.0/12")},
		contrailsim.Network{Name: "far-gateway", Subnets: []contrailsim.Subnet{
			{Prefix: netip.MustParsePrefix("10.2.0.0/24"), Gateway: netip.MustParseAddr("10.254.0.1")},
		}},
	)
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		for _, lookup := range []string{"auto", "apiserver"} {
			for _, network := range []string{"flat", "far-gateway"} {
				t.Run(lookup+" "+network, func(t *testing.T) {
					node.Configure(t, node.Config.With("lookup", lookup))
					pod := node.MustPod(t, lookup+"-"+network, network)
					added := node.MustAdd(t, pod)
					assertAttached(t, pod)
					routes, err := pod.Netlink.RouteGet(netip.MustParseAddr("198.51.100.1").AsSlice())
					testbed.Must(t, err)
					testbed.AssertSame(t, "the next hop to the outside", pod.Gateways()[0].String(), routes[0].Gw.String())
					testbed.Must(t, node.Check(pod, added))
				})
			}
		}
	})
}

func TestADDWaitsForAManagerThatIsLate(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		planned, err := node.Sim.PlanPod(contrailsim.Pod{Namespace: "demo", Name: "web"})
		testbed.Must(t, err)
		pod := node.MustSandbox(t, planned)
		add, err := node.Call("ADD", pod).Start()
		testbed.Must(t, err)
		testbed.Eventually(t, "repeated lookups", func() bool {
			return node.Sim.Agent.Count("GET", "/vm-cfg/")+node.Sim.API.Count("POST", "/fqname-to-id") > 3
		})
		testbed.Must(t, node.Sim.PublishPod(planned.UID))
		_, err = add.Wait()
		testbed.Must(t, err)
		assertAttached(t, pod)
	})
}

func TestAMissingUIDComesFromDockerWhereTheAgentNeedsIt(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		pod := node.MustPod(t, "web")
		pod.OmitUID = true
		if slices.Contains([]contrailsim.Release{contrailsim.R41, contrailsim.R51}, node.Sim.Release) {
			_, err := node.Add(pod)
			testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, "K8S_POD_UID", testbed.DockerSocket)

			docker, err := node.ServeDocker()
			testbed.Must(t, err)
			defer docker.Close()
			stranger := node.Call("ADD", pod)
			stranger.ContainerID = "unknown-to-docker"
			_, err = stranger.Run()
			testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, "K8S_POD_UID", "404")
			node.AssertClean(t)
		}
		node.MustAdd(t, pod)
		assertAttached(t, pod)
		testbed.Must(t, node.Del(pod))
		node.AssertClean(t)
	})
}

func TestARestartedAgentGetsEveryPodBackFromThePortFiles(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		web, db, gone := node.MustPod(t, "web"), node.MustPod(t, "db"), node.MustPod(t, "gone")
		addedWeb, addedDB := node.MustAdd(t, web), node.MustAdd(t, db)
		before := node.Sim.Agent.Ports()
		node.MustAdd(t, gone)
		testbed.Must(t, node.Del(gone))

		node.RestartAgent(t)
		testbed.AssertSame(t, "the agent's ports", before, node.Sim.Agent.Ports())
		web.AssertReaches(t, db.IPs()...)
		testbed.Must(t, node.Check(web, addedWeb))
		testbed.Must(t, node.Check(db, addedDB))

		var file struct {
			ID   string `json:"id"`
			Link string `json:"system-name"`
		}
		data, err := os.ReadFile(portFile(web))
		testbed.Must(t, err)
		testbed.Must(t, json.Unmarshal(data, &file))
		testbed.AssertSame(t, "the port file", web.VMI()+" "+addedWeb.Interfaces[1].Name, file.ID+" "+file.Link)
	})
}

func TestMTUIsSetOnBothEnds(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for name, tc := range map[string]struct {
			value any
			want  int
		}{"default": {nil, 1500}, "small": {1400, 1400}, "jumbo": {"9000", 9000}, "below-ipv6": {576, 576}} {
			node.Configure(t, node.Config.With("mtu", tc.value))
			pod := node.MustPod(t, name)
			added := node.MustAdd(t, pod)
			podEnd, hostEnd := vethEnds(t, pod)
			testbed.AssertSame(t, name+": the MTU of both ends, in the kernel and in the result", slices.Repeat([]int{tc.want}, 4),
				[]int{podEnd.Attrs().MTU, hostEnd.Attrs().MTU, added.Interfaces[0].Mtu, added.Interfaces[1].Mtu})
			assertAttached(t, pod)
		}
	})
}

func TestProxyVariablesAreIgnored(t *testing.T) {
	t.Parallel()
	// Go never proxies 127.0.0.1, so there the test would prove nothing.
	opts := testbed.Options{Sim: contrailsim.Options{Agent: testbed.APIAddress + ":9091"}}
	testbed.EachRelease(t, opts, func(t *testing.T, node *testbed.Node) {
		var proxied atomic.Int64
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			proxied.Add(1)
			w.WriteHeader(http.StatusForbidden)
		}))
		defer proxy.Close()
		node.Configure(t, node.Config.With("vrouter.ip", testbed.APIAddress))
		pod := node.MustPod(t, "web")
		for _, verb := range []string{"ADD", "CHECK", "DEL"} {
			call := node.Call(verb, pod)
			for _, name := range []string{"http_proxy", "https_proxy", "all_proxy"} {
				call.Env = append(call.Env, name+"="+proxy.URL, strings.ToUpper(name)+"="+proxy.URL)
			}
			_, err := call.Run()
			testbed.Must(t, err)
		}
		testbed.AssertSame(t, "requests to the proxy", 0, proxied.Load())
		node.AssertClean(t)
	}, oldestAndNewest...)
}

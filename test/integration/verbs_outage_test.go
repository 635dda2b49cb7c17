package integration

import (
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	agentAddress = "127.0.0.1:9091"
	apiAddress   = testbed.APIAddress + ":8082"
)

func TestAFailingServerIsNamedAndADDUndoesItsWork(t *testing.T) {
	t.Parallel()
	type setup func(*contrailsim.Sim)
	agent := func(method, path string, fault contrailsim.Fault) setup {
		return func(sim *contrailsim.Sim) { sim.Agent.SetHook(answering(method, path, fault)) }
	}
	api := func(fault contrailsim.Fault) setup {
		return func(sim *contrailsim.Sim) { sim.API.SetHook(answering("GET", "/", fault)) }
	}
	ok := func(body string) contrailsim.Fault { return contrailsim.Fault{Status: 200, Body: body} }
	padded := func(size int) contrailsim.Fault { return ok("{" + strings.Repeat(" ", size) + "}") }

	for _, tc := range []struct {
		name    string
		release contrailsim.Release
		setup   setup
		says    []string
	}{
		{"agent down", contrailsim.R2008, func(sim *contrailsim.Sim) { sim.Agent.Stop() }, []string{agentAddress, "unreachable"}},
		{"agent silent", contrailsim.R2008, agent("GET", "/", contrailsim.Fault{Hang: true}), []string{agentAddress, "no answer"}},
		{"agent is no HTTP server", contrailsim.R41, agent("GET", "/", contrailsim.Fault{Raw: "hello there\r\n\r\n"}), []string{agentAddress, "bad reply"}},
		{"lookup gives HTML", contrailsim.R51, agent("GET", "/vm-cfg/", ok("<html>")), []string{agentAddress, "bad reply"}},
		{"lookup gives null", contrailsim.R2008, agent("GET", "/vm-cfg/k8s", ok("[null]")), []string{agentAddress, "bad reply"}},
		{"lookup gives a path for an id", contrailsim.R2008, agent("GET", "/vm-cfg/k8s", ok(`[{"id": "../x"}]`)), []string{agentAddress, "../x"}},
		{"agent's reply oversized", contrailsim.R2008, agent("GET", "/vm-cfg/k8s", padded(1<<20)), []string{agentAddress, "1048576 bytes"}},
		{"POST refused", contrailsim.R32, agent("POST", "/port", contrailsim.Fault{Status: 500, Body: `{"error": "no room"}`}), []string{agentAddress, "no room"}},
		{"POST never answered", contrailsim.R2008, agent("POST", "/port", contrailsim.Fault{Hang: true, Apply: true}), []string{agentAddress, "no answer"}},
		{"POST does nothing", contrailsim.R51, agent("POST", "/port", ok("{}")), []string{agentAddress, "did not resolve"}},
		{"config API down", contrailsim.R32, func(sim *contrailsim.Sim) { sim.API.Stop() }, []string{apiAddress, "unreachable"}},
		{"config API gives HTML", contrailsim.R32, api(ok("<html>")), []string{apiAddress, "bad reply"}},
		{"config API gives an empty object", contrailsim.R32, api(ok("{}")), []string{apiAddress}},
		{"config API's reply oversized", contrailsim.R32, api(padded(4 << 20)), []string{apiAddress, "4194304 bytes"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Release: tc.release}, func(node *testbed.Node) {
				node.Configure(t, node.Config.With("timeout", shortTimeout))
				pod := node.MustPod(t, "web")
				tc.setup(node.Sim)
				_, err := node.Add(pod)
				testbed.AssertCNIError(t, err, testbed.CodeTryLater, append(tc.says, "demo/web")...)
				node.AssertClean(t)
			})
		})
	}
}

func TestAPodThatNeverAppearsIsReportedByItsKey(t *testing.T) {
	t.Parallel()
	const uid = "6f1c2a90-3b7e-4d55-9a10-0c2d4e6f8a01"
	says := map[contrailsim.Release][]string{
		contrailsim.R32:   {apiAddress + " is up", "default-domain:demo:web", "kube-network-manager"},
		contrailsim.R41:   {agentAddress + " is up", uid, "kube-manager"},
		contrailsim.R51:   {agentAddress + " is up", uid, "kube-manager"},
		contrailsim.R2008: {agentAddress + " is up", "k8s__demo__web", "kube-manager"},
	}
	testbed.EachRelease(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("timeout", shortTimeout))
		pod := node.MustSandbox(t, contrailsim.Pod{Namespace: "demo", Name: "web", UID: uid})
		_, err := node.Add(pod)
		testbed.AssertCNIError(t, err, testbed.CodeTryLater, says[node.Sim.Release]...)
		node.AssertClean(t)
		testbed.Must(t, node.Del(pod))
	})
}

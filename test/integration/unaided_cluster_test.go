package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var inProd = testbed.Options{Sim: contrailsim.Options{Cluster: "prod"}}

func searches(node *testbed.Node) int {
	return node.Sim.Agent.Introspect.Count("GET", "/Snh_ShowIFMapAgentReq")
}

func withoutUID(call *testbed.Call, s *testbed.Sandbox) *testbed.Call {
	call.Args = "K8S_POD_NAMESPACE=" + s.Pod.Namespace + ";K8S_POD_NAME=" + s.Pod.Name
	return call
}

// addLate runs an ADD whose pod the manager makes only after ADD has asked for it several times.
func addLate(t *testing.T, node *testbed.Node, name string) {
	t.Helper()
	s := planned(t, node, name)
	adding := start(t, node.Call("ADD", s))
	awaitLookups(t, node)
	testbed.Must(t, node.Sim.PublishPod(s.Pod.UID))
	testbed.Must(t, wait(adding))
}

func TestTheClustersNameIsFound(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(*testing.T, *testbed.Node, *testbed.Sandbox) *testbed.Call{
		"by the UID": func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call { return node.Call("ADD", s) },
		"by the pod's name": func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call {
			return withoutUID(node.Call("ADD", s), s)
		},
		"for the config API": func(t *testing.T, node *testbed.Node, s *testbed.Sandbox) *testbed.Call {
			node.Configure(t, leastConfig.With("lookup", "apiserver").With("apiserver.address", testbed.APIAddress))
			return withoutUID(node.Call("ADD", s), s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onNodeWith(t, inProd, func(node *testbed.Node) {
				node.Configure(t, leastConfig.With("timeout", "20s"))
				secureIntrospect(t, node, false)
				node.MustPod(t, "web-0") // its name begins with the other's
				web := node.MustPod(t, "web")
				added := mustRun(t, call(t, node, web))
				testbed.AssertSame(t, "the addresses", web.IPs(), testbed.AddressesIn(added))
				web.AssertReaches(t, web.Gateways()...)
				testbed.Must(t, node.Del(web))
				node.AssertClean(t)
			})
		})
	}
}

func TestOnlyTheFirstPodOfAClusterPaysForItsName(t *testing.T) {
	t.Parallel()
	for cluster, first := range map[string]int{"k8s": 0, "prod": 1} {
		t.Run(cluster, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Cluster: cluster}}, func(node *testbed.Node) {
				attach(t, node, "first")
				testbed.AssertSame(t, "searches for the first pod", first, searches(node))
				node.Sim.Agent.ClearRequests()
				attach(t, node, "second")
				testbed.AssertSame(t, "lookups of the second", 1, node.Sim.Agent.Count("GET", "/vm-cfg/"))
				addLate(t, node, "third")
				testbed.AssertSame(t, "searches in all", first, searches(node))
			})
		})
	}
}

func TestAClustersNameIsFoundForAPodThatComesLate(t *testing.T) {
	onNodeWith(t, inProd, func(node *testbed.Node) {
		web := planned(t, node, "web")
		adding := start(t, node.Call("ADD", web))
		testbed.Eventually(t, "a search that finds nothing", func() bool { return searches(node) > 0 })
		testbed.Must(t, node.Sim.PublishPod(web.Pod.UID))
		testbed.Must(t, wait(adding))
	})
}

func TestAWrongClusterNameGetsTheRightOne(t *testing.T) {
	onNodeWith(t, inProd, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("cluster-name", "east").With("timeout", shortTimeout))
		web := node.MustPod(t, "web")
		testbed.AssertCNIError(t, run(node.Call("ADD", web)), testbed.CodeBadConfig, `"cluster-name" is "east"`, `"prod"`)
		// Without a UID, that may be another cluster's pod.
		testbed.AssertCNIError(t, run(withoutUID(node.Call("ADD", web), web)), testbed.CodeTryLater, `"cluster-name" is "east"`, `"prod"`)
		testbed.AssertSays(t, doctor(t, node, 1, "demo/web").with("fail").of("lookup"), `"east"`, `"prod"`)
		node.AssertClean(t)
	})
}

func TestAnotherClustersPodOfTheSameNameIsNotTaken(t *testing.T) {
	onNodeWith(t, inProd, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("timeout", shortTimeout))
		for _, cluster := range []string{"east", "west"} {
			addPod(t, node, contrailsim.Pod{Cluster: cluster, Namespace: "demo", Name: "web"})
		}
		web := planned(t, node, "web")
		testbed.AssertCNIError(t, run(node.Call("ADD", web)), testbed.CodeTryLater, "has no config")
		testbed.AssertCNIError(t, run(withoutUID(node.Call("ADD", web), web)), testbed.CodeTryLater, `"east"`, `"west"`, "cluster-name")
		node.AssertClean(t)

		addPod(t, node, contrailsim.Pod{Cluster: "k8s", Namespace: "demo", Name: "web"}) // the name that is tried first
		testbed.Must(t, node.Sim.PublishPod(web.Pod.UID))
		testbed.AssertSame(t, "the addresses", web.IPs(), testbed.AddressesIn(node.MustAdd(t, web)))
	})
}

func TestWithoutIntrospectTheErrorAsksForTheClustersName(t *testing.T) {
	onNodeWith(t, inProd, func(node *testbed.Node) {
		node.Sim.Agent.Introspect.Stop()
		web := node.MustPod(t, "web")
		testbed.AssertCNIError(t, run(with(node.Call("ADD", web), "timeout", shortTimeout)), testbed.CodeTryLater, "k8s__demo__web", `set "cluster-name"`)
		node.Configure(t, node.Config.With("cluster-name", "prod"))
		node.MustAdd(t, web)
	})
}

func TestAnOrdinaryAddAsksNothingTwiceAndNothingMore(t *testing.T) {
	opts := inProd
	opts.Instant = true
	onNodeWith(t, opts, func(node *testbed.Node) {
		node.Configure(t, leastConfig)
		secureIntrospect(t, node, false)
		attach(t, node, "first")
		agent := node.Sim.Agent
		agent.ClearRequests()
		agent.Introspect.ClearRequests()

		web := attach(t, node, "web")
		var asked []string
		for _, r := range slices.Concat(agent.Requests(), agent.Introspect.Requests()) {
			asked = append(asked, r.Method+" "+r.Path)
		}
		want := []string{"GET /Snh_ItfReq", "GET /Snh_VnListReq", "GET /port/" + web.VMI(), "GET /vm-cfg/prod__demo__web", "POST /port"}
		testbed.AssertSame(t, "the requests", want, sorted(asked))
	})
}

func TestACallThatGuessesTakesTheNameThatAnotherHasFound(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		late := planned(t, node, "late")
		adding := start(t, node.Call("ADD", late))
		testbed.Eventually(t, "a search that finds nothing", func() bool { return searches(node) > 0 })
		attach(t, node, "prompt")
		before := searches(node)
		time.Sleep(2 * time.Second)
		if after := searches(node); after > before+1 { // one may have been on its way
			t.Errorf("%d more searches were made, although the name is known", after-before)
		}
		testbed.Must(t, node.Sim.PublishPod(late.Pod.UID))
		testbed.Must(t, wait(adding))
	})
}

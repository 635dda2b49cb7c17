package integration

import (
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestSecondSandboxTakesThePortOver(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		first := attach(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		added := node.MustAdd(t, second)
		assertConnected(t, node, second)
		first.AssertCannotReach(t, first.Gateways()...)

		for range 2 {
			testbed.Must(t, node.Del(first))
			assertConnected(t, node, second)
		}
		testbed.Must(t, node.Check(second, added))
		if n := node.Sim.Agent.Count("DELETE", "/"); n > 0 {
			t.Errorf("the agent got %d DELETEs for a port that a pod is using", n)
		}
		testbed.Must(t, node.Del(second))
		node.AssertClean(t)
	})
}

func TestEarlierAddLosesToLaterOne(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		first := planned(t, node, "web")
		second := node.MustSandbox(t, first.Pod)
		earlier := start(t, node.Call("ADD", first))
		awaitLookups(t, node)

		// The later ADD could not finish if the frozen one held a lock while it waits.
		testbed.Must(t, earlier.Signal(syscall.SIGSTOP))
		testbed.Must(t, node.Sim.PublishPod(first.Pod.UID))
		node.MustAdd(t, second)
		before := inventory(t, node)
		testbed.Must(t, earlier.Signal(syscall.SIGCONT))

		testbed.AssertCNIError(t, wait(earlier), testbed.CodeSuperseded, second.ContainerID)
		testbed.Must(t, node.Del(first))
		assertInventory(t, node, before)
		assertConnected(t, node, second)
	}, oldestAndNewest...)
}

func TestOverlappingAddsEndWithTheLaterConnected(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		for range 10 {
			first := node.MustPod(t, "web")
			second := node.MustSandbox(t, first.Pod)
			earlier, later := start(t, node.Call("ADD", first)), start(t, node.Call("ADD", second))
			testbed.Must(t, wait(later))
			if err := wait(earlier); err != nil {
				testbed.AssertCNIError(t, err, testbed.CodeSuperseded)
			}
			testbed.Must(t, node.Del(first))
			assertConnected(t, node, second)
			testbed.Must(t, node.Del(second))
			node.AssertClean(t)
		}
	})
}

func TestRepeatedAddHarmsNothing(t *testing.T) {
	eachCase(t, map[string]string{"managed": "", "standalone": podNetwork}, func(t *testing.T, node *testbed.Node, network string) {
		s := podOrContainer(t, node, network)
		node.MustAdd(t, s)
		elsewhere := node.Call("ADD", s)
		elsewhere.Netns = node.MustSandbox(t, s.Pod).Netns
		before := inventory(t, node)

		for _, again := range []*testbed.Call{node.Call("ADD", s), elsewhere} {
			testbed.AssertCNIError(t, run(again), testbed.CodeBadEnvironment, "eth0")
			assertInventory(t, node, before)
			assertConnected(t, node, s)
		}
	})
}

func TestRecreatedPodNeverGetsTheOldPort(t *testing.T) {
	t.Parallel()
	for name, omitUID := range map[string]bool{"UID from the runtime": false, "UID from Docker": true} {
		t.Run(name, func(t *testing.T) {
			onReleases(t, func(t *testing.T, node *testbed.Node) {
				docker, err := node.ServeDocker()
				testbed.Must(t, err)
				defer docker.Close()
				old := attach(t, node, "web-0")
				recreated := planned(t, node, "web-0")
				recreated.OmitUID = omitUID

				add := start(t, node.Call("ADD", recreated))
				awaitLookups(t, node)
				assertConnected(t, node, old)
				testbed.Must(t, node.Sim.PublishPod(recreated.Pod.UID))
				testbed.Must(t, wait(add))
				assertConnected(t, node, recreated)
			}, oldestAndNewest...)
		})
	}
}

func TestPredecessorsDelSparesTheRecreatedPod(t *testing.T) {
	eachCase(t, map[string]bool{"late": false, "at once": true}, func(t *testing.T, node *testbed.Node, overlap bool) {
		old := attach(t, node, "web-0")
		for range 5 {
			recreated := node.MustPod(t, "web-0")
			add := start(t, node.Call("ADD", recreated))
			if !overlap {
				testbed.Must(t, wait(add))
			}
			testbed.Must(t, errors.Join(node.Del(old), wait(add)))
			assertConnected(t, node, recreated)
			old = recreated
		}
		testbed.Must(t, node.Del(old))
		node.AssertClean(t)
	})
}

func TestAddForDeletedPodIgnoresItsReplacement(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		deleted, replacement := planned(t, node, "web-0"), planned(t, node, "web-0")
		add := start(t, with(node.Call("ADD", deleted), "timeout", shortTimeout))
		testbed.Eventually(t, "ADD's first request", func() bool { return len(node.Sim.Agent.Requests()) > 0 })
		testbed.Must(t, node.Sim.PublishPod(replacement.Pod.UID))

		testbed.AssertCNIError(t, wait(add), testbed.CodeTryLater, "web-0")
		if n := node.Sim.Agent.Count("POST", "/"); n > 0 {
			t.Errorf("ADD posted %d ports", n)
		}
		node.AssertClean(t)
	}, oldestAndNewest...)
}

func TestNewOwnerSupersedesAStalePort(t *testing.T) {
	t.Parallel()
	for name, outage := range map[string]func(*testbed.Node, *testbed.Sandbox) error{
		"after a reboot": func(node *testbed.Node, _ *testbed.Sandbox) error { return node.Reboot() },
		"replayed": func(node *testbed.Node, old *testbed.Sandbox) error {
			return errors.Join(node.Sim.Agent.Restart(), old.Destroy())
		},
	} {
		t.Run(name, func(t *testing.T) {
			onReleases(t, func(t *testing.T, node *testbed.Node) {
				old := attach(t, node, "old")
				testbed.Must(t, outage(node, old))
				node.Sim.RemovePod(old.Pod.UID)
				heir, err := node.AddPod(contrailsim.Pod{Name: "heir", Interfaces: []contrailsim.Interface{{VMI: old.VMI()}}})
				testbed.Must(t, err)

				added := node.MustAdd(t, heir)
				testbed.Must(t, node.Del(old))
				assertConnected(t, node, heir)
				node.RestartAgent(t)
				assertConnected(t, node, heir)
				testbed.Must(t, node.Check(heir, added))
				testbed.Must(t, node.Del(heir))
				node.AssertClean(t)
			}, oldestAndNewest...)
		})
	}
}

func TestStaticPodsWorkWhereLookupIsByName(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		s, err := node.AddPod(contrailsim.Pod{Namespace: "kube-system", Name: "etcd-node1", Static: true})
		testbed.Must(t, err)
		_, err = node.Add(s)
		if release := node.Sim.Release; release == contrailsim.R41 || release == contrailsim.R51 {
			testbed.AssertCNIError(t, err, testbed.CodeBadEnvironment, "static pod")
		} else {
			testbed.Must(t, err)
			assertConnected(t, node, s)
		}
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

func TestClusterNameIsASetting(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Cluster: "east"}}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("cluster-name", "east"))
		s := node.MustPod(t, "web")
		s.OmitUID = true // and there is no runtime socket to ask
		node.MustAdd(t, s)
		assertConnected(t, node, s)
	})
}

func TestStdinIsEnoughOnANodeWithNoConfigOfOurs(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		testbed.Must(t, os.Rename(testbed.ConfDir, "/etc/cni/elsewhere"))

		s := attach(t, node, "web")
		assertConnected(t, node, s)
		testbed.Must(t, node.Del(s))
		node.AssertClean(t)
	})
}

// podOrContainer makes a sandbox for a managed pod or, given a network, points
// the node's config at that and makes one which no manager knows.
func podOrContainer(t *testing.T, node *testbed.Node, network string) *testbed.Sandbox {
	t.Helper()
	if network == "" {
		return node.MustPod(t, "web")
	}
	node.Configure(t, node.Config.With("network", network))
	return newContainer(t, node)
}

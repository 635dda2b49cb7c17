package integration

import (
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// onBlueNode runs a parallel subtest on a node of the newest release, whose config puts containers on blue.
func onBlueNode(t *testing.T, name string, body func(*testing.T, *testbed.Node)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Networks: standaloneNetworks}}, func(node *testbed.Node) {
			node.Configure(t, node.Config.With("network", blue))
			body(t, node)
		})
	})
}

// startedAgain gives a container a new namespace.
func startedAgain(t *testing.T, node *testbed.Node, old *testbed.Sandbox) *testbed.Sandbox {
	t.Helper()
	c := newContainer(t, node)
	c.ContainerID = old.ContainerID
	return c
}

func TestOnlyInstanceIPsGetFreshUUIDs(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		first := attachContainer(t, node)
		before := created(node, "")
		testbed.Must(t, node.Del(first))
		node.MustAdd(t, startedAgain(t, node, first))
		assertCreated(t, node, 1, 2)
		for _, o := range created(node, "") {
			reused := slices.ContainsFunc(before, func(old contrailsim.Object) bool { return old.UUID == o.UUID })
			testbed.AssertSame(t, "whether the "+o.Type+" has its earlier uuid", o.Type != "instance-ip", reused)
		}
	})
}

// abandonDeletes sends a DEL whose DELETEs of one kind get no answer and have no effect. It returns their paths.
func abandonDeletes(t *testing.T, node *testbed.Node, c *testbed.Sandbox, kind string) (paths []string) {
	t.Helper()
	node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
		return contrailsim.Fault{Hang: r.Is("DELETE", "/"+kind+"/")}
	})
	defer node.Sim.API.SetHook(nil)
	del := node.Call("DEL", c)
	del.Config = del.Config.With("timeout", "2s")
	_, err := del.Run()
	testbed.Must(t, err)
	for _, r := range node.Sim.API.Requests() {
		if r.Is("DELETE", "/"+kind+"/") {
			paths = append(paths, r.Path)
		}
	}
	if len(paths) == 0 {
		t.Fatalf("DEL sent no DELETE of a %s", kind)
	}
	return paths
}

func TestAnAbandonedDeleteThatLandsLateHarmsNothing(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"instance-ip", "virtual-machine-interface", "virtual-machine"} {
		for name, confirmed := range map[string]bool{"still pending": false, "confirmed by a retry": true} {
			onBlueNode(t, kind+", "+name, func(t *testing.T, node *testbed.Node) {
				first := attachContainer(t, node)
				abandoned := abandonDeletes(t, node, first, kind)
				if confirmed {
					testbed.Must(t, node.Del(first))
					node.AssertClean(t)
				}
				again := startedAgain(t, node, first)
				added := node.MustAdd(t, again)

				for _, path := range abandoned {
					request, err := http.NewRequest(http.MethodDelete, "http://"+node.Sim.API.Addr()+path, nil)
					testbed.Must(t, err)
					response, err := http.DefaultClient.Do(request)
					testbed.Must(t, err)
					testbed.Must(t, response.Body.Close())
				}
				assertCreated(t, node, 1, 2)
				again.AssertReaches(t, blueGateway)
				testbed.Must(t, errors.Join(node.Check(again, added), node.Del(again)))
				node.AssertClean(t)
			})
		}
	}
}

func TestASecondADDFailsWhileTheFirstWaitsOnTheConfigAPI(t *testing.T) {
	t.Parallel()
	for step, path := range map[string]string{"the VM": "/virtual-machines", "the address": "/instance-ips"} {
		for name, sameNetns := range map[string]bool{"same namespace": true, "another namespace": false} {
			onBlueNode(t, step+", "+name, func(t *testing.T, node *testbed.Node) {
				var held atomic.Bool
				resume := make(chan struct{})
				release := sync.OnceFunc(func() { close(resume) })
				node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
					if r.Is("POST", path) && !held.Swap(true) {
						fault.Until = resume
					}
					return fault
				})
				c := newContainer(t, node)
				first, err := node.Call("ADD", c).Start()
				testbed.Must(t, err)
				defer first.Kill()
				testbed.Eventually(t, "the first ADD's POST "+path, held.Load)

				twin := c
				if !sameNetns {
					twin = startedAgain(t, node, c)
				}
				// The second may wait for the first, and gives no sign of that.
				time.AfterFunc(time.Second, release)
				_, errSecond := node.Add(twin)
				release()
				added, err := first.Wait()
				testbed.Must(t, err)
				testbed.AssertCNIError(t, errSecond, testbed.CodeBadEnvironment)

				assertCreated(t, node, 1, 2)
				c.AssertReaches(t, blueGateway)
				testbed.Must(t, errors.Join(node.Check(c, added), node.Del(c)))
				node.AssertClean(t)
			})
		}
	}
}

func TestALateCreateIsDeletedThoughTheContainerHasRunAgain(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "the VM", func(t *testing.T, node *testbed.Node) {
		var held atomic.Bool
		serve := make(chan struct{})
		node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("POST", "/virtual-machines") && !held.Swap(true) {
				<-serve
			}
			return contrailsim.Fault{}
		})
		first := newContainer(t, node)
		add := start(t, node.Call("ADD", first))
		testbed.Eventually(t, "the POST", held.Load)
		add.Kill()
		testbed.Must(t, node.Del(first))

		again := startedAgain(t, node, first)
		node.MustAdd(t, again)
		testbed.Must(t, node.Del(again))
		close(serve)
		testbed.Eventually(t, "the late VM", func() bool { return len(created(node, "virtual-machine")) == 1 })
		outlastLateCreates(t, node)
		node.AssertClean(t)
	})
}

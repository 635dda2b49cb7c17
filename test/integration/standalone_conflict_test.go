package integration

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestReferrersOfAnyTypeAreUnlinked(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		others := len(node.Sim.Objects()) - len(created(node, ""))
		for target, kinds := range map[string][]string{
			"virtual-machine-interface": {"alias-ip", "alias-ip", "bgp-as-a-service", "logical-router", "floating-ip"},
			"instance-ip":               {"service-instance"},
			"virtual-machine":           {"virtual-router"},
		} {
			for _, kind := range kinds {
				_, err := node.Sim.AddReferrer(kind, created(node, target)[0].UUID)
				testbed.Must(t, err)
				others++
			}
		}
		testbed.Must(t, node.Del(c))
		node.AssertClean(t)
		testbed.AssertSame(t, "the objects of others", others, len(node.Sim.Objects()))
	})
}

func TestAChildOfOurAddressStaysAndKeepsTheDeletePending(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		child, err := node.Sim.AddChild("floating-ip", created(node, "instance-ip")[0].UUID)
		testbed.Must(t, err)
		testbed.Must(t, node.Del(c))
		testbed.AssertSame(t, "the log names the child", true, strings.Contains(node.Log(), child))
		testbed.AssertSame(t, "pending deletes", 1, len(stateFiles(t, "owed/*")))

		request, err := http.NewRequest(http.MethodDelete, "http://"+node.Sim.API.Addr()+"/floating-ip/"+child, nil)
		testbed.Must(t, err)
		response, err := http.DefaultClient.Do(request)
		testbed.Must(t, err)
		response.Body.Close()
		testbed.AssertSame(t, "the child's delete", http.StatusOK, response.StatusCode)
		testbed.Must(t, node.GC())
		node.AssertClean(t)
	})
}

// leaveObjects attaches a container, and then makes the node forget it.
func leaveObjects(t *testing.T, node *testbed.Node) (again *testbed.Sandbox) {
	t.Helper()
	first := node.Call("ADD", newContainer(t, node))
	first.Args = "IP=10.1.0.9;MAC=02:00:00:00:00:09"
	_, err := first.Run()
	testbed.Must(t, err)
	testbed.Must(t, node.Reboot())
	testbed.Must(t, os.RemoveAll(testbed.StateDir))
	again = newContainer(t, node)
	again.ContainerID = first.ContainerID
	return again
}

// leftoverCases each ask for something else than leaveObjects did.
var leftoverCases = map[string]struct{ patch, args, want string }{
	"address": {`{}`, "IP=10.1.0.10;MAC=02:00:00:00:00:09", "10.1.0.10 "},
	"MAC":     {`{}`, "IP=10.1.0.9;MAC=02:00:00:00:00:10", "02:00:00:00:00:10"},
	"network": {`{"contrail": {"network": "` + red + `"}}`, "", "[10.2.0.252]"},
	"groups":  {`{"contrail": {"security-groups": ["web"]}}`, "", "default-domain:demo:web"},
	"project": {`{"contrail": {"project": "default-domain:other"}}`, "", "default-domain:other:cni-"},
}

func withLeftovers(t *testing.T, body func(t *testing.T, node *testbed.Node, c *testbed.Sandbox, add *testbed.Call, want string)) {
	t.Parallel()
	for name, tc := range leftoverCases {
		t.Run(name, func(t *testing.T) {
			onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Networks: standaloneNetworks}}, func(node *testbed.Node) {
				node.Configure(t, node.Config.With("network", blue))
				node.Sim.AddProject("other")
				_, err := node.Sim.AddSecurityGroup("default-domain:demo:web")
				testbed.Must(t, err)
				c := leaveObjects(t, node)
				add := node.Call("ADD", c)
				add.Config, add.Args = node.Config.Patch(tc.patch), tc.args
				body(t, node, c, add, tc.want)
			})
		})
	}
}

func TestLeftoverObjectsAreReplaced(t *testing.T) {
	withLeftovers(t, func(t *testing.T, node *testbed.Node, c *testbed.Sandbox, add *testbed.Call, want string) {
		added, err := add.Run()
		testbed.Must(t, err)
		vmi := created(node, "virtual-machine-interface")[0]
		got := fmt.Sprint(addressesOf(t, c), added.Interfaces[0].Mac, " ", vmi.Name)
		for _, o := range node.Sim.Objects() {
			if strings.Contains(fmt.Sprint(vmi.Refs), o.UUID) {
				got += " " + o.Name
			}
		}
		if !strings.Contains(got, want) || add.Args == "" && strings.Contains(got, "02:00:00:00:00:09") {
			t.Errorf("the container has %s; want %s, and nothing that only the earlier ADD asked for", got, want)
		}
		assertCreated(t, node, 1, len(added.IPs))
		testbed.Must(t, node.Del(c))
		node.AssertClean(t)
	})
}

func refuseDeletes(r contrailsim.Request) (fault contrailsim.Fault) {
	if r.Is("DELETE", "/") {
		fault.Status, fault.Body = http.StatusForbidden, "no D rule"
	}
	return fault
}

func TestLeftoversThatCannotBeDeletedAreNeverUsed(t *testing.T) {
	withLeftovers(t, func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox, add *testbed.Call, _ string) {
		node.Sim.API.SetHook(refuseDeletes)
		_, err := add.Run()
		testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, "from an earlier ADD", "no D rule")

		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		add.Config, add.Args = node.Config, "IP=10.1.0.9;MAC=02:00:00:00:00:09"
		_, err = add.Run()
		testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, "from an earlier ADD", "no D rule")
	})
}

func TestOnlyA500ThatMayPassIsRetried(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		const createVMI = "/virtual-machine-interfaces"
		var backlog atomic.Int32
		node.Sim.API.SetHook(func(r contrailsim.Request) (fault contrailsim.Fault) {
			if r.Is("POST", createVMI) && backlog.Add(1) <= 2 {
				fault.Status, fault.Body = http.StatusInternalServerError, "Too many pending updates to RabbitMQ: 4096"
			}
			return fault
		})
		testbed.Must(t, node.Del(attachContainer(t, node)))

		// Somebody deletes the group after ADD has found it.
		createByHand(t, node, "security-group", `"parent_type": "project", "fq_name": `+fqName("default-domain:demo:web"))
		group := "http://" + node.Sim.API.Addr() + "/security-group/" + created(node, "security-group")[0].UUID
		remove := sync.OnceFunc(func() {
			request, _ := http.NewRequest(http.MethodDelete, group, nil)
			if response, err := http.DefaultClient.Do(request); err == nil {
				response.Body.Close()
			}
		})
		node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("POST", createVMI) {
				remove()
			}
			return contrailsim.Fault{}
		})
		node.Sim.API.ClearRequests()
		node.Configure(t, node.Config.With("security-groups", "web").With("timeout", "5s"))
		assertADDFails(t, node, testbed.CodeUnsatisfied, "does not exist", "status 500", "default-domain:demo:web", `"security-groups"`)
		// ADD asks once more after any refusal, in case a stale port was the cause.
		testbed.AssertSame(t, "creates", 2, node.Sim.API.Count("POST", createVMI))
		node.AssertClean(t)
	})
}

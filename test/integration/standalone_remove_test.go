package integration

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

func TestRemovalTakesExactlyOurObjects(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		createByHand(t, node, "virtual-machine", `"fq_name": ["cni-by-hand"]`)
		createByHand(t, node, "virtual-machine-interface", fmt.Sprintf(
			`"parent_type": "project", "fq_name": %s, "virtual_network_refs": [{"to": %s}], "virtual_machine_refs": [{"to": ["cni-by-hand"]}]`,
			fqName("default-domain:demo:cni-by-hand"), fqName(blue)))
		neighbour := attachContainer(t, node)
		pod := node.MustPod(t, "web")
		before := node.Sim.Objects()

		gcWithNoList := func(c *testbed.Sandbox) error {
			testbed.Must(t, c.Destroy())
			_, err := node.Call("GC", nil).Run()
			return err
		}
		standalone := node.Config
		for verb, remove := range map[string]func(*testbed.Sandbox) error{
			"DEL": node.Del, "GC": func(*testbed.Sandbox) error { return node.GC(neighbour) }, "GC with no list": gcWithNoList,
		} {
			// The pod is added as a manager's, and removed by a config that names a network.
			for whose, config := range map[string]testbed.Config{"ours": standalone, "a manager's": standalone.With("network", nil)} {
				for _, record := range []string{"intact", "corrupt"} {
					t.Run(fmt.Sprintf("%s of %s, record %s", verb, whose, record), func(t *testing.T) {
						c := node.MustSandbox(t, pod.Pod)
						add := node.Call("ADD", c)
						add.Config = config
						_, err := add.Run()
						testbed.Must(t, err)
						if record == "corrupt" {
							testbed.Must(t, os.WriteFile(stateFiles(t, "attachments/*"+c.ContainerID+"*")[0], []byte(`{"ver`), 0o600))
						}
						testbed.Must(t, remove(c))
						testbed.AssertSame(t, "Contrail's objects", before, node.Sim.Objects())
						testbed.AssertSame(t, "the agent's ports", 1, len(node.Sim.Agent.Ports()))
						testbed.AssertSame(t, "records", 1, len(stateFiles(t, "attachments/*")))
					})
				}
			}
		}
		neighbour.AssertReaches(t, blueGateway)
	})
}

func TestWhatOthersAttachedToOurObjectsSurvivesDEL(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		ours := created(node, "")
		vm, vmi := created(node, "virtual-machine")[0], created(node, "virtual-machine-interface")[0]
		_, err := node.Sim.AddFloatingIP(vmi.UUID)
		testbed.Must(t, err)
		onBlue := `"virtual_network_refs": [{"to": ` + fqName(blue) + `}]`
		createByHand(t, node, "instance-ip",
			`"fq_name": ["vip"], "instance_ip_secondary": true, `+onBlue+`, "virtual_machine_interface_refs": [{"to": `+fqName(vmi.Name)+`}]`)
		createByHand(t, node, "virtual-machine-interface", `"parent_type": "project", "fq_name": `+fqName("default-domain:demo:second")+
			`, `+onBlue+`, "virtual_machine_refs": [{"to": `+fqName(vm.Name)+`}]`)
		others := func() (names []string) {
			for _, o := range node.Sim.Objects() {
				names = append(names, o.Type+" "+o.Name)
			}
			return names
		}
		want := slices.DeleteFunc(others(), func(name string) bool {
			return slices.ContainsFunc(ours, func(o contrailsim.Object) bool { return name == o.Type+" "+o.Name })
		})

		testbed.Must(t, node.Del(c))
		testbed.AssertSame(t, "Contrail's objects", want, others())
		testbed.AssertSame(t, "pending deletes", nil, stateFiles(t, "owed/*"))
	})
}

func TestAPersonsObjectUnderOurNameIsNeitherUsedNorRemoved(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		name := created(node, "virtual-machine-interface")[0].Name
		testbed.Must(t, node.Del(c))
		createByHand(t, node, "virtual-machine-interface",
			`"parent_type": "project", "fq_name": `+fqName(name)+`, "virtual_network_refs": [{"to": `+fqName(blue)+`}]`)
		before := node.Sim.Objects()

		_, err := node.Add(c)
		testbed.AssertCNIError(t, err, testbed.CodeUnsatisfied, "already exists")
		testbed.Must(t, node.Del(c))
		testbed.AssertSame(t, "Contrail's objects", before, node.Sim.Objects())
	})
}

func TestDeleteStaysPendingWhileTheConfigAPIIsDown(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for name, finish := range map[string]func(*testing.T, *testbed.Sandbox){
			"the same DEL": func(t *testing.T, c *testbed.Sandbox) { testbed.Must(t, node.Del(c)) },
			"another DEL":  func(t *testing.T, _ *testbed.Sandbox) { testbed.Must(t, node.Del(newContainer(t, node))) },
			"GC":           func(t *testing.T, _ *testbed.Sandbox) { testbed.Must(t, node.GC()) },
			"the same ADD": func(t *testing.T, c *testbed.Sandbox) { addAloneAndDel(t, node, c) },
			"another ADD":  func(t *testing.T, _ *testbed.Sandbox) { addAloneAndDel(t, node, newContainer(t, node)) },
		} {
			t.Run(name, func(t *testing.T) {
				c := newContainer(t, node)
				testbed.Must(t, addAtFixedAddress(node, c))
				node.Sim.API.Stop()
				testbed.Must(t, node.Del(c))
				if _, err := c.Netlink.LinkByName("eth0"); err == nil {
					t.Error("the container still has its link")
				}
				testbed.AssertSame(t, "the agent's ports", 0, len(node.Sim.Agent.Ports()))
				testbed.AssertSame(t, "pending deletes", 1, len(stateFiles(t, "owed/*")))
				assertCreated(t, node, 1, 2)

				testbed.Must(t, node.Sim.API.Start())
				if strings.HasPrefix(name, "another") {
					node.AgeLastPass(t)
				}
				finish(t, c)
				node.AssertClean(t)
			})
		}
	})
}

func TestDeleteStaysPendingWhenTheConfigAPIHangsOrRefuses(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for name, fault := range map[string]contrailsim.Fault{"silent": {Hang: true}, "overloaded": {Status: 503}, "denied": {Status: 403}} {
			t.Run(name, func(t *testing.T) {
				del := node.Call("DEL", attachContainer(t, node))
				del.Config = node.Config.With("timeout", "1s")
				node.Sim.API.SetHook(always(fault))
				_, err := del.Run()
				testbed.Must(t, err)
				testbed.AssertSame(t, "pending deletes", 1, len(stateFiles(t, "owed/*")))

				node.Sim.API.SetHook(nil)
				testbed.Must(t, node.GC())
				node.AssertClean(t)
			})
		}
	})
}

func addAtFixedAddress(node *testbed.Node, c *testbed.Sandbox) error {
	call := node.Call("ADD", c)
	call.Args = "IP=10.1.0.9"
	_, err := call.Run()
	return err
}

// addAloneAndDel shows that an ADD first frees the address of a container that is gone.
func addAloneAndDel(t *testing.T, node *testbed.Node, c *testbed.Sandbox) {
	t.Helper()
	testbed.Must(t, addAtFixedAddress(node, c))
	assertCreated(t, node, 1, 2)
	c.AssertReaches(t, blueGateway)
	testbed.Must(t, node.Del(c))
}

func TestTheFirstCallAfterARebootRemovesTheLastBootsObjects(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for _, restarted := range []bool{false, true} {
			old := newContainer(t, node)
			testbed.Must(t, addAtFixedAddress(node, old))
			attachContainer(t, node)
			testbed.Must(t, node.Reboot())

			c := newContainer(t, node)
			if restarted {
				c.ContainerID = old.ContainerID
			}
			addAloneAndDel(t, node, c)
			node.AssertClean(t)
		}
	})
}

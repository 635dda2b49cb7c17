package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

var withCNITool = testbed.Options{Tools: []string{testbed.CNITool}}

func uuidOf(t *testing.T, node *testbed.Node, kind, name string) string {
	t.Helper()
	objects := node.Sim.Objects()
	i := slices.IndexFunc(objects, func(o contrailsim.Object) bool { return o.Type == kind && o.Name == name })
	if i < 0 {
		t.Fatalf("there is no %s named %s", kind, name)
	}
	return objects[i].UUID
}

// assertRefs leaves out the routing-instance, which the server adds by itself.
func assertRefs(t *testing.T, node *testbed.Node, object contrailsim.Object, want ...string) {
	t.Helper()
	for _, o := range node.Sim.Objects() {
		if o.Type == "routing-instance" && slices.Contains(object.Refs, o.UUID) {
			want = append(want, o.UUID)
		}
	}
	testbed.AssertSame(t, "the refs of the "+object.Type, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(object.Refs)))
}

func TestCNIToolConnectsContainersAndEmptiesContrail(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, withCNITool, func(t *testing.T, node *testbed.Node) {
		for name, network := range map[string]string{"blue": blue, "red": red} {
			testbed.Must(t, node.WriteConfig(name+".conflist", node.Config.Set("name", name).With("network", network).Chain()))
		}
		web, db, other := newContainer(t, node), newContainer(t, node), newContainer(t, node)
		all := func(verb string) {
			for c, network := range map[*testbed.Sandbox]string{web: "blue", db: "blue", other: "red"} {
				_, err := node.CNITool(verb, network, c)
				testbed.Must(t, err)
			}
		}
		all("add")
		assertCreated(t, node, 3, 5)
		web.AssertReaches(t, append(addressesOf(t, db), blueGateway)...)
		web.AssertCannotReach(t, addressesOf(t, other)...)
		node.RestartAgent(t)
		db.AssertReaches(t, addressesOf(t, web)...)
		all("check")
		all("del")
		node.AssertClean(t)
		all("del")
	})
}

func TestADDCreatesAVMAVMIAndOneInstanceIPPerFamily(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		for _, network := range standaloneNetworks {
			t.Run(network.Name, func(t *testing.T) {
				node.Configure(t, node.Config.With("network", network.Name))
				c := newContainer(t, node)
				added := node.MustAdd(t, c)
				assertCreated(t, node, 1, len(network.Subnets))
				networkID := uuidOf(t, node, "virtual-network", network.Name)
				vmi := created(node, "virtual-machine-interface")[0]
				assertRefs(t, node, vmi, networkID, created(node, "virtual-machine")[0].UUID, uuidOf(t, node, "security-group", defaultGroup))
				testbed.AssertSame(t, "the VMI's name", "default-domain:demo:cni-"+vmi.UUID, vmi.Name)
				testbed.AssertSame(t, "the agent's ports",
					[]contrailsim.Port{{VMI: vmi.UUID, Link: added.Interfaces[1].Name, Route: "/port", Resolved: true}}, node.Sim.Agent.Ports())

				ips := created(node, "instance-ip")
				slices.SortFunc(ips, func(a, b contrailsim.Object) int { return a.Address.Compare(b.Address) })
				var want, reported []string
				for i, ip := range ips {
					assertRefs(t, node, ip, networkID, vmi.UUID)
					want = append(want, fmt.Sprint(ip.Address, "/", network.Subnets[i].Prefix.Bits()))
				}
				for _, ip := range added.IPs {
					reported = append(reported, ip.Address.String())
				}
				configured, err := c.Addresses("eth0")
				testbed.Must(t, err)
				testbed.AssertSame(t, "the result's addresses", want, reported)
				testbed.AssertSame(t, "eth0's addresses", fmt.Sprint(want), fmt.Sprint(configured))

				testbed.Must(t, node.Del(c))
				node.AssertClean(t)
			})
		}
	})
}

func TestUUIDsFollowFromTheNodeAndTheAttachment(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		c := attachContainer(t, node)
		first := created(node, "virtual-machine-interface")
		testbed.Must(t, node.Del(c))
		node.MustAdd(t, c)
		testbed.AssertSame(t, "the VMI of a second ADD", first, created(node, "virtual-machine-interface"))

		second := node.Call("ADD", c)
		second.IfName, second.Config = "eth1", node.Config.With("network", red)
		_, err := second.Run()
		testbed.Must(t, err)
		assertCreated(t, node, 2, 3)
		second.Verb = "DEL"
		_, err = second.Run()
		testbed.Must(t, err)
		testbed.AssertSame(t, "the VMI left after eth1's DEL", first, created(node, "virtual-machine-interface"))
		c.AssertReaches(t, blueGateway)

		setMachineID(t, "0123456789abcdef0123456789abcdef")
		testbed.Must(t, node.Del(c))
		node.AssertClean(t)
		node.MustAdd(t, c)
		if created(node, "virtual-machine-interface")[0].UUID == first[0].UUID {
			t.Error("two machines derive the same VMI")
		}
	})
}

func TestAFixedAddressAndMACAreGranted(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, withCNITool, func(t *testing.T, node *testbed.Node) {
		config := node.Config.Set("name", "blue").Patch(`{"capabilities": {"ips": true, "mac": true}}`)
		testbed.Must(t, node.WriteConfig("blue.conflist", config.Chain()))
		const capabilities = `CAP_ARGS={"ips": ["fd00:1::9/64", "10.1.0.9/24"], "mac": "02:00:00:00:00:0A"}`
		for name, env := range map[string][]string{
			"capabilities":             {capabilities},
			"arguments as podman's":    {"CNI_ARGS=IgnoreUnknown=1;K8S_POD_NAME=busy_box;MAC=02:00:00:00:00:0a;IP=10.1.0.9,fd00:1::9"},
			"capabilities before them": {capabilities, "CNI_ARGS=IP=10.1.0.77;MAC=02:00:00:00:00:77"},
		} {
			t.Run(name, func(t *testing.T) {
				c := newContainer(t, node)
				_, err := node.CNITool("add", "blue", c, env...)
				testbed.Must(t, err)
				eth0, err := c.Netlink.LinkByName("eth0")
				testbed.Must(t, err)
				testbed.AssertSame(t, "eth0", "[10.1.0.9 fd00:1::9] 02:00:00:00:00:0a", fmt.Sprint(addressesOf(t, c), eth0.Attrs().HardwareAddr))
				c.AssertReaches(t, blueGateway)
				_, err = node.CNITool("del", "blue", c, env...)
				testbed.Must(t, err)
				node.AssertClean(t)
			})
		}
	})
}

func TestEachRefusalHasItsOwnMessageAndLeavesNothing(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		holder := node.Call("ADD", newContainer(t, node))
		holder.Args = "IP=10.1.0.9,fd00:1::9"
		_, err := holder.Run()
		testbed.Must(t, err)
		for i := range 4 { // all that a /29 has, beside its gateway and DNS server
			createByHand(t, node, "instance-ip", fmt.Sprintf(`"fq_name": ["filler%d"], "virtual_network_refs": [{"to": %s}]`, i, fqName(tiny)))
		}
		_, err = node.Sim.AddNetwork(contrailsim.Network{Name: "default-domain:full:green", Subnets: contrailsim.Subnets("10.6.0.0/24")})
		testbed.Must(t, err)
		node.Sim.SetQuota("default-domain", "full", 0)
		before, err := node.Leftovers()
		testbed.Must(t, err)

		for _, tc := range []struct {
			name, patch, args string
			code              uint
			says              []string
		}{
			{"unknown network", `{"contrail": {"network": "default-domain:demo:pink"}}`, "",
				testbed.CodeBadConfig, []string{"no virtual-network named default-domain:demo:pink"}},
			{"unknown security group", `{"contrail": {"security-groups": ["nobody"]}}`, "",
				testbed.CodeBadConfig, []string{"default-domain:demo:nobody", "security-groups"}},
			{"taken address", `{}`, "IP=10.1.0.9", testbed.CodeUnsatisfied, []string{"address taken", "10.1.0.9", blue}},
			{"taken second address", `{}`, "IP=10.1.0.10,fd00:1::9", testbed.CodeUnsatisfied, []string{"address taken", "fd00:1::9"}},
			{"exhausted pool", `{"contrail": {"network": "` + tiny + `"}}`, "", testbed.CodeUnsatisfied, []string{"pool exhausted", tiny}},
			{"quota", `{"contrail": {"network": "default-domain:full:green"}}`, "", testbed.CodeUnsatisfied, []string{"quota reached", "default-domain:full"}},
			{"address in no subnet", `{}`, "IP=10.9.0.1", testbed.CodeUnsatisfied, []string{"10.9.0.1", "no subnet"}},
			{"the gateway's address", `{}`, "IP=10.1.0.254", testbed.CodeUnsatisfied, []string{"10.1.0.254"}},
			{"two of one family", `{}`, "IP=10.1.0.10,10.1.0.11", testbed.CodeUnsatisfied, []string{"10.1.0.10", "10.1.0.11"}},
			{"bad IP", `{}`, "IP=10.1.0", testbed.CodeBadEnvironment, []string{"CNI_ARGS", "10.1.0"}},
			{"multicast MAC", `{}`, "MAC=01:00:5e:00:00:01", testbed.CodeBadEnvironment, []string{"CNI_ARGS", "MAC"}},
			{"bad ips", `{"runtimeConfig": {"ips": ["web"]}}`, "", testbed.CodeBadConfig, []string{"runtimeConfig.ips"}},
			{"bad mac", `{"runtimeConfig": {"mac": "02:00"}}`, "", testbed.CodeBadConfig, []string{"runtimeConfig.mac"}},
		} {
			t.Run(tc.name, func(t *testing.T) {
				call := node.Call("ADD", newContainer(t, node))
				call.Config, call.Args = node.Config.Patch(tc.patch), tc.args
				_, err := call.Run()
				testbed.AssertCNIError(t, err, tc.code, tc.says...)
				after, err := node.Leftovers()
				testbed.Must(t, err)
				testbed.AssertSame(t, "the node and Contrail", before, after)
			})
		}
	})
}

func TestTheAllocationModeDecidesAContainersFamilies(t *testing.T) {
	network := func(name, mode string) contrailsim.Network {
		return contrailsim.Network{
			Name: name, Flat: true, AllocationMode: mode,
			Subnets: contrailsim.Subnets("10.4.0.0/24"), UserDefined: contrailsim.Subnets("fd00:4::/64"),
		}
	}
	closed := contrailsim.Network{Name: "closed", Flat: true, AllocationMode: "user-defined-subnet-only", Subnets: contrailsim.Subnets("10.5.0.0/24")}
	opts := withNetworks(network("flat", "flat-subnet-only"), network("user", "user-defined-subnet-only"), network("both", "flat-subnet-preferred"), closed)
	onNodeWith(t, opts, func(node *testbed.Node) {
		add := func(network string) *testbed.Call {
			return with(node.Call("ADD", newContainer(t, node)), "network", "default-domain:default-project:"+network)
		}
		for network, want := range map[string][]string{
			"flat": {"10.4.0.252"}, "user": {"fd00:4::ffff:ffff:ffff:fffc"}, "both": {"10.4.0.252", "fd00:4::ffff:ffff:ffff:fffc"},
		} {
			testbed.AssertSame(t, "the addresses on "+network, want, texts(testbed.AddressesIn(mustRun(t, add(network)))))
		}
		fixed := add("flat")
		fixed.Args = "IP=fd00:4::9"
		testbed.AssertSame(t, "with a fixed address", []string{"10.4.0.251", "fd00:4::9"}, texts(testbed.AddressesIn(mustRun(t, fixed))))
		testbed.AssertCNIError(t, run(add("closed")), testbed.CodeUnsatisfied, "address_allocation_mode")
	})
}

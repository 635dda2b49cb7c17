package integration

import (
	"bytes"
	"cmp"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	publicAddress = "203.0.113.7"
	askForPublic  = "FLOATING_IP=" + publicAddress
)

// createFloatingIP makes default-domain:admin:public:pool:NAME for the project demo.
func createFloatingIP(node *testbed.Node, name, address string) string {
	return node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: name, Address: netip.MustParseAddr(address), Owner: "demo"})
}

func addWithArgs(node *testbed.Node, c *testbed.Sandbox, args string) error {
	call := node.Call("ADD", c)
	call.Args = args
	return run(call)
}

// onlyVMI is the uuid of the one VMI that the plugin has made.
func onlyVMI(t *testing.T, node *testbed.Node) string {
	t.Helper()
	vmis := created(node, "virtual-machine-interface")
	if len(vmis) != 1 {
		t.Fatalf("want one VMI, got %+v", vmis)
	}
	return vmis[0].UUID
}

// assertRefers checks that an object exists, and refers to these uuids and no others.
func assertRefers(t *testing.T, node *testbed.Node, from string, to ...string) {
	t.Helper()
	objects := node.Sim.Objects()
	i := slices.IndexFunc(objects, func(o contrailsim.Object) bool { return o.UUID == from })
	if i < 0 {
		t.Fatalf("object %s is gone", from)
	}
	testbed.AssertSame(t, "the refs of the "+objects[i].Type, to, objects[i].Refs)
}

// allowFloatingIPs adds a rule for them to the documented ones.
func allowFloatingIPs(t *testing.T, node *testbed.Node, letters string) {
	t.Helper()
	rules := documentedRules(t)
	rules["floating-ip"] = letters
	node.Sim.Keystone.SetRules(rules)
}

func TestAFloatingIPIsLinkedAtEachStart(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		floating, other := createFloatingIP(node, "web", publicAddress), createFloatingIP(node, "other", "203.0.113.8")
		c := newContainer(t, node)
		for _, ask := range []struct{ args, patch string }{
			{askForPublic, `{}`},
			{"FLOATING_IP=" + strings.ToUpper(floating), `{}`},
			{"FLOATING_IP=default-domain:admin:public:pool:web", `{}`},
			{"", `{"args": {"cni": {"floating-ip": "` + publicAddress + `"}}}`},
			{askForPublic, `{"args": {"cni": {"floating-ip": "` + floating + `"}}}`},
		} {
			c = startedAgain(t, node, c)
			add := node.Call("ADD", c)
			add.Args, add.Config = ask.args, node.Config.Patch(ask.patch)
			mustRun(t, add)
			assertRefers(t, node, floating, onlyVMI(t, node))
			assertRefers(t, node, other)

			testbed.Must(t, node.Del(c))
			assertRefers(t, node, floating)
			node.AssertClean(t)
		}
	})
}

func TestAPodmanContainerAsksForAFloatingIPOfEachFamily(t *testing.T) {
	onPodmanNode(t, func(node *testbed.Node) {
		four, six := createFloatingIP(node, "four", publicAddress), createFloatingIP(node, "six", "2001:db8::7")
		c := newPodmanContainer(t, node, podmanNetwork("blue"))
		for value, says := range map[string]string{"": "floating-ip with no value", "web": `floating-ip "web" is not an IP address`} {
			callDriver(c.with(`{"network_options": {"options": {"floating-ip": "`+value+`"}}}`).input, "setup", c.Netns).refuses(t, says)
		}
		c = c.with(`{"network_options": {"options": {"floating-ip": "` + publicAddress + `", "floating-ip6": "2001:DB8:0::7"}}}`)
		c.setUp(t)
		assertRefers(t, node, four, onlyVMI(t, node))
		assertRefers(t, node, six, onlyVMI(t, node))
		c.tearDown(t)
		node.AssertClean(t)
	})
}

func TestAFloatingIPThatCannotServeIsRefusedByName(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("network", red))
		free, taken := createFloatingIP(node, "web", publicAddress), createFloatingIP(node, "taken", "203.0.113.10")
		createFloatingIP(node, "six", "2001:db8::7")
		for _, network := range []string{"east", "west"} {
			node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "twin", Network: network, Address: netip.MustParseAddr("203.0.113.9")})
		}
		node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "dns", Address: netip.MustParseAddr("10.96.0.10"), OfService: true})
		vm, err := node.Sim.AddForeignVM("demo", "database", blue)
		testbed.Must(t, err)
		testbed.Must(t, node.Sim.SetRef(taken, vm.VMI))

		const unknownUUID = "0c7d1a52-5a0e-4c5e-9d53-0a4b1f0e7a11"
		for asked, says := range map[string][]string{
			"203.0.113.99":                        {"no floating IP 203.0.113.99", "create it"},
			unknownUUID:                           {"no floating IP " + unknownUUID},
			"default-domain:admin:public:pool:no": {"no floating IP default-domain:admin:public:pool:no"},
			"2001:db8::7":                         {"2001:db8::7 is IPv6", "no IPv6 address on network " + red},
			"203.0.113.9":                         {"2 floating IPs", "admin:east:pool:twin", "admin:west:pool:twin", "full name"},
			"10.96.0.10":                          {"10.96.0.10 is not from a pool"},
			"203.0.113.10":                        {"203.0.113.10", "in use by port " + vm.VMI, "demo:database"},
			// Both count, and the first stays free.
			publicAddress + ";FLOATING_IP=203.0.113.10": {"203.0.113.10", "in use"},
		} {
			testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), "FLOATING_IP="+asked), testbed.CodeUnsatisfied, says...)
			node.AssertClean(t)
		}
		assertRefers(t, node, taken, vm.VMI)
		assertRefers(t, node, free)
		testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), "FLOATING_IP=203.0.113.7/32"), testbed.CodeBadEnvironment, `FLOATING_IP "203.0.113.7/32" is not`)
	})
}

func TestAnIPv6FloatingIPNeedsIPv6InTheContainer(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "IPv6 is off", func(t *testing.T, node *testbed.Node) {
		floating := createFloatingIP(node, "six", "2001:db8::7")
		c := newContainer(t, node)
		disableIPv6(t, c)
		node.Config = node.Config.Patch(`{"args": {"cni": {"floating-ip": "2001:db8::7"}}}`)
		_, err := addWithoutSysctls(node, c)
		if err == nil || !strings.Contains(err.Error(), "IPv6 is disabled") {
			t.Errorf("want an error about IPv6, got %v", err)
		}
		assertRefers(t, node, floating)
		node.AssertClean(t)
	})
}

func TestAFloatingIPIsTakenOnlyFromAPortThatIsGone(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*testing.T, *testbed.Node, *testbed.Sandbox){
		"a reboot": func(t *testing.T, node *testbed.Node, _ *testbed.Sandbox) { testbed.Must(t, node.Reboot()) },
		"a DEL while the config API is down": func(t *testing.T, node *testbed.Node, c *testbed.Sandbox) {
			node.Sim.API.Stop()
			testbed.Must(t, node.Del(c))
			testbed.Must(t, node.Sim.API.Start())
		},
	} {
		onBlueNode(t, name, func(t *testing.T, node *testbed.Node) {
			floating := createFloatingIP(node, "web", publicAddress)
			first := newContainer(t, node)
			testbed.Must(t, addWithArgs(node, first, askForPublic))
			holder := onlyVMI(t, node)
			testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), askForPublic), testbed.CodeUnsatisfied, "in use by port "+holder)
			assertRefers(t, node, floating, holder)
			first.AssertReaches(t, blueGateway)

			end(t, node, first)
			next := newContainer(t, node)
			testbed.Must(t, addWithArgs(node, next, askForPublic))
			assertRefers(t, node, floating, onlyVMI(t, node))
			testbed.Must(t, node.Del(next))
			node.AssertClean(t)
		})
	}
}

func TestAFloatingIPThatAnotherPortLinksMeanwhileIsGivenBack(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "a VM", func(t *testing.T, node *testbed.Node) {
		fixed := netip.MustParseAddr("10.1.0.9")
		floating := node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "web", Address: netip.MustParseAddr(publicAddress), Fixed: fixed})
		vm, err := node.Sim.AddForeignVM("demo", "database", blue)
		testbed.Must(t, err)
		node.Sim.API.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("POST", "/ref-update") && bytes.Contains(r.Body, []byte(`"ADD"`)) {
				if err := node.Sim.SetRef(floating, vm.VMI); err != nil {
					t.Error(err)
				}
			}
			if r.Is("DELETE", "/") { // so it is not the undo that gives it back
				return contrailsim.Fault{Status: http.StatusForbidden}
			}
			return contrailsim.Fault{}
		})
		testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), askForPublic), testbed.CodeUnsatisfied, "in use by port "+vm.VMI)
		assertRefers(t, node, floating, vm.VMI)
		testbed.AssertSame(t, "the fixed address", fixed.String(), node.Sim.FixedAddressOf(floating).String())
		node.Sim.API.SetHook(nil)
		testbed.Must(t, gcWithoutList(node))
		node.AssertClean(t)
	})
}

func TestOneOfTwoContainersThatAskAtOnceGetsTheFloatingIP(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "a slow config API", func(t *testing.T, node *testbed.Node) {
		floating := createFloatingIP(node, "web", publicAddress)
		node.Sim.API.SetHook(always(contrailsim.Fault{Delay: 100 * time.Millisecond}))
		var failures [2]error
		var adds sync.WaitGroup
		for i, c := range []*testbed.Sandbox{newContainer(t, node), newContainer(t, node)} {
			adds.Go(func() { failures[i] = addWithArgs(node, c, askForPublic) })
		}
		adds.Wait()
		winner := onlyVMI(t, node)
		assertRefers(t, node, floating, winner)
		testbed.AssertCNIError(t, cmp.Or(failures[:]...), testbed.CodeUnsatisfied, "in use by port "+winner)
		testbed.AssertSame(t, "the VMs that were created", 1, node.Sim.API.Count("POST", "/virtual-machines"))
	})
}

func TestAFloatingIPThatIsUnlinkedLaterIsADifference(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "by an admin", func(t *testing.T, node *testbed.Node) {
		floating := createFloatingIP(node, "web", publicAddress)
		node.Configure(t, node.Config.Patch(`{"args": {"cni": {"floating-ip": "`+publicAddress+`"}}}`))
		c := newContainer(t, node)
		added := node.MustAdd(t, c)
		vmi := onlyVMI(t, node)
		testbed.Must(t, node.Sim.DropRef(floating, vmi))
		testbed.Must(t, node.Check(c, added)) // so soon, the control node may only be slow
		testbed.AssertSays(t, node.Log(), "floating IP "+publicAddress+" for port "+vmi+" yet")

		record := entries(t, recordsDir)[0]
		aged := regexp.MustCompile(`"created": ?"[^"]*"`).ReplaceAllString(readFile(t, record), `"created": "2020-01-01T00:00:00Z"`)
		testbed.Must(t, os.WriteFile(record, []byte(aged), 0o600))
		const says = "does not have floating IP " + publicAddress
		testbed.AssertCNIError(t, node.Check(c, added), testbed.CodeDrifted, says, "restart the container")
		for _, command := range []string{"ports", "doctor"} {
			testbed.AssertSays(t, byHand(t, 1, command).Stdout, says)
		}

		testbed.Must(t, node.Sim.SetRef(floating, vmi))
		testbed.Must(t, node.Check(c, added))
	})
}

func TestAFloatingIPIsRefusedOnALayer2Network(t *testing.T) {
	networks := []contrailsim.Network{{Name: blue, Subnets: contrailsim.Subnets("10.1.0.0/24"), Forwarding: contrailsim.L2}}
	onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Networks: networks}}, func(node *testbed.Node) {
		node.Configure(t, node.Config.With("network", blue))
		createFloatingIP(node, "web", publicAddress)
		testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), askForPublic), testbed.CodeUnsatisfied, publicAddress, blue, "forwarding mode is l2")
		node.AssertClean(t)
	})
}

func TestAFloatingIPUnderRBAC(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		refused := func(args string, code uint, says ...string) {
			t.Helper()
			testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), args), code, says...)
			node.AssertClean(t)
		}
		floating := createFloatingIP(node, "web", publicAddress)
		allowFloatingIPs(t, node, "")
		refused(askForPublic, testbed.CodeBadConfig, "read floating IP "+publicAddress, "R on floating-ip")

		allowFloatingIPs(t, node, "R")
		admins := node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "admins", Address: netip.MustParseAddr("203.0.113.8")})
		refused("FLOATING_IP=203.0.113.8", testbed.CodeUnsatisfied, "no floating IP 203.0.113.8 that this user may see", "has to own it")
		refused("FLOATING_IP="+admins, testbed.CodeBadConfig, "read permission", "has to own")
		testbed.Must(t, node.Sim.Share("floating-ip", "default-domain:admin:public:pool:admins", "demo"))
		refused("FLOATING_IP=203.0.113.8", testbed.CodeBadConfig, "link floating IP 203.0.113.8", "write permission", "access 7 (read, write and link)")

		vm, err := node.Sim.AddForeignVM("other", "database", blue)
		testbed.Must(t, err)
		testbed.Must(t, node.Sim.SetRef(floating, vm.VMI))
		refused(askForPublic, testbed.CodeUnsatisfied, "in use by a port that this user may not see")
		testbed.Must(t, node.Sim.DropRef(floating, vm.VMI))

		c := newContainer(t, node)
		testbed.Must(t, addWithArgs(node, c, askForPublic))
		assertRefers(t, node, floating, onlyVMI(t, node))
		testbed.Must(t, node.Del(c))
		node.AssertClean(t)
	})
}

func TestAFloatingIPDoesNotLeadToAnEarlierPortsAddress(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		fixed := netip.MustParseAddr("10.1.0.9")
		floating := node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "web", Address: netip.MustParseAddr(publicAddress), Fixed: fixed, Owner: "demo"})
		allowFloatingIPs(t, node, "R")
		c := newContainer(t, node)
		testbed.Must(t, addWithArgs(node, c, askForPublic+";IP=10.1.0.9"))
		testbed.Must(t, node.Del(c))
		testbed.AssertCNIError(t, addWithArgs(node, c, askForPublic), testbed.CodeBadConfig, "it leads to 10.1.0.9", "U on floating-ip")
		testbed.AssertSame(t, "the fixed address", fixed.String(), node.Sim.FixedAddressOf(floating).String())
		node.AssertClean(t)

		allowFloatingIPs(t, node, "RU")
		testbed.Must(t, addWithArgs(node, c, askForPublic))
		testbed.AssertSame(t, "whether it has a fixed address", false, node.Sim.FixedAddressOf(floating).IsValid())
		assertRefers(t, node, floating, onlyVMI(t, node))
	})
}

func TestAKillAtEachRequestLeavesTheFloatingIPFree(t *testing.T) {
	t.Parallel()
	onBlueNode(t, "then another container asks", func(t *testing.T, node *testbed.Node) {
		floating := createFloatingIP(node, "web", publicAddress)
		for n := int64(1); !t.Failed(); n++ {
			c := newContainer(t, node)
			add := node.Call("ADD", c)
			add.Args = askForPublic
			if !killAt(t, node, add, n) {
				assertRefers(t, node, floating, onlyVMI(t, node))
				return
			}
			testbed.Must(t, c.Destroy())
			next := newContainer(t, node)
			testbed.Must(t, addWithArgs(node, next, askForPublic))
			testbed.Must(t, node.Del(next))
			assertRefers(t, node, floating)
			testbed.Must(t, node.Del(c))
			outlastLateCreates(t, node)
			node.AssertClean(t)
		}
	})
}

func TestAPodCannotAskForAFloatingIP(t *testing.T) {
	onNodeWith(t, testbed.Options{Sim: contrailsim.Options{Networks: standaloneNetworks}}, func(node *testbed.Node) {
		floating := createFloatingIP(node, "web", publicAddress)
		pod := node.MustPod(t, "web")
		for _, config := range []testbed.Config{node.Config, node.Config.With("network", blue)} {
			node.Configure(t, config)
			testbed.AssertCNIError(t, addWithArgs(node, pod, pod.Args()+";"+askForPublic), testbed.CodeBadConfig, publicAddress, "outside Kubernetes")
			annotated := node.Call("ADD", pod)
			annotated.Config = config.Patch(`{"args": {"cni": {"floating-ip": "` + publicAddress + `"}}}`)
			testbed.AssertCNIError(t, run(annotated), testbed.CodeBadConfig, publicAddress, "outside Kubernetes")
		}
		assertRefers(t, node, floating)
		node.AssertClean(t)
	})
}

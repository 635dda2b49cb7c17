package integration

import (
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// A refused delete names one kind of referrer, and the simulator picks it by the lowest uuid.
const (
	namedFirst = "00000000-0000-4000-8000-000000000001"
	namedLast  = "ffffffff-ffff-4fff-8fff-ffffffffffff"
)

// holdWithFloatingIP links an admin's floating IP to the one container's VMI, and returns the VMI.
func holdWithFloatingIP(t *testing.T, node *testbed.Node, floating string) string {
	t.Helper()
	vmi := onlyVMI(t, node)
	node.Sim.CreateFloatingIP(contrailsim.FloatingIP{Name: "admins", UUID: floating, Address: netip.MustParseAddr("203.0.113.200")})
	testbed.Must(t, node.Sim.SetRef(floating, vmi))
	return vmi
}

// assertRunsAgain starts a container again, and checks that nothing is left that could cut it off.
func assertRunsAgain(t *testing.T, node *testbed.Node, old *testbed.Sandbox) *testbed.Sandbox {
	t.Helper()
	c := startedAgain(t, node, old)
	added := node.MustAdd(t, c)
	testbed.AssertSame(t, "pending deletes", 0, len(entries(t, pendingDir)))
	testbed.Must(t, gcWithoutList(node))
	assertCreated(t, node, 1, 2)
	c.AssertReaches(t, blueGateway)
	testbed.Must(t, node.Check(c, added))
	return c
}

func TestAContainerWhosePortIsHeldStartsAgain(t *testing.T) {
	type hold func(t *testing.T, node *testbed.Node) (holder, held string)
	byFloatingIP := func(id string) hold {
		return func(t *testing.T, node *testbed.Node) (string, string) { return id, holdWithFloatingIP(t, node, id) }
	}
	byRouter := func(kind string) hold {
		return func(t *testing.T, node *testbed.Node) (string, string) {
			held := created(node, kind)[0].UUID
			router, err := node.Sim.AddReferrer("virtual-router", held)
			testbed.Must(t, err)
			return router, held
		}
	}
	t.Parallel()
	for name, hold := range map[string]hold{
		"the VMI, by what is named first": byFloatingIP(namedFirst),
		"the VMI, by what is named last":  byFloatingIP(namedLast),
		"the VM":                          byRouter("virtual-machine"),
		"an instance-ip":                  byRouter("instance-ip"),
	} {
		t.Run(name, func(t *testing.T) {
			withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
				c := newContainer(t, node)
				testbed.Must(t, addWithArgs(node, c, "IP=10.1.0.9,fd00:1::9"))
				addresses := texts(addressesOf(t, c))
				holder, held := hold(t, node)
				for _, stop := range []func() error{func() error { return node.Del(c) }, node.Reboot, func() error { return node.Del(c) }} {
					testbed.Must(t, stop())
					c = assertRunsAgain(t, node, c)
					assertRefers(t, node, holder, held)
					if held == onlyVMI(t, node) {
						testbed.AssertSame(t, "the addresses", addresses, texts(addressesOf(t, c)))
					}
				}

				testbed.Must(t, node.Del(c))
				for _, command := range []string{"gc", "doctor"} {
					testbed.AssertSays(t, byHand(t, 0, command).Stdout, "cannot unlink", held, "only stopped, do nothing; if it is removed, have an admin of Contrail unlink")
				}
				testbed.Must(t, node.Sim.DropRef(holder, held))
				byHand(t, 0, "gc")
				node.AssertClean(t)
			})
		})
	}
}

func TestAContainerWhoseAddressHasAChildStartsAgain(t *testing.T) {
	t.Parallel()
	onStandaloneNodes(t, testbed.Options{}, func(t *testing.T, node *testbed.Node) {
		node.Configure(t, node.Config.With("network", red))
		c := attachContainer(t, node)
		child, err := node.Sim.AddChild("floating-ip", created(node, "instance-ip")[0].UUID)
		testbed.Must(t, err)
		testbed.Must(t, node.Del(c))
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, child, "have an admin of Contrail delete that floating-ip")
		testbed.AssertCNIError(t, addWithArgs(node, c, "IP=10.2.0.9"), testbed.CodeUnsatisfied, "the address 10.2.0.252 instead of 10.2.0.9", child)
		node.MustAdd(t, c)
		assertCreated(t, node, 1, 1)
		c.AssertReaches(t, redGateway)
	})
}

func TestAHeldPortGetsWhatIsAskedNowOrIsRefused(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		web, err := node.Sim.AddSecurityGroup("default-domain:demo:web")
		testbed.Must(t, err)
		c := attachContainer(t, node)
		vmi := holdWithFloatingIP(t, node, namedFirst)
		testbed.Must(t, node.Del(c))

		testbed.AssertCNIError(t, addWithArgs(node, c, "MAC=02:00:00:00:00:10"), testbed.CodeUnsatisfied, "instead of 02:00:00:00:00:10", namedFirst, "make a new container")
		testbed.AssertCNIError(t, run(with(node.Call("ADD", c), "network", red)), testbed.CodeUnsatisfied, "another network than "+red, namedFirst)
		testbed.AssertSame(t, "pending deletes", 1, len(entries(t, pendingDir)))

		testbed.AssertCNIError(t, addWithArgs(node, c, "IP=10.1.0.10"), testbed.CodeUnsatisfied, "the address 10.1.0.252 instead of 10.1.0.10", namedFirst)

		mustRun(t, with(node.Call("ADD", c), "security-groups", "web"))
		var groups []string
		for _, o := range node.Sim.Objects() {
			if o.Type == "security-group" && slices.Contains(created(node, "virtual-machine-interface")[0].Refs, o.UUID) {
				groups = append(groups, o.UUID)
			}
		}
		testbed.AssertSame(t, "the security groups", []string{web}, groups)
		assertRefers(t, node, namedFirst, vmi)
	})
}

// onEachOrder runs body with an admin's floating IP that Contrail names before the instance-ips, and with one after.
func onEachOrder(t *testing.T, body func(t *testing.T, node *testbed.Node, admins string)) {
	t.Parallel()
	for name, admins := range map[string]string{"named first": namedFirst, "named last": namedLast} {
		t.Run(name, func(t *testing.T) {
			withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) { body(t, node, admins) })
		})
	}
}

func TestAHeldPortKeepsItsAddresses(t *testing.T) {
	onEachOrder(t, func(t *testing.T, node *testbed.Node, admins string) {
		c := attachContainer(t, node)
		addresses := texts(addressesOf(t, c))
		vmi := holdWithFloatingIP(t, node, admins)
		node.Sim.API.ClearRequests()
		testbed.Must(t, node.Del(c))
		byHand(t, 0, "gc")
		testbed.AssertSame(t, "deletes of instance-ips", 0, node.Sim.API.Count("DELETE", "/instance-ip/"))

		if other := texts(addressesOf(t, attachContainer(t, node))); other[0] == addresses[0] || other[1] == addresses[1] {
			t.Errorf("another container got %v, and the held port had %v", other, addresses)
		}
		testbed.AssertCNIError(t, addWithArgs(node, newContainer(t, node), "IP="+addresses[0]), testbed.CodeUnsatisfied,
			"port "+vmi+" of the stopped or removed container", "keeps "+addresses[0], "if it is removed, have an admin of Contrail unlink that floating-ip")
		if strings.Contains(node.Log(), "replacing objects") {
			t.Errorf("no earlier ADD has left objects, but the log says so:\n%s", node.Log())
		}

		c = startedAgain(t, node, c)
		node.MustAdd(t, c)
		testbed.AssertSame(t, "the addresses", addresses, texts(addressesOf(t, c)))

		testbed.Must(t, node.Del(c))
		testbed.Must(t, node.Sim.DropRef(admins, vmi))
		testbed.Must(t, addWithArgs(node, newContainer(t, node), "IP="+addresses[0]))
	})
}

// The user has no rule for floating IPs here, so it cannot list them.
func TestAHeldPortGivesUpItsProjectsFloatingIP(t *testing.T) {
	onEachOrder(t, func(t *testing.T, node *testbed.Node, admins string) {
		c := attachContainer(t, node)
		vmi := holdWithFloatingIP(t, node, admins)
		own := createFloatingIP(node, "web", publicAddress)
		testbed.Must(t, node.Sim.SetRef(own, vmi))
		testbed.Must(t, node.Del(c))
		assertRefers(t, node, own)
		assertCreated(t, node, 1, 2)
	})
}

func TestAPortIsHeldByAnyRefusalToUnlink(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		allowFloatingIPs(t, node, "R")
		c := attachContainer(t, node)
		testbed.Must(t, node.Sim.SetRef(createFloatingIP(node, "web", publicAddress), onlyVMI(t, node)))
		for _, status := range []int{http.StatusBadRequest, http.StatusForbidden, http.StatusConflict} {
			node.Sim.API.SetHook(answering("POST", "/ref-update", contrailsim.Fault{Status: status}))
			testbed.Must(t, node.Del(c))
			c = assertRunsAgain(t, node, c)
		}
	})
}

func TestAHeldPortOfAStoppedContainerIsNoFailure(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		attachContainer(t, node)
		holdWithFloatingIP(t, node, namedFirst)
		testbed.Must(t, node.Reboot())
		testbed.AssertSays(t, byHand(t, 0, "gc").Stdout, "Contrail keeps the port of attachment", "only stopped, do nothing")

		testbed.SetAge(t, pendingDir+"/*", time.Hour)
		testbed.Must(t, gcWithoutList(node))
		testbed.AssertSays(t, byHand(t, 0, "status").Stdout, "Pending deletes:  1")
		for _, command := range [][]string{{"doctor"}, {"gc", "--dry-run"}} {
			testbed.AssertSays(t, byHand(t, 0, command...).Stdout, "when last tried: cannot unlink floating-ip "+namedFirst, "doesn't have write permission")
		}
	})
}

func TestAPortHeldForLackOfARuleNamesTheRule(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		c := attachContainer(t, node)
		testbed.Must(t, node.Sim.SetRef(createFloatingIP(node, "web", publicAddress), onlyVMI(t, node)))
		rules := documentedRules(t)
		delete(rules, "ref-update")
		node.Sim.Keystone.SetRules(rules)
		testbed.Must(t, node.Del(c))
		for _, command := range []string{"gc", "doctor"} {
			testbed.AssertSays(t, byHand(t, 0, command).Stdout, "an RBAC rule with C on ref-update")
		}
		node.Sim.Keystone.SetRules(documentedRules(t))
		byHand(t, 0, "gc")
		node.AssertClean(t)
	})
}

func TestAHeldPortKeepsOnlyASecurityGroupThatIsHidden(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		const name = "default-domain:admin:open"
		group, err := node.Sim.AddSecurityGroup(name)
		testbed.Must(t, err)
		c := attachContainer(t, node)
		vmi := holdWithFloatingIP(t, node, namedLast)
		testbed.Must(t, node.Sim.SetRef(vmi, group))
		testbed.Must(t, node.Del(c))
		c = assertRunsAgain(t, node, c)
		testbed.AssertSame(t, "whether it has the group", true, slices.Contains(created(node, "virtual-machine-interface")[0].Refs, group))

		testbed.Must(t, node.Del(c))
		testbed.Must(t, node.Sim.Share("security-group", name, "demo"))
		node.Sim.API.SetHook(answering("POST", "/ref-update", contrailsim.Fault{Status: http.StatusForbidden}))
		_, err = node.Add(startedAgain(t, node, c))
		testbed.AssertCNIError(t, err, testbed.CodeBadConfig, name, "have an admin of Contrail unlink that group from port "+vmi)
	})
}

func TestAHeldPortThatTheNodeHasForgottenIsKept(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		c := attachContainer(t, node)
		vmi := holdWithFloatingIP(t, node, namedLast)
		testbed.Must(t, node.Reboot())
		testbed.Must(t, os.RemoveAll(testbed.StateDir))
		assertRunsAgain(t, node, c)
		assertRefers(t, node, namedLast, vmi)
	})
}

func TestAHeldPortIsUnpluggedBeforeItIsKept(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		c := attachContainer(t, node)
		holdWithFloatingIP(t, node, namedLast)
		node.Sim.Agent.SetHook(answering("DELETE", "/port/", contrailsim.Fault{Status: http.StatusInternalServerError}))
		testbed.Must(t, node.Del(c))
		testbed.AssertCNIError(t, run(with(node.Call("ADD", c), "timeout", "3s")), testbed.CodeTryLater, "finish an earlier delete")
		node.Sim.Agent.SetHook(nil)
		assertRunsAgain(t, node, c)
	})
}

func TestAPendingDeleteKeepsItsAgeWhenItIsFoundHeld(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		c := attachContainer(t, node)
		holdWithFloatingIP(t, node, namedFirst)
		leavePendingDeletes(t, node, c)
		testbed.SetAge(t, pendingDir+"/*", time.Hour)
		byHand(t, 0, "gc")
		testbed.AssertSays(t, byHand(t, 0, "gc", "--dry-run").Stdout, namedFirst)
		info, err := os.Stat(entries(t, pendingDir)[0])
		testbed.Must(t, err)
		testbed.AssertSame(t, "whether it is an hour old", true, time.Since(info.ModTime()) >= time.Hour)
	})
}

func TestAKillAtEachRequestOfAHeldPortsADDLeaksNothing(t *testing.T) {
	withUsers(t, func(t *testing.T, node *testbed.Node, _ func(string)) {
		c := attachContainer(t, node)
		vmi := holdWithFloatingIP(t, node, namedLast)
		for n := int64(1); !t.Failed(); n++ {
			testbed.Must(t, node.Del(c))
			if !killAt(t, node, node.Call("ADD", c), n) {
				break
			}
			if len(entries(t, pendingDir, recordsDir)) == 0 {
				t.Fatal("the node has no trace of the held port")
			}
			testbed.Must(t, c.Destroy())
			c = assertRunsAgain(t, node, c)
			assertRefers(t, node, namedLast, vmi)
		}
		testbed.Must(t, node.Sim.DropRef(namedLast, vmi))
		testbed.Must(t, node.Del(c))
		outlastLateCreates(t, node)
		node.AssertClean(t)
	})
}

package integration

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// The simulator has one node, and no Service or policy. Package trace replays the real agent for those.

type traceStep struct{ Step, Status, Detail string }

type traceReport struct {
	Steps                               []traceStep
	Cause, Summary, Source, Destination string
}

// outline is each step with its status.
func (r traceReport) outline() string {
	var steps []string
	for _, step := range r.Steps {
		steps = append(steps, step.Step+" "+step.Status)
	}
	return strings.Join(steps, ", ")
}

// assertTrace wants this cause, and the exit status that goes with it.
func assertTrace(t *testing.T, cause string, args ...string) traceReport {
	t.Helper()
	status := 1
	if cause == "clear" {
		status = 0
	}
	args = append([]string{"trace"}, args...)
	report := byHandJSON[traceReport](t, status, args...)
	t.Logf("%+v", report)
	testbed.AssertSame(t, "the cause", cause, report.Cause)
	return report
}

func TestTraceOfAClearPath(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web := attach(t, node, "client"), attach(t, node, "web")
		address := web.IPs()[0].String()
		for _, args := range [][]string{
			{"demo/client", "demo/web:80"},
			{"demo/client", address + ":80"},
			{client.IPs()[0].String(), "demo/web:80"},
			{client.ContainerID, web.ContainerID + ":80"},
		} {
			report := assertTrace(t, "clear", args...)
			testbed.AssertSame(t, "the steps", "port ok, port ok, control ok, route ok, next hop ok, translation ok, flow ok", report.outline())
			testbed.AssertSays(t, report.Summary, "from demo/client to demo/web:80 is clear")
			testbed.AssertSame(t, "the destination", address+":80", report.Destination)
		}
		testbed.AssertSays(t, byHand(t, 0, "trace", "--udp", "demo/client", "demo/web:53").Stdout, "udp demo/client:6", "to demo/web:53, passes")
		testbed.AssertSays(t, byHandWithoutCapabilities(t, 0, "trace", "demo/client", "demo/web:80"), "is clear")
	})
}

func TestTraceTakesTheInterfaceAndTheFamilyThatThePodWould(t *testing.T) {
	t.Parallel()
	networks := []contrailsim.Network{
		{Name: "front", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64"), DualStackPods: true},
		{Name: "back", Subnets: contrailsim.Subnets("10.2.0.0/24")},
		{Name: "six", Subnets: contrailsim.Subnets("fd00:6::/64")},
	}
	testbed.Run(t, testbed.Options{Sim: contrailsim.Options{Networks: networks}}, func(node *testbed.Node) {
		client, web, db := node.MustPod(t, "client", "front", "back"), node.MustPod(t, "web", "front"), node.MustPod(t, "db", "back")
		for _, s := range []*testbed.Sandbox{client, web, db, node.MustPod(t, "six", "six")} {
			node.MustAdd(t, s)
		}
		for destination, source := range map[string]string{
			"demo/web:80":                        client.IPs()[0].String() + ":",
			"[" + web.IPs()[1].String() + "]:80": "[" + client.IPs()[1].String() + "]:",
			"demo/db:80":                         client.IPs()[2].String() + ":",
		} {
			testbed.AssertSays(t, assertTrace(t, "clear", "demo/client", destination).Source, source)
		}
		testbed.AssertSays(t, assertTrace(t, "no-route", "demo/web", "demo/db:80").Summary, "connect default-domain:default-project:front")
		testbed.AssertSays(t, byHand(t, 1, "trace", "demo/db", "demo/six:80").Stderr, "share no address family")
	})
}

func TestTraceNamesAnInactivePortAtEitherEnd(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		damage damage
		says   string
	}{
		"link down":           {takeLinkDown, "is down"},
		"deleted in Contrail": {removeFromContrail, "no config for it; if that lasts, recreate the pod"},
		"no routing instance": {func(_ *testing.T, node *testbed.Node, s *testbed.Sandbox) { node.Sim.RemoveRoutingInstance(s.VMI()) }, "vrf-null"},
	} {
		t.Run(name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				attach(t, node, "client")
				web := attach(t, node, "web")
				c.damage(t, node, web)
				for _, ends := range [][]string{{"demo/client", "demo/web:80"}, {"demo/web", "demo/client:80"}, {"10.9.9.9", "demo/web:80"}} {
					report := assertTrace(t, "inactive-port", ends...)
					testbed.AssertSays(t, report.Summary, "The port of demo/web is inactive")
					testbed.AssertSays(t, byHand(t, 1, "trace", ends[0], ends[1]).Stdout, c.says)
				}
			})
		})
	}
}

func TestTraceTellsAMissingRouteFromAMissingControlNode(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client := attach(t, node, "client")
		attach(t, node, "web")
		unused := client.Pod.Interfaces[0].Addresses[0].Prefix.Masked().Addr().Next().String() + ":80"
		testbed.AssertSays(t, assertTrace(t, "no-route", "demo/client", unused).Summary, "no node announces that address")
		testbed.AssertSays(t, assertTrace(t, "no-route", "demo/client", "192.0.2.99:80").Summary, "if it is a Service's")
		assertTrace(t, "no-backends", "demo/client", "192.0.2.99:80", "--service")

		node.Sim.Agent.SetControlNode(false)
		testbed.AssertSays(t, assertTrace(t, "no-control-node", "demo/client", unused).Summary, "no route to", "5269")
		assertTrace(t, "no-control-node", "demo/client", "192.0.2.99:80", "--service")
		testbed.AssertSays(t, assertTrace(t, "clear", "demo/client", "demo/web:80").outline(), "control fail")

		testbed.Must(t, node.Sim.Agent.Restart())
		testbed.AssertSays(t, assertTrace(t, "no-control-node", "demo/client", "demo/web:80").Summary, "no config for the port of demo/client")
		node.Sim.Agent.Stop()
		assertTrace(t, "no-agent", "demo/client", "demo/web:80")
	})
}

func TestTraceDoesNotCallClearWhatItHasNotSeen(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web := attach(t, node, "client"), attach(t, node, "web")
		testbed.AssertSays(t, assertTrace(t, "unknown", "demo/client", "demo/web").Summary, "The policy is unknown", "demo/web:80")

		node.Sim.Agent.Introspect.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			if r.Is("GET", "/Snh_PingReq") {
				return contrailsim.Fault{Status: http.StatusNotFound}
			}
			return contrailsim.Fault{}
		})
		testbed.AssertSays(t, assertTrace(t, "unknown", "demo/client", "demo/web:80").Summary, "The policy is unknown")

		// Earlier packets' flows take the probe's place, and a dropped one is what matters.
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 80, ""), flowBetween(client, web, 443, denyAll))
		assertTrace(t, "clear", "demo/client", "demo/web:80")
		assertTrace(t, "unknown", "demo/client", "demo/web:80", "--udp")
		assertTrace(t, "unknown", "demo/web", "demo/client")
		node.Sim.Agent.AddFlows(web.VMI(), flowBetween(web, client, 80, ""))
		testbed.AssertSays(t, assertTrace(t, "unknown", "demo/web", "demo/client").outline(), "flow ok") // other ports may be denied
		assertTrace(t, "unknown", "demo/client", "demo/web", "--udp")
		testbed.AssertSays(t, assertTrace(t, "denied", "demo/client", "demo/web").Summary, "firewall policy k8s-denyall", "NetworkPolicy")

		node.ReplaceInstalled(t, node.Config.With("vrouter.introspect", "off"))
		testbed.AssertSays(t, byHand(t, 1, "trace", "demo/client", "demo/web:80").Stdout, `"vrouter.introspect" is off`, "The path is unknown")
	})
}

func TestTraceAndFlowsNameAPodThatIsNotHere(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		for _, args := range []string{"trace web 10.0.0.1", "trace demo/web web:80", "trace 10.0.0.1 10.0.0.2 --backend web", "flows web"} {
			testbed.AssertSays(t, byHand(t, 1, strings.Fields(args)...).Stderr, `no pod or container "web" is attached on this node`, "namespace/name")
		}
		testbed.AssertSays(t, byHand(t, 1, "trace", "10.0.0.1", "10.0.0.2").Stderr, "neither address", "run this on the node of 10.0.0.1")
	})
}

func TestTraceFollowsThePodsNewestSandbox(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "client")
		earlier := node.MustPod(t, "web")
		earlier.ContainerID = strings.Repeat("0", 64) // so that its record comes first
		node.MustAdd(t, earlier)
		node.Sim.RemovePod(earlier.Pod.UID) // its DEL is still to come
		attach(t, node, "web")
		assertTrace(t, "clear", "demo/client", "demo/web:80")
		assertTrace(t, "clear", "demo/web", "demo/client:80")
	})
}

func TestAPodThatHasGoneDoesNotKeepItsAddress(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, old := attach(t, node, "client"), node.MustPod(t, "old")
		old.ContainerID = strings.Repeat("0", 64) // so that its record comes first
		node.MustAdd(t, old)
		link, err := old.HostLink("eth0")
		testbed.Must(t, err)
		testbed.Must(t, netlink.LinkDel(link)) // its DEL is still to come, as after a reboot
		node.Sim.RemovePod(old.Pod.UID)
		web := attach(t, node, "web")
		testbed.AssertSame(t, "the new pod's address", old.IPs()[0].String(), web.IPs()[0].String())
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 80, ""))
		testbed.AssertSame(t, "its flows", []string{"demo/client:40000 demo/web:80 tcp 3 pass"}, flowRows(t, "demo/web"))
		assertTrace(t, "clear", "demo/client", "demo/web:80")
		assertTrace(t, "clear", "demo/client", web.IPs()[0].String()+":80")
	})
}

func TestTraceOfTheOfficialPluginsPods(t *testing.T) {
	onOfficialSites(t, []contrailsim.Release{contrailsim.R2008}, func(t *testing.T, s officialSite) {
		s.attach(t, "client")
		s.attach(t, "web")
		s.replace(t)
		testbed.AssertSays(t, assertTrace(t, "clear", "demo/client", "demo/web:80").outline(), "flow ok")
		testbed.AssertSays(t, strings.Join(flowRows(t, "demo/web"), ""), "demo/client:", "demo/web:80")
	})
}

func TestTraceOfASecondInterfaceThatHasNoRouteThere(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		c := newContainer(t, node)
		other := &netlink.Veth{LinkAttrs: netlink.LinkAttrs{Name: "eth0", Flags: net.FlagUp}, PeerName: "peer0"} // another plugin's
		testbed.Must(t, c.Netlink.LinkAdd(other))
		testbed.Must(t, c.Netlink.RouteAdd(&netlink.Route{LinkIndex: other.Index, Dst: &net.IPNet{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}}))
		add := node.Call("ADD", c)
		add.IfName = "net1"
		testbed.Must(t, node.RunConfigured(t, add, node.Config.With("network", podNetwork)))
		testbed.AssertSays(t, assertTrace(t, "unknown", c.ContainerID, "192.0.2.99:80").Summary, "does not enter Contrail")
	})
}

func TestTraceDoesNotTakeABusyAgentForOneThatIsDown(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		var asked atomic.Bool
		node.Sim.Agent.Introspect.SetHook(func(contrailsim.Request) contrailsim.Fault {
			if asked.Swap(true) {
				return contrailsim.Fault{}
			}
			return contrailsim.Fault{Delay: 1200 * time.Millisecond} // more than an ADD waits
		})
		assertTrace(t, "clear", "demo/web", "demo/web:80")
		node.Sim.Agent.SetHook(always(contrailsim.Fault{Hang: true}))
		assertTrace(t, "unknown", "demo/web", "demo/web:80")
	})
}

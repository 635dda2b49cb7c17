package integration

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const denyAll = "default-policy-management:k8s-denyall"

func flowBetween(from, to *testbed.Sandbox, port uint16, deniedBy string) contrailsim.Flow {
	return contrailsim.Flow{
		Protocol: 6, Packets: 3, DeniedBy: deniedBy,
		Source: netip.AddrPortFrom(from.IPs()[0], 40000), Destination: netip.AddrPortFrom(to.IPs()[0], port),
	}
}

// flowRows is the table that flows prints, without its heading and its padding.
func flowRows(t *testing.T, args ...string) (rows []string) {
	t.Helper()
	for line := range strings.Lines(byHand(t, 0, append([]string{"flows"}, args...)...).Stdout) {
		if !strings.HasPrefix(line, "SOURCE") {
			rows = append(rows, strings.Join(strings.Fields(line), " "))
		}
	}
	return rows
}

func TestFlowsNamesPodsAndPolicies(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web, db := attach(t, node, "client"), attach(t, node, "web"), attach(t, node, "db")
		empty := byHand(t, 0, "flows")
		testbed.AssertSame(t, "stdout", "", empty.Stdout)
		testbed.AssertSays(t, empty.Stderr, "No such flow")

		unused := flowBetween(web, client, 1, "")
		unused.Packets = 0
		ping := contrailsim.Flow{Protocol: 1, Packets: 1, Source: netip.AddrPortFrom(db.IPs()[0], 77), Destination: netip.MustParseAddrPort("192.0.2.7:0")}
		toService := contrailsim.Flow{Protocol: 17, Packets: 2, Source: netip.MustParseAddrPort("[fd00::5]:9"), Destination: netip.MustParseAddrPort("[fd00::6]:53")}
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 80, ""), flowBetween(client, db, 5432, denyAll))
		node.Sim.Agent.AddFlows(web.VMI(), unused, toService)
		node.Sim.Agent.AddFlows(db.VMI(), ping)

		rows := []string{
			"demo/client:40000 demo/web:80 tcp 3 pass",
			"demo/client:40000 demo/db:5432 tcp 3 drop: firewall policy k8s-denyall",
			"[fd00::5]:9 [fd00::6]:53 udp 2 pass",
			"demo/db 192.0.2.7 icmp 1 pass",
		}
		testbed.AssertSame(t, "all flows", rows, flowRows(t))
		testbed.AssertSame(t, "web's flows", []string{rows[0], rows[2]}, flowRows(t, "demo/web"))
		testbed.AssertSame(t, "db's dropped flows", rows[1:2], flowRows(t, "demo/db", "--dropped"))
		testbed.AssertSame(t, "web's dropped flows", nil, flowRows(t, "--dropped", "demo/web"))

		want := fmt.Sprintf(`{"protocol":"tcp","source":{"address":"%s","port":40000,"name":"demo/client"},`+
			`"destination":{"address":"%s","port":5432,"name":"demo/db"},"verdict":"drop","reason":"firewall policy k8s-denyall","packets":3,"bytes":222}`+"\n\n",
			client.IPs()[0], db.IPs()[0])
		testbed.AssertSame(t, "the JSON", want, byHandWithoutCapabilities(t, 0, "flows", "--dropped", "--json"))
	})
}

func TestFlowsDoesNotTakeAnotherNetworksAddressForAPods(t *testing.T) {
	t.Parallel()
	networks := []contrailsim.Network{
		{Name: "red", Subnets: contrailsim.Subnets("10.1.0.0/24")},
		{Name: "blue", Subnets: contrailsim.Subnets("10.1.0.0/24")},
	}
	testbed.Run(t, testbed.Options{Sim: contrailsim.Options{Networks: networks}}, func(node *testbed.Node) {
		red, blue, secondBlue := node.MustPod(t, "red", "red"), node.MustPod(t, "blue", "blue"), node.MustPod(t, "blue-2", "blue")
		for _, s := range []*testbed.Sandbox{red, blue, secondBlue} {
			node.MustAdd(t, s)
		}
		testbed.AssertSame(t, "red's address", blue.IPs()[0].String(), red.IPs()[0].String())
		node.Sim.Agent.AddFlows(red.VMI(), flowBetween(red, secondBlue, 80, ""))
		node.Sim.Agent.AddFlows(blue.VMI(), flowBetween(blue, secondBlue, 80, ""))
		testbed.AssertSame(t, "the flows", []string{
			"demo/red:40000 " + secondBlue.IPs()[0].String() + ":80 tcp 3 pass",
			"demo/blue:40000 demo/blue-2:80 tcp 3 pass",
		}, flowRows(t))
	})
}

func TestFlowsPagesThroughTheTableUpToItsLimit(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web := attach(t, node, "client"), attach(t, node, "web")
		for port := range uint16(1200) {
			node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, port+1, ""))
		}
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 9999, denyAll))
		for args, want := range map[string]struct {
			rows int
			note bool
		}{"": {1000, true}, "--limit 1200": {1200, true}, "--limit 1201": {1201, false}, "--limit 0": {1201, false}, "--dropped": {1, false}} {
			out := byHand(t, 0, strings.Fields("flows --json "+args)...)
			testbed.AssertSame(t, "rows with "+args, want.rows, strings.Count(out.Stdout, "}\n"))
			testbed.AssertSame(t, "a note with "+args, want.note, strings.Contains(out.Stderr, "--limit"))
		}

		// A table that cannot be read to its end is no short table.
		for says, fault := range map[string]contrailsim.Fault{
			"status 500":                  {Status: http.StatusInternalServerError},
			"the next page begins at 100": {Status: http.StatusOK, Body: "<KFlowResp><flow_handle>100</flow_handle></KFlowResp>"},
			"it holds no KFlowResp":       {Status: http.StatusOK, Body: "<html></html>"},
		} {
			node.Sim.Agent.Introspect.SetHook(func(r contrailsim.Request) contrailsim.Fault {
				if r.Query == "flow_handle=300" {
					return fault
				}
				return contrailsim.Fault{}
			})
			testbed.AssertSays(t, byHand(t, 1, "flows", "--json").Stderr, says)
		}
	})
}

func TestFollowPrintsEachFlowOnceAndEndsWithItsReader(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web := attach(t, node, "client"), attach(t, node, "web")
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 80, ""))
		follow := testbed.Command(builtPlugin, "flows", "--follow", "--json")
		pipe, err := follow.StdoutPipe()
		testbed.Must(t, err)
		testbed.Must(t, follow.Start())
		lines := bufio.NewScanner(pipe)
		// nextDestination gives up after so many passes with no news, each of which ends in an empty line.
		nextDestination := func() string {
			for passes := 0; passes < 100 && lines.Scan(); passes++ {
				var flow struct{ Destination struct{ Name string } }
				if json.Unmarshal(lines.Bytes(), &flow) == nil {
					return flow.Destination.Name
				}
			}
			return ""
		}
		testbed.AssertSame(t, "the first flow's destination", "demo/web", nextDestination())

		var lost atomic.Bool // one request, which must not end it
		node.Sim.Agent.Introspect.SetHook(func(r contrailsim.Request) contrailsim.Fault {
			return contrailsim.Fault{Drop: r.Is("GET", "/Snh_NextKFlowReq") && !lost.Swap(true)}
		})
		late := attach(t, node, "late")
		passes := node.Sim.Agent.Introspect.Count("GET", "/Snh_NextKFlowReq")
		testbed.Eventually(t, "a pass has begun since the new pod's ADD", func() bool {
			return node.Sim.Agent.Introspect.Count("GET", "/Snh_NextKFlowReq") > passes+1
		})
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, late, 80, ""))
		testbed.AssertSame(t, "the next flow's destination", "demo/late", nextDestination())

		testbed.Must(t, pipe.Close())
		testbed.AssertSays(t, fmt.Sprint(follow.Wait()), "broken pipe")
	})
}

func TestFollowUntilEOFEndsWithItsStdin(t *testing.T) {
	onNode(t, func(*testbed.Node) {
		follow := testbed.Command(builtPlugin, "flows", "--follow", "--until-eof", "--json")
		stdin, err := follow.StdinPipe()
		testbed.Must(t, err)
		stdout, err := follow.StdoutPipe()
		testbed.Must(t, err)
		testbed.Must(t, follow.Start())
		lines := bufio.NewScanner(stdout)
		for range 2 {
			testbed.AssertSame(t, "whether it goes on while stdin is open", true, lines.Scan())
		}
		testbed.Must(t, stdin.Close())
		for passes := 0; lines.Scan(); passes++ {
			if passes == 20 {
				t.Fatal("it goes on after stdin has ended")
			}
		}
		testbed.Must(t, follow.Wait())
	})
}

func TestFlowsGivesANextStepWithoutTheAgent(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		node.Sim.Agent.Introspect.Stop()
		testbed.AssertSays(t, byHand(t, 1, "flows").Stderr, "run opencontrail doctor")
	})
}

func TestTheAgentsTextIsEscapedInFlowsAndTraces(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		client, web := attach(t, node, "client"), attach(t, node, "web")
		node.Sim.Agent.AddFlows(client.VMI(), flowBetween(client, web, 80, "a\u009b"+afterControl+"\n"+afterControl))
		testbed.AssertSays(t, assertPrintable(t, "flows"), afterControl)
		testbed.AssertSays(t, assertPrintable(t, "trace", "demo/client", "demo/web"), afterControl)
	})
}

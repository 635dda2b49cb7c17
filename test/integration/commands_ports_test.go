package integration

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/vishvananda/netlink"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

type portRow struct {
	Pod, ContainerID, IfName, HostLink, VMI, VirtualNetwork string

	Addresses []string
	Created   time.Time
	Problems  map[string]string
}

type portList struct{ Ports []portRow }

func TestPortsListsEachAttachment(t *testing.T) {
	onReleases(t, func(t *testing.T, node *testbed.Node) {
		assertUnchanged(t, node, func() {
			testbed.AssertSays(t, byHand(t, 0, "ports").Stdout, "No container")
			testbed.AssertSays(t, byHand(t, 0, "ports", "--json").Stdout, `"ports": []`)
		})
		start := time.Now().Truncate(time.Second)
		web, db := attach(t, node, "web"), attach(t, node, "db")

		lines := strings.Split(strings.TrimSpace(byHand(t, 0, "ports").Stdout), "\n")
		rows := byHandJSON[portList](t, 0, "ports").Ports
		if len(rows) != 2 || len(lines) != 3 {
			t.Fatalf("want a heading and two rows, got %+v", rows)
		}
		testbed.AssertSays(t, lines[0], "POD", "INTERFACE", "ADDRESSES", "HOST LINK", "VMI", "NETWORK", "AGE", "KERNEL", "FILE", "AGENT")
		for i, s := range []*testbed.Sandbox{db, web} {
			link, err := s.HostLink("eth0")
			testbed.Must(t, err)
			want := portRow{
				Pod: "demo/" + s.Pod.Name, ContainerID: s.ContainerID, IfName: "eth0", HostLink: link.Attrs().Name, VMI: s.VMI(),
				VirtualNetwork: podNetwork, Addresses: []string{s.Pod.Interfaces[0].Addresses[0].Prefix.String()},
				Created: rows[i].Created, Problems: map[string]string{},
			}
			if node.Sim.Release == contrailsim.R41 {
				want.VirtualNetwork = s.Pod.Interfaces[0].NetworkID // this agent gives no name
			}
			if diff := cmp.Diff(want, rows[i]); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if want.Created.Before(start) || want.Created.After(time.Now()) {
				t.Errorf("%s was created at %s, and the test began at %s", s, want.Created, start)
			}
			cells := []string{want.Pod, "eth0", want.Addresses[0], want.HostLink, want.VMI, want.VirtualNetwork, `\d+[sm]`, "ok", "ok", "ok"}
			if pattern := "^" + strings.Join(cells, " +") + "$"; !regexp.MustCompile(pattern).MatchString(lines[i+1]) {
				t.Errorf("want a row like %s, got %s", pattern, lines[i+1])
			}
		}
	})
}

func TestPortsHasARowForEachInterfaceOfAPod(t *testing.T) {
	t.Parallel()
	networks := []contrailsim.Network{
		{Name: "front", Subnets: contrailsim.Subnets("10.1.0.0/24", "fd00:1::/64"), DualStackPods: true},
		{Name: "back", Subnets: contrailsim.Subnets("10.2.0.0/24")},
	}
	testbed.Run(t, testbed.Options{Sim: contrailsim.Options{Networks: networks}}, func(node *testbed.Node) {
		web := node.MustPod(t, "web", "front", "back")
		node.MustAdd(t, web)
		lines, ips := strings.Split(byHand(t, 0, "ports").Stdout, "\n"), web.IPs()
		testbed.AssertSays(t, lines[1], "demo/web", "eth0", ips[0].String()+"/24,"+ips[1].String(), "front")
		testbed.AssertSays(t, lines[2], "demo/web", "eth1", ips[2].String(), "back")
	})
}

func TestPortsShowsWhoDisagrees(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                 string
		damage               damage
		columns, party, says string
	}{
		{"link down", takeLinkDown, "BAD ok ok", "kernel", "is down"},
		{"port file missing", removePortFile, "ok BAD ok", "portFile", "is missing"},
		{"deleted in Contrail", removeFromContrail, "ok ok BAD", "agent", "its VMI may have been deleted"},
		{"corrupt record", corruptRecord, "? ? ?", "record", "is corrupt"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onNode(t, func(node *testbed.Node) {
				attach(t, node, "db")
				web := attach(t, node, "web")
				c.damage(t, node, web)
				assertUnchanged(t, node, func() {
					text := strings.Join(strings.Fields(byHand(t, 1, "ports").Stdout), " ")
					testbed.AssertSays(t, text, "ok ok ok", c.columns, c.says)
					rows := byHandJSON[portList](t, 1, "ports").Ports
					if len(rows) != 2 {
						t.Fatalf("want two rows, got %+v", rows)
					}
					for _, row := range rows {
						want := 0
						if row.ContainerID == web.ContainerID {
							want = 1
							testbed.AssertSays(t, row.Problems[c.party], c.says)
						}
						if len(row.Problems) != want {
							t.Errorf("want %d problems in %+v", want, row)
						}
					}
				})
			})
		})
	}
}

func TestAPodThatIsBeingAttachedIsNeitherDamagedNorSound(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "db")
		gate := holdFirst(node, "POST", "/port")
		add := gate.stall(t, node.Call("ADD", node.MustPod(t, "web")))
		testbed.AssertSays(t, strings.Join(strings.Fields(byHand(t, 0, "ports").Stdout), " "), "ok ok ok", "busy busy busy")
		testbed.AssertSays(t, byHand(t, 0, "doctor").Stdout, "1 attached; kernel, port files and agent agree")
		gate.open()
		testbed.Must(t, wait(add))
	})
}

func TestAPortIsNotPassedWhileIntrospectIsSilentAboutIt(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		attach(t, node, "web")
		node.Sim.Agent.Introspect.SetHook(answering("GET", "/Snh_ItfReq", contrailsim.Fault{Delay: 1500 * time.Millisecond}))
		testbed.AssertSays(t, strings.Join(strings.Fields(byHand(t, 0, "ports").Stdout), " "), "ok ok ok")

		node.Sim.Agent.Introspect.SetHook(answering("GET", "/Snh_ItfReq", contrailsim.Fault{Hang: true}))
		testbed.AssertSays(t, byHand(t, 1, "ports").Stdout, "demo/web eth0 was not checked", "gives no answer in time", "or to off")
		testbed.AssertSays(t, byHand(t, 0, "doctor").Stdout, "1 of 1 were not checked")
		testbed.AssertSays(t, byHand(t, 0, "status").Stdout, "1 of 1 ports were not checked")
	})
}

func TestDoctorAdvisesNoRepairForAPortThatLacksItsConfig(t *testing.T) {
	onNode(t, func(node *testbed.Node) {
		removeFromContrail(t, node, attach(t, node, "web"))
		testbed.AssertSays(t, byHand(t, 1, "doctor").Stdout, "or the control node is away\n", "connected to a control node, recreate the pod")
		testbed.AssertSays(t, byHand(t, 1, "doctor", "demo/web").Stdout, "connected to a control node, recreate the pod")
	})
}

// damage breaks a node on which the pod demo/web is attached.
type damage func(t *testing.T, node *testbed.Node, web *testbed.Sandbox)

func takeLinkDown(t *testing.T, _ *testbed.Node, web *testbed.Sandbox) {
	link, err := web.HostLink("eth0")
	testbed.Must(t, err)
	testbed.Must(t, netlink.LinkSetDown(link))
}

func removePortFile(t *testing.T, _ *testbed.Node, web *testbed.Sandbox) {
	testbed.Must(t, os.Remove(portFile(web)))
}

func removeFromContrail(_ *testing.T, node *testbed.Node, web *testbed.Sandbox) {
	node.Sim.RemovePod(web.Pod.UID)
}

func corruptRecord(t *testing.T, _ *testbed.Node, web *testbed.Sandbox) {
	writeFile(t, recordFile(web), `{"format": 1, "netw`)
}

func loseRecord(t *testing.T, _ *testbed.Node, web *testbed.Sandbox) {
	testbed.Must(t, os.Remove(recordFile(web)))
}

func loseNamespace(t *testing.T, _ *testbed.Node, web *testbed.Sandbox) {
	testbed.Must(t, web.Destroy())
}

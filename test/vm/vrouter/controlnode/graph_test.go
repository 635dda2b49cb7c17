package controlnode

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

const (
	podGroup     = "default-domain:k8s-demo:k8s-demo-default-sg"
	defaultGroup = "default-domain:k8s-demo:default"
)

func simWithPod(t *testing.T) (*contrailsim.Sim, contrailsim.Pod) {
	sim, err := contrailsim.Start(contrailsim.Options{
		NoDatapath: true, Agent: "127.0.0.1:0", API: []string{"127.0.0.1:0"}, PortsDir: t.TempDir(),
	})
	testbed.Must(t, err)
	t.Cleanup(func() { testbed.Must(t, sim.Close()) })
	pod, err := sim.AddPod(contrailsim.Pod{Namespace: "demo", Name: "web"})
	testbed.Must(t, err)
	return sim, pod
}

func sentFor(t *testing.T, sim *contrailsim.Sim, pod contrailsim.Pod) graph {
	g, err := graphFor(sim.Documents(), subscriptions{"virtual-machine:" + pod.UID: true})
	testbed.Must(t, err)
	return g
}

func (g graph) assertHolds(t *testing.T, n node, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(g.nodes[n], text) {
			t.Errorf("%v lacks %s: %s", n, text, g.nodes[n])
		}
	}
}

func TestTheForwardingModeIsSent(t *testing.T) {
	sim, pod := simWithPod(t)
	sentFor(t, sim, pod).assertHolds(t, node{"virtual-network", "default-domain:default-project:pod-network"},
		"<virtual-network-properties><forwarding-mode>l3</forwarding-mode>",
		"<virtual-network-network-id>5</virtual-network-network-id>")
}

// The agent ignores a group with no id, and tells its ACLs apart by their names.
func TestAPodsGroupIsSentWithItsACLs(t *testing.T) {
	sim, pod := simWithPod(t)
	g := sentFor(t, sim, pod)
	vmi := node{"virtual-machine-interface", "default-domain:k8s-demo:web__" + pod.Interfaces[0].VMI}
	group := node{"security-group", podGroup}
	ingress := node{"access-control-list", podGroup + ":ingress-access-control-list"}
	egress := node{"access-control-list", podGroup + ":egress-access-control-list"}
	for _, l := range []link{
		{vmi, group, "virtual-machine-interface-security-group"},
		{group, ingress, "security-group-access-control-list"},
		{group, egress, "security-group-access-control-list"},
	} {
		testbed.AssertSame(t, fmt.Sprint("the link ", l), true, g.links[l])
	}
	g.assertHolds(t, group, "<security-group-id>800000", "<id-perms>")
	const anywhere = "<subnet><ip-prefix>0.0.0.0</ip-prefix><ip-prefix-len>0</ip-prefix-len></subnet>"
	g.assertHolds(t, ingress, "<access-control-list-entries><acl-rule><match-condition>", "<src-address>"+anywhere, "<simple-action>pass<")
	g.assertHolds(t, egress, "<dst-address>"+anywhere, "<id-perms>")
	testbed.AssertSame(t, "a group that no port is in", "", g.nodes[node{"security-group", defaultGroup}])
}

func TestTheDefaultGroupAdmitsOnlyItsOwnID(t *testing.T) {
	sim, pod := simWithPod(t)
	for _, o := range sim.Objects() {
		if o.Name == defaultGroup {
			testbed.Must(t, sim.SetRef(pod.Interfaces[0].VMI, o.UUID))
		}
	}
	g := sentFor(t, sim, pod)
	id := regexp.MustCompile(`<security-group-id>(\d+)<`).FindStringSubmatch(g.nodes[node{"security-group", defaultGroup}])
	if id == nil {
		t.Fatal("the group was not sent with an id")
	}
	ingress := g.nodes[node{"access-control-list", defaultGroup + ":ingress-access-control-list"}]
	fromMembers := "<src-address><security-group>" + id[1] + "</security-group></src-address>"
	sources := regexp.MustCompile(`<src-address>.*?</src-address>`).FindAllString(ingress, -1)
	testbed.AssertSame(t, "the sources, for IPv4 and IPv6", []string{fromMembers, fromMembers}, sources)
}

package controlnode

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/opencontrail/cni/test/testbed"
)

func recordedFor(t *testing.T, router string) graph {
	t.Helper()
	all, err := ReadRecorded("../../../contrailsim/testdata/objects.jsonl")
	testbed.Must(t, err)
	g, err := graphFor(all.Documents(), subscriptions{"virtual-router:default-global-system-config:" + router: true})
	testbed.Must(t, err)
	return g
}

// namesOf returns the last part of the name of each node of this kind.
func (g graph) namesOf(kind string) []string {
	var names []string
	for n := range g.nodes {
		if n.kind == kind {
			names = append(names, n.name[strings.LastIndex(n.name, ":")+1:])
		}
	}
	slices.Sort(names)
	return names
}

func TestANodeGetsOnlyItsPartOfTheRecordedCluster(t *testing.T) {
	g := recordedFor(t, "node2")
	testbed.AssertSame(t, "the VMs", []string{"k8s__demo__client-2", "k8s__demo__db-2", "k8s__demo__web-2"}, g.namesOf("virtual-machine"))
	testbed.AssertSame(t, "the number of VMIs, with vhost0", 4, len(g.namesOf("virtual-machine-interface")))
	testbed.AssertSame(t, "the networks", []string{"ip-fabric", "k8s-default-pod-network", "k8s-default-service-network"}, g.namesOf("virtual-network"))
	testbed.AssertSame(t, "the floating IPs, of the one Service with backends", 1, len(g.namesOf("floating-ip")))
}

// The agent applies policies in the order of their sequences, which are on the refs.
func TestAPolicyIsSentWithItsSequence(t *testing.T) {
	const kind = "application-policy-set-firewall-policy"
	g := recordedFor(t, "node2")
	set := node{"application-policy-set", "default-policy-management:k8s"}
	policy := node{"firewall-policy", "default-policy-management:k8s-demo-db"}
	between := node{kind, "attr(default-policy-management:k8s,default-policy-management:k8s-demo-db)"}
	for _, l := range []link{{set, between, kind}, {between, policy, kind}} {
		testbed.AssertSame(t, fmt.Sprint("the link ", l), true, g.links[l])
	}
	g.assertHolds(t, between, "<value><sequence>00004.0</sequence></value>")
	g.assertHolds(t, node{"firewall-rule", "default-policy-management:demo-ingress-db-denyall"},
		"<simple-action>deny</simple-action>", "<tags>app=db</tags><tags>namespace=demo</tags>")
}

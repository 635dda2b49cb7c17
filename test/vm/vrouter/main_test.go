//go:build vrouter

package vrouter

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/opencontrail/cni/test/bench/firstpacket"
	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
	"github.com/opencontrail/cni/test/vm/vrouter/controlnode"
)

// modes has l3 first, since kube-manager's default network has that mode.
var modes = []contrailsim.Forwarding{contrailsim.L3, contrailsim.L2L3, contrailsim.L2}

// networks are the names of those that have one forwarding mode.
type networks struct {
	mode                        contrailsim.Forwarding
	dualStack, second, ipv6Only string
}

func networksIn(mode contrailsim.Forwarding) networks {
	return networks{mode, "dual-" + string(mode), "second-" + string(mode), "six-" + string(mode)}
}

// routed has the pods' default network, which is its dualStack.
var routed = networksIn(contrailsim.L3)

// likeKubeManagers is a network as kube-manager makes it for pods: l3, with IPv4 alone.
const likeKubeManagers = "four-l3"

func inEachMode(t *testing.T, body func(*testing.T, networks)) {
	t.Helper()
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) { body(t, networksIn(mode)) })
	}
}

func allNetworks() []contrailsim.Network {
	var all []contrailsim.Network
	for i, mode := range modes {
		ipv4 := func(n int) string { return fmt.Sprintf("10.%d.%d.0/24", 32+i, n) }
		ipv6 := func(n int) string { return fmt.Sprintf("fd00:%d:%d::/64", 32+i, n) }
		names := networksIn(mode)
		all = append(all,
			contrailsim.Network{Name: names.dualStack, Forwarding: mode, Subnets: contrailsim.Subnets(ipv4(1), ipv6(1)), DualStackPods: true, Flat: mode == contrailsim.L3},
			contrailsim.Network{Name: names.second, Forwarding: mode, Subnets: contrailsim.Subnets(ipv4(2), ipv6(2)), DualStackPods: true},
			contrailsim.Network{Name: names.ipv6Only, Forwarding: mode, Subnets: contrailsim.Subnets(ipv6(3))})
	}
	return append(all, contrailsim.Network{Name: likeKubeManagers, Forwarding: contrailsim.L3, Subnets: contrailsim.Subnets("10.40.0.0/16"), Flat: true})
}

var (
	// node and agent are those of the guest that this process runs in, which for a test is node1.
	node    *testbed.Node
	agent   realAgent
	control *controlnode.Server
)

func TestMain(m *testing.M) {
	setUp := setUpCluster
	if testbed.InSecondGuest() {
		setUp = serveAsNode2
	}
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// serveAsNode2 returns only if it fails.
func serveAsNode2() error {
	here = node2
	if err := setUpNode(contrailsim.Options{}); err != nil {
		return err
	}
	return http.ListenAndServe(here.remoteAddress(), procedures)
}

func setUpCluster() error {
	if err := setUpNode(contrailsim.Options{Networks: allNetworks()}); err != nil {
		return err
	}
	secondRouter = node.Sim.AddRouter(node2.name)
	control = controlnode.New(node.Sim)
	if err := errors.Join(answerOverManagement(), control.Start()); err != nil {
		return err
	}
	if !eventually(func() bool { return listening(node2.remoteAddress()) }) {
		return fmt.Errorf("node2 did not answer within %s", patience)
	}
	return firstpacket.AtOnce([]*machine{node1, node2}, func(m *machine) error { return m.startAgent() })
}

func setUpNode(sim contrailsim.Options) (err error) {
	node, err = testbed.InGuest(testbed.Options{Prebuilt: "/bin", Sim: sim})
	if err != nil {
		return err
	}
	return errors.Join(writeHosts(), joinManagement(), installVRouter())
}

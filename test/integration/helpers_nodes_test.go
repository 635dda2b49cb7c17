package integration

import (
	"net/netip"
	"testing"

	"github.com/opencontrail/cni/test/contrailsim"
	"github.com/opencontrail/cni/test/testbed"
)

// genie is a meta-plugin, for testbed.Options.Tools.
const genie = "./test/integration/callers/genie"

// podNetwork is the simulator's default network. As the config's "network", it selects the standalone source.
const podNetwork = "default-domain:default-project:pod-network"

// Networks that several topics give their nodes.
const (
	blue = "default-domain:demo:blue" // dual stack
	red  = "default-domain:demo:red"  // IPv4 only
	six  = "default-domain:demo:six"  // IPv6 only
)

var blueGateway = netip.MustParseAddr("10.1.0.254")

var (
	// oldestAndNewest are a release that is served by the config API, and one that is
	// served by the agent. On both, a pod is looked up by its name.
	oldestAndNewest = []contrailsim.Release{contrailsim.R32, contrailsim.R2008}
	// laterReleases have an agent that looks pods up. On each, the official plugin files a port in another way.
	laterReleases = []contrailsim.Release{contrailsim.R41, contrailsim.R51, contrailsim.R2008}
	// multiNetworkReleases can give a pod several networks.
	multiNetworkReleases = []contrailsim.Release{contrailsim.R51, contrailsim.R2008}
)

// onNode runs a parallel test on a node of the newest release.
func onNode(t *testing.T, body func(*testbed.Node)) {
	t.Helper()
	onNodeWith(t, testbed.Options{}, body)
}

// onNodeWith runs a parallel test on a node with these options.
func onNodeWith(t *testing.T, opts testbed.Options, body func(*testbed.Node)) {
	t.Helper()
	t.Parallel()
	testbed.Run(t, opts, body)
}

// crossed names each pair of a row of one table and a row of another.
func crossed[A, B any](first map[string]A, second map[string]B) map[string]rowPair[A, B] {
	pairs := map[string]rowPair[A, B]{}
	for nameA, a := range first {
		for nameB, b := range second {
			pairs[nameA+", "+nameB] = rowPair[A, B]{a, b}
		}
	}
	return pairs
}

type rowPair[A, B any] struct {
	first  A
	second B
}

// onReleases runs a parallel test on a node of each of the releases, or of all.
func onReleases(t *testing.T, body func(*testing.T, *testbed.Node), releases ...contrailsim.Release) {
	t.Helper()
	t.Parallel()
	testbed.EachRelease(t, testbed.Options{}, body, releases...)
}

// eachCase runs each case of a table as a parallel subtest, on a node of its own.
func eachCase[Case any](t *testing.T, cases map[string]Case, body func(*testing.T, *testbed.Node, Case)) {
	t.Helper()
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { onNode(t, func(node *testbed.Node) { body(t, node, c) }) })
	}
}

func withNetworks(networks ...contrailsim.Network) testbed.Options {
	return testbed.Options{Sim: contrailsim.Options{Networks: networks}}
}
